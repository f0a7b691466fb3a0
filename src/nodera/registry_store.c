#include "nodera/registry_store.h"

#include "base/text.h"
#include "nodera/nodera_home.h"
#include "nodera/ownership.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/home.h"
#include "wire/nodera_files.h"

#include <glob.h>

#define RECORD "volume"
enum { FORMAT = 1, MAX_REGISTRY_BYTES = 4 << 20, MAX_OBJECT_BYTES = 4096 };
enum { HAS_ROW = 1, HOSTED = 2, UNLISTED = 4, LOCKED = 8, ADOPTED = 16 };

typedef struct {
    ph_nodera_node *nodera;
    bool too_new;
} reading;

void ph_registry_store_encode(ph_buf *out, const ph_public_world *v) {
    ph_buf_put_be(out, 1, FORMAT);
    ph_buf_put_be(out, 1,
                  (v->has_row ? HAS_ROW : 0) | (v->hosted ? HOSTED : 0) | (v->unlisted ? UNLISTED : 0) |
                      (v->locked ? LOCKED : 0) | (v->adopted ? ADOPTED : 0));
    ph_buf_put_be(out, 8, v->added_at);
    ph_buf_put_be(out, 8, v->updated_at);
    ph_buf_put_be(out, 8, v->retention_deadline);
    ph_buf_put_sized(out, 2, ph_text_bytes(v->name));
    const ph_buf *objects[] = {&v->claim, &v->decrees[PH_TOMBSTONE], &v->decrees[PH_REVIVAL], &v->seal};
    for (size_t i = 0; i < PH_COUNT(objects); i++)
        ph_buf_put_sized(out, 2, ph_buf_bytes(objects[i]));
    for (size_t i = 0; i < v->grants.count; i++)
        ph_buf_put_sized(out, 2, (ph_bytes){v->grants.entries[i].bytes, v->grants.entries[i].len});
}

int ph_registry_store_write(ph_store *store, const ph_hash *id, ph_bytes record, ph_error *error) {
    return ph_record_put(store, &(ph_hash){0}, RECORD, ph_hash_bytes(id), record, error);
}

static bool has_expired(ph_bytes tombstone) {
    ph_deletion_record decree;
    return !ph_deletion_record_open(&decree, PH_TOMBSTONE, tombstone) ||
           decree.issued_at < (int64_t)ph_unix_ms() - PH_TOMBSTONE_LIFE_MS;
}

static void take_record(void *context, const ph_hash *world PH_UNUSED, ph_bytes key, ph_bytes value) {
    reading *r = context;
    ph_hash id = ph_hash_from(key);
    ph_reader in = ph_reader_of(value.data, value.len);
    r->too_new |= ph_read_be(&in, 1) > FORMAT;
    ph_public_world *v = r->too_new ? NULL : ph_public_world_get(r->nodera, &id);
    if (!v)
        return;
    uint64_t flags = ph_read_be(&in, 1);
    v->has_row = flags & HAS_ROW;
    v->hosted = flags & HOSTED;
    v->unlisted = flags & UNLISTED;
    v->locked = flags & LOCKED;
    v->adopted = flags & ADOPTED;
    v->added_at = ph_read_be(&in, 8);
    v->updated_at = ph_read_be(&in, 8);
    v->retention_deadline = ph_read_be(&in, 8);
    ph_text_clean(v->name, sizeof v->name, ph_read_sized(&in, 2));
    ph_public_world_pin(v, ph_read_sized(&in, 2));
    ph_buf *objects[] = {&v->decrees[PH_TOMBSTONE], &v->decrees[PH_REVIVAL], &v->seal};
    for (size_t i = 0; i < PH_COUNT(objects); i++) {
        ph_bytes object = ph_read_sized(&in, 2);
        if (i || !has_expired(object))
            ph_buf_put(objects[i], object.data, object.len);
    }
    while (in.len && !in.failed)
        ph_grants_apply(&v->grants, ph_read_sized(&in, 2));
}

static void import_rows(ph_nodera_node *s) {
    char *path = ph_nodera_path("WORLDS_FILE", true, "worlds.dat");
    ph_buf file = {0};
    ph_arena arena = {0};
    ph_worlds_file registry;
    if (ph_file_read(path, MAX_REGISTRY_BYTES, &file, NULL) ||
        !ph_canonical_decode(ph_worlds_file_schema(), &registry, ph_buf_bytes(&file), &arena))
        registry.rows.count = 0;
    for (size_t i = 0; i < registry.rows.count; i++) {
        const ph_worlds_file_row *row = &registry.rows.items[i];
        ph_hash id = ph_hash_from(row->world);
        char hex[PH_HASH_TEXT_BYTES];
        bool is_named = !ph_bytes_equal(row->name, ph_text_bytes(ph_hex(hex, &id, sizeof id)));
        ph_public_world *v;
        if (!ph_hash_is_set(&id) || ph_public_world_find(s, &id) ||
            ph_public_world_enter(s, &id, is_named ? row->name : (ph_bytes){0}, &v, NULL))
            continue;
        v->hosted = !row->supporting;
        v->added_at = (uint64_t)PH_MAX(row->added_at, 1);
        v->updated_at = (uint64_t)PH_MAX(row->updated_at, 1);
        ph_public_world_pin(v, row->claim);
        ph_public_world_changed(s, v);
    }
    ph_arena_free(&arena);
    ph_buf_free(&file);
    free(path);
}

static void import_tombstones(ph_nodera_node *s) {
    char *folder = ph_nodera_path("TOMBSTONE_DIR", true, "deleted"), *pattern = ph_format("%s/*.tombstone", folder);
    glob_t found = {0};
    glob(pattern, 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        ph_buf file = {0};
        ph_deletion_record decree;
        if (!ph_file_read(found.gl_pathv[i], MAX_OBJECT_BYTES, &file, NULL) && !has_expired(ph_buf_bytes(&file)) &&
            ph_deletion_record_open(&decree, PH_TOMBSTONE, ph_buf_bytes(&file))) {
            ph_hash id = ph_hash_from((ph_bytes){decree.world, PH_HASH_BYTES});
            ph_public_world *v = ph_public_world_find(s, &id) ? NULL : ph_public_world_get(s, &id);
            if (v && ph_public_world_pin(v, decree.ownership.raw))
                ph_buf_put(&v->decrees[PH_TOMBSTONE], file.data, file.len);
        }
        ph_buf_free(&file);
    }
    globfree(&found);
    free(pattern);
    free(folder);
}

int ph_registry_store_read(ph_nodera_node *s, ph_store *store, ph_error *error) {
    reading r = {s, false};
    int status = ph_record_each(store, &(ph_hash){0}, RECORD, take_record, &r, error);
    if (!status && r.too_new)
        return ph_fail(error, PH_ERR_TOO_NEW, "Your public worlds were stored by a newer Porthole. Update this one.");
    if (!status) {
        import_rows(s);
        import_tombstones(s);
    }
    return status;
}

static int read_key(const char *path, const ph_hash *id, ph_keypair *pair, ph_error *error) {
    ph_buf file = {0};
    ph_hash world;
    int status = ph_file_read(path, MAX_OBJECT_BYTES, &file, error);
    if (!status && !(ph_world_key_decode(world.bytes, pair, ph_buf_bytes(&file)) && ph_hash_equal(&world, id)))
        status = ph_fail(error, PH_ERR_DAMAGED, "The world's key, %s, is damaged. Restore it from a backup.", path);
    ph_buf_free(&file);
    return status;
}

int ph_world_key_load(const ph_hash *id, bool create, ph_keypair *pair, ph_error *error) {
    char hex[PH_HASH_TEXT_BYTES];
    char *folders[] = {ph_home_path(PH_HOME_DATA, "world-keys"), ph_nodera_path("WORLD_KEYS_DIR", true, "world-keys")};
    char *ours = ph_format("%s/%s.worldkey", folders[0], ph_hex(hex, id, sizeof *id));
    char *theirs = ph_format("%s/%s.worldkey", folders[1], hex);
    int status = read_key(ours, id, pair, error);
    if (status == PH_ERR_NOT_FOUND)
        status = read_key(theirs, id, pair, error);
    if (status == PH_ERR_NOT_FOUND && create) {
        ph_buf file = {0};
        ph_keypair_generate(pair);
        ph_world_key_encode(&file, id->bytes, pair);
        status = ph_file_create(ours, ph_buf_bytes(&file), error);
        ph_buf_free(&file);
    } else if (status == PH_ERR_NOT_FOUND) {
        ph_error_set(error, status, "this node does not administer that world");
    }
    free(folders[0]);
    free(folders[1]);
    free(ours);
    free(theirs);
    return status;
}
