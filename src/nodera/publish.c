#include "nodera/publish.h"

#include "nodera/fetch.h"
#include "nodera/ownership.h"
#include "nodera/registry_store.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/home.h"
#include "world/blob.h"
#include "world/cipher.h"
#include "world/packs.h"
#include "world/pages.h"
#include "world/snapshot.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

enum { TAG_REGION_SNAPSHOT = 34, KEPT_REGION_VERSIONS = 2 };

typedef struct {
    ph_nodera_node *nodera;
    ph_outcome outcome;
    ph_hash world;
    ph_source_kind kind;
    int fd;
    ph_buf password, encoded;
    bool has_key;
    ph_keypair key; /* the world's; for a folder at first the user's */
    char *folder, name[256];
    ph_manifest manifest;
    ph_holdings stock;
} seeding;

static void release(void *data) {
    seeding *e = data;
    ph_outcome_tell(&e->outcome, NULL, NULL);
    if (e->fd >= 0)
        close(e->fd);
    ph_buf_free(&e->password);
    ph_buf_free(&e->encoded);
    ph_piece_list_free(&e->manifest.pieces);
    ph_holdings_free(&e->stock);
    free(e->folder);
}

/* A snapshot begins with its region, its version, a tick and a count. The rest is kept as data. */
static int read_region_header(ph_blob *blob, uint8_t *header, size_t header_bytes, ph_error *error) {
    ssize_t got = pread(blob->fd, header, header_bytes, 0);
    ph_reader in = ph_reader_of(header, got > 0 ? (size_t)got : 0);
    unsigned tag = (unsigned)(ph_read_be(&in, 4) >> 16);
    const uint8_t *region = in.data;
    ph_read_bytes(&in, 8);
    ph_read_sized(&in, 4);
    ph_read_sized(&in, 4);
    ph_read_bytes(&in, 8);
    const uint8_t *region_end = in.data;
    ph_read_bytes(&in, 4);
    blob->manifest.version = ph_read_be(&in, 8);
    ph_read_bytes(&in, 12);
    if (tag != TAG_REGION_SNAPSHOT || in.failed)
        return ph_fail(error, PH_ERR_MALFORMED, "not a region snapshot: expected REGION_SNAPSHOT tag, got %u", tag);
    blob->manifest.region = (ph_bytes){region, (size_t)(region_end - region)};
    blob->header_bytes = (size_t)(in.data - header);
    return 0;
}

static int next_version(ph_store *store, const ph_hash *world, uint64_t *version, ph_error *error) {
    ph_archive_row *rows;
    size_t count;
    int status = ph_archives_list(store, world, &rows, &count, error);
    *version = 1;
    for (size_t i = 0; i < count; i++)
        if (strcmp(rows[i].lane, PH_ARCHIVE_LANE) == 0)
            *version = PH_MAX(*version, rows[i].version + 1);
    free(rows);
    return status;
}

static int store_blob(seeding *e, ph_store *store, ph_blob *blob, ph_progress *progress, ph_error *error) {
    int status = ph_pieces_pin(store, progress, error);
    if (status)
        return status;
    if (!(status = ph_blob_cut(store, blob, progress, error))) {
        ph_manifest_encode(&e->encoded, &blob->manifest);
        status = ph_manifest_decode(&e->manifest, ph_buf_bytes(&e->encoded))
                     ? ph_archives_put(store, &e->world, &e->manifest, ph_buf_bytes(&e->encoded), PH_HELD_WHOLE, error)
                     : ph_fail(error, PH_ERR_MALFORMED, "not a region snapshot: its header is malformed");
    }
    ph_pieces_unpin(store);
    ph_piece_list_free(&blob->manifest.pieces);
    return status;
}

static int seed(void *data, ph_store *store, ph_progress *progress, ph_error *error) {
    seeding *e = data;
    uint8_t header[512];
    ph_blob blob = {.fd = e->fd, .password = ph_buf_bytes(&e->password), .manifest.key = ph_key_material_new()};
    bool is_region = e->kind == PH_SOURCE_REGION;
    size_t kept = is_region ? KEPT_REGION_VERSIONS : e->password.len ? 1 : ph_retained_versions();
    int status = is_region ? read_region_header(&blob, header, sizeof header, error)
                           : next_version(store, &e->world, &blob.manifest.version, error);
    if (status || (status = store_blob(e, store, &blob, progress, error)) ||
        (status = ph_archives_retain(store, &e->world, e->manifest.lane, kept, progress, error)))
        return status;
    return ph_holdings_read(store, &e->world, &e->stock, error);
}

static void on_seeded(void *data, const ph_error *error) {
    seeding *e = data;
    ph_nodera_node *s = e->nodera;
    if (!error)
        ph_public_world_set_holdings(s, &e->world, &e->stock);
    ph_public_world *v = error ? NULL : ph_public_world_find(s, &e->world);
    if (v && e->kind == PH_SOURCE_ARCHIVE) {
        uint8_t seal[PH_SEAL_BYTES];
        ph_seal_sign(seal, &e->world, ph_buf_bytes(&e->encoded), &e->key);
        v->seal.len = 0;
        ph_buf_put(&v->seal, seal, e->has_key ? sizeof seal : 0);
        v->locked = e->manifest.encrypted;
    }
    if (v) {
        v->updated_at = ph_unix_ms();
        ph_public_world_changed(s, v);
    }
    ph_outcome_tell(&e->outcome,
                    json_pack("{so so so sI sI sI}", "world", ph_json_hex(&e->world, PH_HASH_BYTES), "name",
                              ph_json_text(v ? v->name : ""), "root", ph_json_hex(&e->manifest.root, PH_HASH_BYTES),
                              "version", (json_int_t)e->manifest.version, "pieces",
                              (json_int_t)e->manifest.pieces.count, "bytes", (json_int_t)e->manifest.pieces.bytes),
                    error);
}

static int check(seeding *e, ph_error *error) {
    const ph_public_world *v = ph_public_world_find(e->nodera, &e->world);
    int status = ph_world_key_load(&e->world, false, &e->key, error);
    e->has_key = !status;
    if (ph_public_world_is_deleted(v))
        return ph_fail(error, PH_ERR_NO_SUCH_WORLD, "this world was deleted by its owner");
    if (e->kind == PH_SOURCE_REGION || e->password.len)
        return 0;
    if (status == PH_ERR_NOT_FOUND)
        return ph_fail(error, PH_ERR_REFUSED,
                       "this peer does not administer that world, so it cannot publish a version of it");
    if (!status && v && v->locked)
        return ph_fail(error, PH_ERR_REFUSED,
                       "this world has a password, so it is not published without one; delete it first to remove that");
    return status;
}

void ph_publish_file(ph_nodera_node *s, const ph_hash *world, ph_source_kind kind, int fd, ph_bytes password,
                     ph_outcome outcome) {
    seeding e = {.nodera = s, .outcome = outcome, .world = *world, .kind = kind, .fd = fd};
    ph_buf_put(&e.password, password.data, password.len);
    ph_error error;
    if (check(&e, &error)) {
        ph_outcome_tell(&e.outcome, NULL, &error);
        release(&e);
        return;
    }
    ph_worker_run(s->bulk_worker,
                  &(ph_task){seed, on_seeded, release, outcome.events, outcome.events ? "Publishing" : NULL}, &e,
                  sizeof e);
}

/* A version's pieces, joined, are its archive. */
static int pack_folder(void *data, ph_store *store, ph_progress *progress, ph_error *error) {
    seeding *e = data;
    ph_snapshot snapshot;
    int status = ph_snapshot_take(
        store, &(ph_snapshot_options){.folder = e->folder, .author = &e->key, .progress = progress}, &snapshot, error);
    if (status || (status = ph_pages_read(store, &snapshot.head, &e->manifest.pieces, error)))
        return status;
    e->world = snapshot.world.id;
    if (!*e->name)
        snprintf(e->name, sizeof e->name, "%s", snapshot.world.name);
    char *home = ph_home_path(PH_HOME_DATA, ".");
    if ((e->fd = open(home, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600)) < 0)
        status = ph_file_fail(error, "write in", home);
    free(home);
    return status ? status : ph_blob_write(store, &e->manifest, e->fd, progress, error);
}

/* The public id follows from the room's and this node's key, so that it reveals neither and has one owner. */
static void on_packed(void *data, const ph_error *error) {
    seeding *e = data;
    ph_nodera_node *s = e->nodera;
    ph_hash id;
    ph_world_id_derive(id.bytes, ph_hash_bytes(&e->world), s->keypair.public_key, 0);
    ph_error own;
    ph_public_world *v;
    size_t told;
    if (error || ph_world_owner_claim(s, &id, (int64_t)ph_unix_ms(), &own) ||
        ph_world_owner_decree(s, &id, PH_REVIVAL, ph_text_bytes("shared again by its owner"), &told, &own) ||
        ph_public_world_enter(s, &id, ph_text_bytes(e->name), &v, &own)) {
        ph_outcome_tell(&e->outcome, NULL, error ? error : &own);
        return;
    }
    v->hosted = true;
    ph_publish_file(s, &id, PH_SOURCE_ARCHIVE, e->fd, ph_buf_bytes(&e->password), e->outcome);
    e->fd = -1;
    e->outcome = (ph_outcome){0};
}

void ph_publish_folder(ph_nodera_node *s, const char *folder, const char *name, ph_bytes password, ph_outcome outcome) {
    seeding e = {.nodera = s, .outcome = outcome, .fd = -1, .key = *s->config.keypair, .folder = ph_strdup(folder)};
    snprintf(e.name, sizeof e.name, "%s", name ? name : "");
    ph_buf_put(&e.password, password.data, password.len);
    ph_worker_run(s->bulk_worker, &(ph_task){pack_folder, on_packed, release, outcome.events, "Saving"}, &e, sizeof e);
}
