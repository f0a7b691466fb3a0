#include "session/identity_transfer.h"

#include "base/text.h"
#include "config/identity.h"
#include "config/sealed_file.h"
#include "os/file.h"
#include "os/fs.h"
#include "os/fs_path.h"
#include "os/home.h"
#include "session/remembered.h"
#include "session/room_record.h"
#include "world/archives.h"

#include <sodium.h>

/* The sealed content is the key's seed, and then items: a type, and three fields with their lengths. Types that are
 * not known are passed over. */
enum { SEED_BYTES = 32, MAX_FILE_BYTES = 65536 };
typedef enum {
    ITEM_FILE = 1,  /* a folder, a name, the content */
    ITEM_WORLD,     /* its identity; the records that follow are its own */
    ITEM_RECORD,    /* a kind, a key, the value */
    ITEM_PUBLISHED, /* a public world's id, and the number of its last version in 8 bytes */
} item_type;

/* The codes of rooms with no world, and the keys of public worlds. */
static const char *const folders[] = {"codes", "world-keys"};
static const char *const kinds[] = {"charter", "server", "grant", "person", PH_REMEMBERED_KIND};

static void put_item(ph_buf *out, item_type type, ph_bytes first, ph_bytes second, ph_bytes third) {
    ph_buf_put_be(out, 1, type);
    ph_buf_put_sized(out, 4, first);
    ph_buf_put_sized(out, 4, second);
    ph_buf_put_sized(out, 4, third);
}

/* A public world's key is named by its id. The next version must follow those that others hold. */
static int put_published(ph_store *store, ph_buf *out, const char *key_name, ph_error *error) {
    char hex[PH_HASH_TEXT_BYTES];
    ph_hash id;
    uint64_t version;
    uint8_t number[8];
    if (!ph_unhex(&id, sizeof id, ph_text_clean(hex, sizeof hex, ph_text_bytes(key_name))))
        return 0;
    int status = ph_archives_last_version(store, &id, &version, error);
    ph_store_be(number, sizeof number, version);
    put_item(out, ITEM_PUBLISHED, ph_hash_bytes(&id), (ph_bytes){number, sizeof number}, ph_text_bytes(""));
    return status;
}

static int put_folder(ph_store *store, ph_buf *out, const char *name, ph_error *error) {
    char *folder = ph_home_path(PH_HOME_DATA, name);
    ph_fs_listing listing;
    int cause = ph_fs_list(folder, &listing);
    int status = cause && cause != UV_ENOENT ? ph_fs_fail(error, cause, "read", folder) : 0;
    for (size_t i = 0; !status && i < listing.count; i++) {
        char *path = ph_path_join(folder, listing.names[i]);
        ph_buf content = {0};
        if (!(status = ph_file_read(path, MAX_FILE_BYTES, &content, error)))
            put_item(out, ITEM_FILE, ph_text_bytes(name), ph_text_bytes(listing.names[i]), ph_buf_bytes(&content));
        if (!status && name == folders[1])
            status = put_published(store, out, listing.names[i], error);
        ph_buf_free(&content);
        free(path);
    }
    ph_fs_listing_free(&listing);
    free(folder);
    return status;
}

typedef struct {
    ph_buf *out;
    const char *kind;
} record_sink;

static void put_record(void *context, const ph_hash *world PH_UNUSED, ph_bytes key, ph_bytes value) {
    const record_sink *sink = context;
    put_item(sink->out, ITEM_RECORD, ph_text_bytes(sink->kind), key, value);
}

static int put_worlds(ph_store *store, ph_buf *out, size_t *exported, ph_error *error) {
    ph_world *worlds;
    size_t count;
    int status = ph_store_worlds(store, &worlds, &count, error);
    for (size_t i = 0; !status && i < count; i++) {
        if (!worlds[i].identity.len)
            continue;
        ++*exported;
        put_item(out, ITEM_WORLD, ph_statement_bytes(&worlds[i].identity), ph_text_bytes(""), ph_text_bytes(""));
        for (size_t k = 0; !status && k < PH_COUNT(kinds); k++)
            status = ph_record_each(store, &worlds[i].id, kinds[k], put_record, &(record_sink){out, kinds[k]}, error);
    }
    free(worlds);
    return status;
}

static void wipe(ph_buf *secret) {
    if (secret->data)
        sodium_memzero(secret->data, secret->len);
    ph_buf_free(secret);
}

int ph_identity_export(ph_store *store, const char *path, const char *passphrase, ph_identity_transfer *done,
                       ph_error *error) {
    ph_keypair key;
    ph_buf content = {0};
    *done = (ph_identity_transfer){0};
    int status = ph_identity_load(&key, error);
    if (status)
        return status;
    memcpy(done->key, key.public_key, PH_KEY_BYTES);
    ph_buf_put(&content, key.secret, SEED_BYTES);
    for (size_t i = 0; !status && i < PH_COUNT(folders); i++)
        status = put_folder(store, &content, folders[i], error);
    if (!status && !(status = put_worlds(store, &content, &done->worlds, error)))
        status = ph_sealed_file_create(path, passphrase, ph_buf_bytes(&content), error);
    wipe(&content);
    return status;
}

typedef struct {
    ph_store *store;
    const uint8_t *old_key; /* that is being replaced, or NULL */
    ph_world world;
    bool overrides; /* the records of `world` that are here */
} importing;

static const char *among(const char *const *names, size_t count, ph_bytes name) {
    for (size_t i = 0; i < count; i++)
        if (ph_bytes_equal(ph_text_bytes(names[i]), name))
            return names[i];
    return NULL;
}

static int take_file(const importing *self, ph_bytes folder_name, ph_bytes name, ph_bytes content, ph_error *error) {
    const char *folder = among(folders, PH_COUNT(folders), folder_name);
    if (!folder || !ph_path_is_safe_name(name))
        return 0;
    char *inside = ph_format("%s/%.*s", folder, (int)name.len, name.data), *path = ph_home_path(PH_HOME_DATA, inside);
    /* A code's seed is of use only with the key that made it. */
    bool replaces = self->old_key && folder == folders[0];
    int status = replaces || !ph_fs_exists(path) ? ph_file_replace(path, content, error) : 0;
    free(path);
    free(inside);
    return status;
}

static int take_world(importing *self, ph_bytes identity, ph_error *error) {
    if (!ph_world_decode(&self->world, identity))
        return ph_fail(error, PH_ERR_MALFORMED, "This identity holds a world that cannot be read.");
    ph_room_record here = {0};
    self->overrides = self->old_key && ph_room_record_for_world(self->store, &self->world.id, &here, NULL) == 0 &&
                      memcmp(here.binding.founder, self->old_key, PH_KEY_BYTES) == 0;
    ph_grants_free(&here.grants);
    return ph_store_add_world(self->store, &self->world, error);
}

static int take_record(const importing *self, ph_bytes kind_name, ph_bytes key, ph_bytes value, ph_error *error) {
    const char *kind = among(kinds, PH_COUNT(kinds), kind_name);
    if (!kind)
        return 0;
    ph_buf here = {0};
    int status =
        self->overrides ? PH_ERR_NOT_FOUND : ph_record_get(self->store, &self->world.id, kind, key, &here, error);
    ph_buf_free(&here);
    if (status == PH_ERR_NOT_FOUND)
        return ph_record_put(self->store, &self->world.id, kind, key, value, error);
    /* Of two codes, the later holds. */
    ph_room_record record = {0};
    if (!status && kind == kinds[0] && ph_world_binding_open(&record.binding, value) == 0)
        status = ph_room_record_file(self->store, &record, error);
    ph_grants_free(&record.grants);
    return status;
}

static int take_published(const importing *self, ph_bytes world, ph_bytes number, ph_error *error) {
    ph_hash id = ph_hash_from(world);
    return number.len == 8 ? ph_archives_note_version(self->store, &id, ph_load_be(number.data, 8), error) : 0;
}

static int take_items(importing *self, ph_reader items, size_t *worlds, ph_error *error) {
    int status = 0;
    while (!status && items.len) {
        uint64_t type = ph_read_be(&items, 1);
        ph_bytes first = ph_read_sized(&items, 4), second = ph_read_sized(&items, 4), third = ph_read_sized(&items, 4);
        if (items.failed)
            return ph_fail(error, PH_ERR_MALFORMED, "This identity is cut short.");
        *worlds += type == ITEM_WORLD;
        status = type == ITEM_FILE        ? take_file(self, first, second, third, error)
                 : type == ITEM_WORLD     ? take_world(self, first, error)
                 : type == ITEM_RECORD    ? take_record(self, first, second, third, error)
                 : type == ITEM_PUBLISHED ? take_published(self, first, second, error)
                                          : 0;
    }
    return status;
}

static int check_owns_nothing(ph_store *store, const uint8_t key[PH_KEY_BYTES], ph_error *error) {
    ph_world *worlds;
    size_t count;
    int status = ph_store_worlds(store, &worlds, &count, error);
    for (size_t i = 0; !status && i < count; i++) {
        ph_grants grants = ph_grants_of(&worlds[i]);
        if (!(status = ph_grants_load(store, &grants, error)) &&
            memcmp(ph_grants_owner(&grants), key, PH_KEY_BYTES) == 0)
            status = ph_fail_because(error, PH_ERR_REFUSED, "key_owns_worlds",
                                     "This computer has a key of its own, which owns %s. With the imported key you "
                                     "would keep that world, but no longer count as its owner. Nothing was changed.",
                                     worlds[i].name);
        ph_grants_free(&grants);
    }
    free(worlds);
    return status;
}

/* The key comes last, so that an import that was cut short does the same when it is run again. */
static int import(ph_store *store, ph_bytes content, bool replace, ph_identity_transfer *done, ph_error *error) {
    ph_reader items = ph_reader_of(content.data, content.len);
    ph_bytes seed = ph_read_bytes(&items, SEED_BYTES);
    if (items.failed)
        return ph_fail(error, PH_ERR_MALFORMED, "This identity holds no key.");
    ph_keypair key, old;
    ph_keypair_from_seed(&key, seed.data);
    memcpy(done->key, key.public_key, PH_KEY_BYTES);
    int found = ph_identity_read(&old, error);
    if (found && found != PH_ERR_NOT_FOUND && found != PH_ERR_DAMAGED)
        return found;
    bool is_same = !found && memcmp(old.public_key, key.public_key, PH_KEY_BYTES) == 0;
    importing self = {.store = store, .old_key = found || is_same ? NULL : old.public_key};
    int status = self.old_key && !replace ? check_owns_nothing(store, self.old_key, error) : 0;
    if (!status && !(status = take_items(&self, items, &done->worlds, error)) && !is_same)
        status = ph_identity_install(&key, done->old_key_path, sizeof done->old_key_path, error);
    return status;
}

int ph_identity_import(ph_store *store, const char *path, const char *passphrase, bool replace,
                       ph_identity_transfer *done, ph_error *error) {
    ph_buf content = {0};
    *done = (ph_identity_transfer){0};
    int status = ph_sealed_file_read(path, passphrase, &content, error);
    if (!status)
        status = import(store, ph_buf_bytes(&content), replace, done, error);
    wipe(&content);
    return status;
}
