#include "nodera/registry_store.h"

#include "base/text.h"
#include "nodera/nodera_home.h"
#include "nodera/ownership.h"
#include "os/clock.h"
#include "os/fs.h"
#include "world/packs.h"

#define RECORD_KIND "volume" /* stored, so it never changes */

/* Format 2 adds the folder and the author. */
enum { FORMAT = 2 };
enum { ANNOUNCED = 1, HOSTED = 2, UNLISTED = 4, LOCKED = 8, ADOPTED = 16, BACKUPS_STOPPED = 32, HAS_AUTHOR = 64 };
enum { RETAINED_VERSIONS = 3, MAX_RETAINED_VERSIONS = 8, RETAINED_REGION_VERSIONS = 2 };

static const unsigned role_flags[] = {[PH_WORLD_ADOPTING] = ADOPTED,
                                      [PH_WORLD_ADOPTED] = ANNOUNCED | ADOPTED,
                                      [PH_WORLD_JOINED] = ANNOUNCED,
                                      [PH_WORLD_HOSTED] = ANNOUNCED | HOSTED};

void ph_registry_record_encode(ph_buf *out, const ph_public_world *world) {
    ph_buf_put_be(out, 1, FORMAT);
    ph_buf_put_be(out, 1,
                  role_flags[world->role] | (world->unlisted ? UNLISTED : 0) | (world->locked ? LOCKED : 0) |
                      (world->backups_stopped ? BACKUPS_STOPPED : 0) | (world->has_author ? HAS_AUTHOR : 0));
    ph_buf_put_be(out, 8, world->added_at);
    ph_buf_put_be(out, 8, world->updated_at);
    ph_buf_put_be(out, 8, world->retention_deadline);
    ph_buf_put_sized(out, 2, ph_text_bytes(world->name));
    ph_buf_put_sized(out, 4, ph_text_bytes(world->folder ? world->folder : ""));
    ph_buf_put(out, &world->grants.owner, sizeof world->grants.owner);
    ph_buf_put(out, world->grants.owner_key, PH_KEY_BYTES);
    const ph_buf *objects[] = {&world->claim, &world->deletions[PH_TOMBSTONE], &world->deletions[PH_REVIVAL],
                               &world->seal};
    for (size_t i = 0; i < PH_COUNT(objects); i++)
        ph_buf_put_sized(out, 2, ph_buf_bytes(objects[i]));
    for (size_t i = 0; i < world->grants.count; i++)
        ph_buf_put_sized(out, 2, (ph_bytes){world->grants.entries[i].bytes, world->grants.entries[i].len});
}

static ph_world_role role_of(uint64_t flags) {
    if (!(flags & ANNOUNCED))
        return flags & ADOPTED ? PH_WORLD_ADOPTING : PH_WORLD_UNANNOUNCED;
    return flags & HOSTED ? PH_WORLD_HOSTED : flags & ADOPTED ? PH_WORLD_ADOPTED : PH_WORLD_JOINED;
}

static void read_format_2(ph_reader *in, ph_public_world *world, bool has_author) {
    ph_node_id author;
    uint8_t key[PH_KEY_BYTES];
    ph_bytes folder = ph_read_sized(in, 4);
    world->folder = folder.len ? ph_memdup(folder.data, folder.len) : NULL;
    ph_read_into(in, &author, sizeof author);
    ph_read_into(in, key, sizeof key);
    if (has_author && !in->failed)
        ph_ownership_take_author(world, &author, key);
}

bool ph_registry_record_decode(ph_public_world *world, ph_bytes record, uint64_t unix_ms) {
    ph_reader in = ph_reader_of(record.data, record.len);
    uint64_t format = ph_read_be(&in, 1), flags = ph_read_be(&in, 1);
    if (format > FORMAT)
        return false;
    world->role = role_of(flags);
    world->unlisted = flags & UNLISTED;
    world->locked = flags & LOCKED;
    world->backups_stopped = flags & BACKUPS_STOPPED;
    world->added_at = ph_read_be(&in, 8);
    world->updated_at = ph_read_be(&in, 8);
    world->retention_deadline = ph_read_be(&in, 8);
    ph_text_clean(world->name, sizeof world->name, ph_read_sized(&in, 2));
    if (format >= 2)
        read_format_2(&in, world, flags & HAS_AUTHOR);
    ph_ownership_take_claim(world, ph_read_sized(&in, 2));
    ph_buf *objects[] = {&world->deletions[PH_TOMBSTONE], &world->deletions[PH_REVIVAL], &world->seal};
    for (size_t i = 0; i < PH_COUNT(objects); i++) {
        ph_bytes object = ph_read_sized(&in, 2);
        if (i || !ph_tombstone_has_expired(object, unix_ms))
            ph_buf_put(objects[i], object.data, object.len);
    }
    while (in.len && !in.failed)
        ph_grants_apply(&world->grants, ph_read_sized(&in, 2));
    return true;
}

int ph_registry_store_write(ph_store *store, const ph_hash *id, ph_bytes record, ph_error *error) {
    return ph_record_put(store, &(ph_hash){0}, RECORD_KIND, ph_hash_bytes(id), record, error);
}

static int read_bitmap(ph_store *store, ph_held_version *version, ph_error *error) {
    const ph_archive_row *row = &version->row;
    if (row->held == PH_HELD_WHOLE) {
        for (uint32_t i = 0; i < row->pieces; i += 8)
            ph_buf_put_be(&version->bitmap, 1, row->pieces - i >= 8 ? 0xff : (1U << (row->pieces - i)) - 1);
        return 0;
    }
    ph_manifest manifest;
    size_t held;
    int status = ph_archives_get(store, &row->world, &row->root, &manifest, error);
    if (status)
        return status;
    status = ph_pieces_bitmap(store, &manifest.pieces, &version->bitmap, &held, error);
    ph_piece_list_free(&manifest.pieces);
    return status;
}

int ph_holdings_read(ph_store *store, const ph_hash *world, ph_holdings *holdings, ph_error *error) {
    ph_archive_row *rows;
    ph_map lanes = PH_MAP(ph_archive_row, lane);
    ph_holdings_free(holdings);
    int status = ph_archives_list(store, world, &rows, &holdings->count, error);
    holdings->versions = ph_alloc((holdings->count + 1) * sizeof *holdings->versions);
    for (size_t i = 0; !status && i < holdings->count; i++) {
        ph_held_version *version = &holdings->versions[i];
        version->row = rows[i];
        version->is_newest_whole = rows[i].held == PH_HELD_WHOLE && !ph_map_get(&lanes, rows[i].lane);
        if (version->is_newest_whole)
            ph_map_add(&lanes, &rows[i]);
        status = read_bitmap(store, version, error);
    }
    ph_map_free(&lanes);
    free(rows);
    return status;
}

typedef struct {
    ph_registry *registry;
    bool too_new;
} reading;

static void take_record(void *context, const ph_hash *none PH_UNUSED, ph_bytes key, ph_bytes value) {
    reading *r = context;
    ph_hash id = ph_hash_from(key);
    ph_public_world *world = ph_registry_get(r->registry, &id);
    r->too_new |= world && !ph_registry_record_decode(world, value, ph_unix_ms());
}

int ph_registry_store_read(ph_store *store, ph_registry *registry, ph_error *error) {
    reading r = {registry, false};
    int status = ph_record_each(store, &(ph_hash){0}, RECORD_KIND, take_record, &r, error);
    if (!status && r.too_new)
        return ph_fail(error, PH_ERR_TOO_NEW, "Your public worlds were stored by a newer Porthole. Update this one.");
    size_t cursor = 0;
    for (ph_public_world *world; !status && (world = ph_registry_next(registry, &cursor));)
        if (!(status = ph_archives_last_version(store, &world->id, &world->last_version, error)) &&
            !ph_public_world_is_deleted(world))
            status = ph_holdings_read(store, &world->id, &world->holdings, error);
    return status;
}

/* The versions before one with a password may have had none, or a password that was changed for a reason. */
static size_t retained_versions(const ph_manifest *newest) {
    if (strcmp(newest->lane, PH_ARCHIVE_LANE) != 0)
        return RETAINED_REGION_VERSIONS;
    uint64_t count = ph_nodera_number("ARCHIVE_RETAINED_VERSIONS", MAX_RETAINED_VERSIONS, RETAINED_VERSIONS);
    return newest->encrypted ? 1 : PH_MAX(count, 1);
}

int ph_registry_store_note(ph_store *store, const ph_hash *world, ph_bytes encoded, ph_held held, ph_error *error) {
    ph_manifest manifest;
    if (!ph_manifest_decode(&manifest, encoded))
        return ph_fail(error, PH_ERR_MALFORMED, "its manifest is malformed");
    int status = ph_archives_put(store, world, &manifest, encoded, held, error);
    ph_piece_list_free(&manifest.pieces);
    return status;
}

int ph_registry_store_keep(ph_store *store, const ph_hash *world, ph_bytes encoded, ph_progress *progress,
                           ph_error *error) {
    ph_manifest manifest;
    if (!ph_manifest_decode(&manifest, encoded))
        return ph_fail(error, PH_ERR_MALFORMED, "its manifest is malformed");
    int status = ph_archives_put(store, world, &manifest, encoded, PH_HELD_WHOLE, error);
    if (!status)
        status = ph_archives_retain(store, world, manifest.lane, retained_versions(&manifest), progress, error);
    ph_piece_list_free(&manifest.pieces);
    return status;
}

static int copy_pieces(ph_store *store, const ph_piece_list *pieces, uv_file file, ph_progress *progress,
                       ph_error *error) {
    ph_pack_writer *writer = ph_pack_writer_new(store);
    ph_buf content = {0};
    int status = 0;
    for (uint64_t i = 0, offset = 0; !status && i < pieces->count; offset += pieces->at[i++].len) {
        const ph_piece *piece = &pieces->at[i];
        int64_t got = ph_fs_read(file, ph_buf_reserve(&content, piece->len), piece->len, (int64_t)offset);
        ph_piece found = ph_piece_of((ph_bytes){content.data, (size_t)PH_MAX(got, 0)});
        if (!ph_hash_equal(&found.hash, &piece->hash))
            status = ph_fail(error, PH_ERR_DAMAGED, "the file does not match its manifest");
        else if (!(status = ph_pack_put(writer, piece, (ph_bytes){content.data, piece->len}, error)))
            status = ph_progress_advance(progress, piece->len, error);
    }
    if (!status)
        status = ph_pack_commit(writer, error);
    ph_pack_writer_free(writer);
    ph_buf_free(&content);
    return status;
}

int ph_registry_store_add(ph_store *store, const ph_hash *world, ph_bytes encoded, uv_file file, ph_progress *progress,
                          ph_error *error) {
    ph_manifest manifest;
    if (!ph_manifest_decode(&manifest, encoded))
        return ph_fail(error, PH_ERR_MALFORMED, "its manifest is malformed");
    int status = ph_pieces_pin(store, progress, error);
    if (!status) {
        if (!(status = copy_pieces(store, &manifest.pieces, file, progress, error)))
            status = ph_archives_put(store, world, &manifest, encoded, PH_HELD_WHOLE, error);
        ph_pieces_unpin(store);
    }
    if (!status)
        status = ph_archives_retain(store, world, manifest.lane, retained_versions(&manifest), progress, error);
    ph_piece_list_free(&manifest.pieces);
    return status;
}
