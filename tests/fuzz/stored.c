/* Files that come with a save or from another computer, read from a real folder by the functions that the product
 * calls. The first byte chooses the file, and the rest is shaped into one that has the right header. */
#include "base/text.h"
#include "config/sealed_file.h"
#include "dht/node_cache.h"
#include "games/places.h"
#include "hosting/game_output.h"
#include "os/file.h"
#include "os/fs_path.h"
#include "session/identity_transfer.h"
#include "session/remembered.h"
#include "session/world_binding.h"
#include "support/scratch.h"
#include "world/archive.h"
#include "world/db.h"
#include "world/install.h"

#include <assert.h>
#include <sodium.h>

#define MOVING PH_MARKER_NAME PH_OWN_MOVING

static const char *folder; /* the save and the home; empty at the start of each input */
static ph_save save;
static ph_store *store;

/* Stands in for libsodium's, which would take most of a second for each input. */
int crypto_pwhash(unsigned char *const out, unsigned long long outlen, const char *const passwd,
                  unsigned long long passwdlen, const unsigned char *const salt, unsigned long long opslimit PH_UNUSED,
                  size_t memlimit PH_UNUSED, int alg PH_UNUSED) {
    return crypto_generichash(out, outlen, (const uint8_t *)passwd, passwdlen, salt, crypto_pwhash_SALTBYTES);
}

/* Stops the fuzzer before a path that leads out of the folder is used. */
static int check_inside(ph_fs_call call PH_UNUSED, const char *path) {
    char *framed = ph_format("%s/", path ? path : folder);
    assert(ph_path_is_inside(framed, folder) && !strstr(framed, "/../"));
    free(framed);
    return 0;
}

static void write_file(const char *name, ph_bytes content) {
    char *path = ph_path_join(folder, name);
    ph_file_replace(path, content, NULL);
    free(path);
}

/* One of `known`, or else bytes of the input. */
static ph_bytes choose(ph_reader *in, const char *const *known, size_t count) {
    size_t choice = ph_read_be(in, 1);
    return choice < 192 ? ph_text_bytes(known[choice % count]) : ph_read_bytes(in, PH_MIN(choice - 192, in->len));
}

static ph_bytes choose_path(ph_reader *in) {
    static const char *const paths[] = {"", "a", "b", "c", "a/b", "..", (MOVING), PH_MARKER_NAME};
    return choose(in, paths, PH_COUNT(paths));
}

/* A quarter of all files have another format, or are cut short. */
static void write_with_header(const char *name, const char *magic, unsigned damage, ph_buf *body) {
    ph_buf file = {0};
    ph_buf_printf(&file, "%s%c", magic, damage % 8 == 1 ? (int)damage / 8 : 1);
    ph_buf_put(&file, body->data, body->len);
    write_file(name, (ph_bytes){file.data, file.len - (damage % 8 == 2 ? damage / 8 % file.len : 0)});
    ph_buf_free(&file);
    ph_buf_free(body);
}

static void recover_from_journal(ph_reader in) {
    static const char *const files[] = {
        MOVING "/marker",     MOVING "/old/a/b",   MOVING "/old/b", MOVING "/new/b", "a/b", "b",
        "a/" MOVING "/old/b", "a/" MOVING "/new/c"};
    unsigned present = (unsigned)ph_read_be(&in, 1), damage = (unsigned)ph_read_be(&in, 1);
    ph_buf steps = {0};
    while (in.len) {
        ph_buf_put_be(&steps, 1, ph_read_be(&in, 1) % 5);
        ph_buf_put_sized(&steps, 2, choose_path(&in));
        ph_buf_put_sized(&steps, 2, choose_path(&in));
    }
    write_with_header(PH_MARKER_NAME PH_OWN_JOURNAL, "porthole journal\n", damage, &steps);
    for (size_t i = 0; i < PH_COUNT(files); i++)
        if (present >> i & 1)
            write_file(files[i], ph_text_bytes("x"));
    ph_fs_injected.before = check_inside;
    int status = ph_install_recover(&save, &(ph_error){0});
    assert(status || !ph_install_is_unfinished(&save));
}

/* Whatever the list says, a scan gives only paths that friends would accept in a version. */
static void scan_with_substitutes(ph_reader in) {
    unsigned damage = (unsigned)ph_read_be(&in, 1);
    ph_buf names = {0};
    ph_tree tree = {0};
    while (in.len)
        ph_buf_put_sized(&names, 2, choose_path(&in));
    write_with_header(PH_MARKER_NAME PH_OWN_NAMES, "porthole names\n", damage, &names);
    write_file("a/b", ph_text_bytes("x"));
    write_file("b", ph_text_bytes("x"));
    ph_fs_injected.before = check_inside;
    int status = ph_tree_scan(&tree, &(ph_scan_rules){.save = &save}, NULL, &(ph_error){0});
    for (size_t i = 1; !status && i < tree.count; i++)
        assert(ph_archive_path_safe(ph_text_bytes(tree.at[i].path)));
    ph_tree_free(&tree);
}

static ph_bytes choose_field(ph_reader *in, const ph_world_binding *binding) {
    static const char *const words[] = {"",      "codes",  "world-keys", "charter",          "server",
                                        "grant", "person", "../a",       PH_REMEMBERED_KIND, "{\"format\":1}"};
    switch (ph_read_be(in, 1) % 8) {
    case 0:
        return ph_statement_bytes(&binding->world.identity);
    case 1:
        return ph_world_binding_bytes(binding);
    case 2:
        return ph_hash_bytes(&binding->world.id);
    default:
        return choose(in, words, PH_COUNT(words));
    }
}

/* Imports it twice, under two keys, and then reads what it has left in the store. */
static void import_identity(ph_reader in) {
    static ph_world_binding binding = {.ports = {{{.port = 1}}, 1}};
    if (!binding.len) {
        ph_keypair founder;
        ph_keypair_from_seed(&founder, (uint8_t[32]){0});
        ph_world_found(&binding.world, "world", &founder, 1);
        ph_world_binding_sign(&binding, &founder);
    }
    unsigned flags = (unsigned)ph_read_be(&in, 1);
    ph_buf content = {0};
    ph_buf_put(&content, (uint8_t[32]){0}, 32);
    while (in.len) {
        ph_buf_put_be(&content, 1, ph_read_be(&in, 1) % 6);
        for (int i = 0; i < 3; i++)
            ph_buf_put_sized(&content, 4, choose_field(&in, &binding));
    }
    content.len -= flags % 4 ? 0 : flags / 8;
    char *path = ph_path_join(folder, "exported");
    ph_fs_injected.before = check_inside;
    for (; content.data[0] < 2; content.data[0]++) {
        int status = ph_fs_remove_tree(path) || ph_sealed_file_create(path, "word", ph_buf_bytes(&content), NULL);
        assert(!status);
        ph_identity_import(store, path, "word", flags & 4, &(ph_identity_transfer){0}, &(ph_error){0});
    }
    json_decref(ph_remembered_describe(store, &binding.world.id));
    ph_db_run(store, NULL, "DELETE FROM records", "");
    ph_db_run(store, NULL, "DELETE FROM worlds", "");
    ph_buf_free(&content);
    free(path);
}

static void open_sealed_file(ph_reader in) {
    unsigned damage = (unsigned)ph_read_be(&in, 1);
    ph_buf content = {0};
    char *path = ph_path_join(folder, "exported");
    ph_buf_put(&content, in.data, in.len);
    write_with_header("exported", "porthole identity\n", damage, &content);
    int status = ph_sealed_file_read(path, "word", &content, &(ph_error){0});
    assert(status && !content.len);
    ph_buf_free(&content);
    free(path);
}

static void load_dht_nodes(ph_reader in) {
    static const ph_dht_calls calls;
    static const ph_keypair keypair;
    ph_dht_client *clients[] = {ph_dht_client_new(AF_INET, &keypair, &calls, NULL),
                                ph_dht_client_new(AF_INET6, &keypair, &calls, NULL)};
    ph_buf file = {0};
    ph_dht_node_cache_put(&file, "contacts", clients, PH_COUNT(clients));
    ph_buf_put(&file, in.data, in.len);
    ph_dht_node_cache_save(ph_buf_bytes(&file));
    ph_dht_node_cache_load("contacts", clients, PH_COUNT(clients));
    ph_dht_client_free(clients[0]);
    ph_dht_client_free(clients[1]);
    ph_buf_free(&file);
}

static void parse_steam_libraries(ph_reader in) {
    static const char *const words[] = {"\"path\"", "\"", "\\", "\t", "\n", "C:"};
    ph_buf text = {0};
    ph_texts libraries = {0};
    while (in.len) {
        ph_bytes word = choose(&in, words, PH_COUNT(words));
        ph_buf_put(&text, word.data, word.len);
    }
    char *exact = ph_memdup(text.data, text.len); /* so that a read past its end is seen */
    ph_steam_libraries_parse(exact, &libraries);
    ph_texts_free(&libraries);
    ph_buf_free(&text);
    free(exact);
}

static void show_game_output(ph_reader in) {
    ph_game_output output = {0};
    for (size_t times = 1 + ph_read_be(&in, 1); times && output.total_bytes < 2 * sizeof output.bytes; times--)
        ph_game_output_put(&output, (ph_bytes){in.data, in.len});
    json_t *lines = ph_game_output_lines(&output, 5), *line;
    size_t i;
    json_array_foreach (lines, i, line)
        assert(i < 5 && !strpbrk(json_string_value(line), "\33\r\n"));
    json_decref(lines);
}

static void set_up(void) {
    if (ph_fs_is("/dev/shm", PH_FS_FOLDER)) /* where making a file durable costs nothing */
        uv_os_setenv("TMPDIR", "/dev/shm");
    ph_save_init(&save, folder = scratch_folder(), "");
    uv_os_setenv("PORTHOLE_HOME", folder);
    int status = ph_store_open(&store, scratch_folder(), NULL);
    assert(!status);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static void (*const parsers[])(ph_reader) = {recover_from_journal, scan_with_substitutes, import_identity,
                                                 open_sealed_file,     load_dht_nodes,        parse_steam_libraries,
                                                 show_game_output};
    if (!folder)
        set_up();
    if (size)
        parsers[data[0] % PH_COUNT(parsers)](ph_reader_of(data + 1, PH_MIN(size - 1, 1024)));
    ph_fs_injected.before = NULL;
    ph_fs_remove_tree(folder);
    ph_folder_make(folder, NULL);
    return 0;
}
