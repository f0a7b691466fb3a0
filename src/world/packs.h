/* Pieces, each stored once under its hash, in pack files that are only ever appended to. Blocks; see world/store.h.
 * A piece's packed form is a zstd frame if that is shorter than the piece, and else the piece itself. */
#pragma once

#include "world/manifest.h"
#include "world/progress.h"
#include "world/store.h"

/* Between these no piece is reclaimed, by any process. Hold a pin from finding or writing a piece until a version in
 * the store refers to it. They nest. */
int ph_pieces_pin(ph_store *store, ph_progress *progress, ph_error *error);
void ph_pieces_unpin(ph_store *store);

/* Where a piece is. */
typedef struct {
    int64_t pack;
    uint32_t start, stored, len;
} ph_place;

/* place->len is 0 if the piece is not here. */
int ph_piece_find(ph_store *store, const ph_hash *hash, ph_place *place, ph_error *error);

/* Both replace what *out holds, after checking the hash. PH_ERR_NOT_FOUND if the piece is not in the index;
 * PH_ERR_DAMAGED if it is, and its bytes are wrong or gone. */
int ph_piece_read(ph_store *store, const ph_hash *hash, ph_buf *out, ph_error *error);
int ph_piece_read_packed(ph_store *store, const ph_hash *hash, ph_buf *out, ph_error *error);
/* Whether `packed` is that piece. */
bool ph_piece_check(ph_store *store, const ph_piece *piece, ph_bytes packed);

typedef struct ph_pack_writer ph_pack_writer;

ph_pack_writer *ph_pack_writer_new(ph_store *store);
/* Drops what was not committed. It does not use the store, so any thread may call it. NULL is fine. */
void ph_pack_writer_free(ph_pack_writer *writer);
/* Each skips a piece that the store has, and needs a pin. PH_ERR_DISK_FULL comes while the disk still has some room.
 * After any error the writer can only be freed. */
int ph_pack_put(ph_pack_writer *writer, const ph_piece *piece, ph_bytes content, ph_error *error);
int ph_pack_put_packed(ph_pack_writer *writer, const ph_piece *piece, ph_bytes packed, ph_error *error);
/* Writes it even so, in place of the copy that the store has. */
int ph_pack_move(ph_pack_writer *writer, const ph_piece *piece, ph_bytes packed, ph_error *error);
/* Makes what was put durable and readable. A writer that has gathered much also does so by itself. */
int ph_pack_commit(ph_pack_writer *writer, ph_error *error);
/* Bytes written so far. */
uint64_t ph_pack_written(const ph_pack_writer *writer);

typedef struct {
    int64_t id;
    uint64_t bytes, changed_ns;
} ph_pack_file;

#define PH_PACK_HEADER "porthole pack 1\n"

/* For qsort and bsearch, of anything that starts with an int64_t, such as a pack's id. */
int ph_by_first_int64(const void *a, const void *b);
/* The pack files on the disk, by id. The caller frees the result. */
ph_pack_file *ph_packs_list(const ph_store *store, size_t *count);
uint64_t ph_packs_bytes(const ph_store *store);
char *ph_pack_path(const ph_store *store, int64_t id);
/* Whether a writer has it open. A pack is never opened for writing twice, so one that is not is complete. */
bool ph_pack_is_being_written(const ph_store *store, int64_t id);

/* For world/audit.h, a record of no world under each pack's id: a format, the pack's size and time, and the date. */
#define PH_SOUND_PACK_KIND "sound-pack"
#define PH_SOUND_PACK_FORMAT 1
/* The pack is sound as it is now. */
int ph_pack_note_sound(ph_store *store, const ph_pack_file *pack, ph_error *error);
