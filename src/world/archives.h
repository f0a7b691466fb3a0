/* Worlds in Nodera's form: manifests whose pieces are in the store. These calls block; see world/store.h. */
#pragma once

#include "world/history.h"
#include "world/manifest.h"
#include "world/progress.h"

typedef struct {
    ph_hash world, root;
    char lane[PH_LANE_NAME_BYTES];
    uint64_t version, bytes;
    uint32_t pieces;
    bool encrypted;
    ph_held held;
} ph_archive_row;

/* Notes a manifest as it was published, or changes how much of it is held. */
int ph_archives_put(ph_store *store, const ph_hash *world, const ph_manifest *manifest, ph_bytes encoded, ph_held held,
                    ph_error *error);
/* Of one world, or of all for NULL; by world, and the newest first. The caller frees *rows. */
int ph_archives_list(ph_store *store, const ph_hash *world, ph_archive_row **rows, size_t *count, ph_error *error);
/* Appends the newest manifest with that root. PH_ERR_NOT_FOUND if there is none. `world` may be NULL. */
int ph_archives_encoded(ph_store *store, const ph_hash *world, const ph_hash *root, ph_buf *encoded, ph_error *error);
/* The same, decoded, without its region and its chunk index. After success, free manifest->pieces. */
int ph_archives_get(ph_store *store, const ph_hash *world, const ph_hash *root, ph_manifest *manifest, ph_error *error);
/* Drops the manifests with that root. */
int ph_archives_drop(ph_store *store, const ph_hash *world, const ph_hash *root, ph_error *error);
/* Keeps the `count` newest whole versions of a lane and what is newer than them; 0 drops the lane, and a NULL lane all.
 */
int ph_archives_trim(ph_store *store, const ph_hash *world, const char *lane, size_t count, ph_error *error);
/* The same for a `count` above 0, and then frees space if that is due. */
int ph_archives_retain(ph_store *store, const ph_hash *world, const char *lane, size_t count, ph_progress *progress,
                       ph_error *error);
/* The highest number that a world's archive is known to have had: of those that are here, or were noted. Replicas take
 * only a higher one, so it outlives the versions themselves. */
int ph_archives_last_version(ph_store *store, const ph_hash *world, uint64_t *version, ph_error *error);
/* Raises that number. */
int ph_archives_note_version(ph_store *store, const ph_hash *world, uint64_t version, ph_error *error);
/* Appends Nodera's bitmap of the pieces that are here. */
int ph_pieces_bitmap(ph_store *store, const ph_piece_list *pieces, ph_buf *bitmap, size_t *held, ph_error *error);
