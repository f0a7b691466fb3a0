#include "support/saves.h"

#include "os/file.h"
#include "os/fs.h"
#include "os/fs_path.h"
#include "support/test.h"
#include "world/archive.h"
#include "world/assemble.h"

#include <sodium.h>

ph_store *saves_store;
ph_keypair saves_key;

static char *root, *paths[8];
static ph_buf description;
static ph_path_rules native_rules;

int saves_set_up(void **state PH_UNUSED) {
    char temporary[1024] = "/dev/shm"; /* where syncing costs nothing */
    size_t size = sizeof temporary;
    assert_true(sodium_init() >= 0);
    if (!ph_fs_is(temporary, PH_FS_FOLDER))
        assert_int_equal(uv_os_tmpdir(temporary, &size), 0);
    char *made = ph_format("%s/porthole-saves-%08x", temporary, randombytes_random());
    assert_int_equal(ph_fs_make_folder(made, true), 0);
    assert_int_equal(ph_fs_real_path(made, &root), 0);
    free(made);
    native_rules = ph_path_rules_here;
    ph_keypair_from_seed(&saves_key, (uint8_t[32]){1});
    return ph_store_open(&saves_store, saves_path("store"), NULL);
}

int saves_tear_down(void **state PH_UNUSED) {
    ph_fs_injected = (ph_fs_faults){0};
    ph_path_rules_here = native_rules;
    ph_store_close(saves_store);
    int cause = ph_fs_remove_tree(root);
    free(root);
    ph_buf_free(&description);
    return cause;
}

const char *saves_path(const char *path) {
    static size_t next;
    char **slot = &paths[next++ % PH_COUNT(paths)];
    free(*slot);
    return *slot = ph_path_join(root, path);
}

void saves_write(const char *path, const char *text) {
    assert_int_equal(ph_file_replace(saves_path(path), ph_text_bytes(text), NULL), 0);
}

static int by_text(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

const char *saves_describe(const char *folder) {
    char *top = ph_strdup(saves_path(folder)), *found[256] = {ph_strdup("")};
    size_t count = 1;
    for (size_t i = 0; i < count; i++) {
        char *path = ph_path_join(top, found[i]);
        ph_fs_listing listing;
        ph_fs_list(path, &listing);
        for (size_t k = 0; k < listing.count && count < PH_COUNT(found); k++)
            if (strcmp(listing.names[k], PH_MARKER_NAME) != 0 && !strstr(listing.names[k], PH_FILE_DRAFT))
                found[count++] = ph_path_join(found[i], listing.names[k]);
        ph_fs_listing_free(&listing);
        free(path);
    }
    qsort(found, count, sizeof *found, by_text);
    description.len = 0;
    ph_buf_printf(&description, "%s", "");
    for (size_t i = 0; i < count; i++) {
        char *path = ph_path_join(top, found[i]);
        ph_buf content = {0};
        if (i && ph_fs_is(path, PH_FS_FOLDER))
            ph_buf_printf(&description, "%s/ ", found[i]);
        else if (i && !ph_file_read(path, 4096, &content, NULL))
            ph_buf_printf(&description, "%s=%s ", found[i], (const char *)content.data);
        ph_buf_free(&content);
        free(path);
        free(found[i]);
    }
    free(top);
    return (const char *)description.data;
}

ph_snapshot saves_snapshot(const char *path) {
    ph_snapshot snapshot;
    ph_error error;
    if (ph_snapshot_take(saves_store, &(ph_snapshot_options){.folder = saves_path(path), .author = &saves_key},
                         &snapshot, &error))
        fail_msg("%s", error.message);
    return snapshot;
}

int saves_restore(const ph_head *head, const char *folder, ph_restored *restored, ph_error *error) {
    ph_restored unread;
    ph_restore_options options = {
        .version = head->id, .folder = saves_path(folder), .chosen = true, .replace_as = &saves_key};
    return ph_restore(saves_store, &options, restored ? restored : &unread, error);
}

ph_head saves_version_with(const char *const *names) {
    ph_world world;
    ph_tree tree = {0};
    ph_pack_writer *writer = ph_pack_writer_new(saves_store);
    for (; *names; names++) {
        ph_buf entry = {0};
        ph_archive_put_entry(&entry, *names, strlen(*names));
        ph_buf_put(&entry, *names, strlen(*names));
        ph_piece piece = ph_piece_of(ph_buf_bytes(&entry));
        assert_int_equal(ph_pack_put(writer, &piece, ph_buf_bytes(&entry), NULL), 0);
        ph_piece_list_add(&ph_tree_add(&tree, ph_strdup(*names))->pieces, &piece);
        ph_buf_free(&entry);
    }
    ph_tree_sort(&tree);
    ph_world_found(&world, "Theirs", &saves_key, 1);
    ph_head head = {.world = world.id, .number = 1, .content = ph_tree_content(&tree)};
    assert_int_equal(ph_assemble(writer, &tree, NULL, &head, NULL), 0);
    assert_int_equal(ph_pack_commit(writer, NULL), 0);
    ph_head_sign(&head, &saves_key);
    assert_int_equal(ph_store_add_world(saves_store, &world, NULL), 0);
    assert_int_equal(ph_history_add(saves_store, &head, NULL), 0);
    assert_int_equal(ph_history_hold(saves_store, &head.id, PH_HELD_WHOLE, 0, NULL), 0);
    ph_pack_writer_free(writer);
    ph_tree_free(&tree);
    return head;
}
