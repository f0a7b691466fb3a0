/* An archive as a list of pieces, and Nodera's manifest of one. No I/O. */
#pragma once

#include "world/hash.h"

#define PH_WORLD_MAX_BYTES (64ULL << 30)
/* That many bytes in pieces of 16 KiB, and a piece for each of a million files. */
#define PH_WORLD_MAX_PIECES (5 << 20)
#define PH_PIECE_MAX_BYTES 16777137 /* what fits one of Nodera's records */

typedef struct {
    ph_hash hash;
    uint32_t len;
} ph_piece;

static inline ph_piece ph_piece_of(ph_bytes content) {
    return (ph_piece){ph_hash_of(content), (uint32_t)content.len};
}

/* All zero is empty. */
typedef struct {
    ph_piece *at;
    size_t count, capacity;
    uint64_t bytes;
} ph_piece_list;

void ph_piece_list_add(ph_piece_list *list, const ph_piece *piece);
/* Leaves it empty and usable. */
void ph_piece_list_free(ph_piece_list *list);
/* Nodera's manifest root. */
ph_hash ph_piece_list_root(const ph_piece_list *list);

/* The compact form: each piece's length in 4 bytes, then its hash. */
#define PH_PIECE_ENTRY_BYTES (4 + PH_HASH_BYTES)
void ph_pieces_encode(ph_buf *out, const ph_piece *pieces, size_t count);
/* Appends. False for a piece that is empty or above `max_piece_bytes`, and past PH_WORLD_MAX_PIECES. */
bool ph_pieces_decode(ph_piece_list *list, ph_bytes entries, uint32_t max_piece_bytes);

/* How a password becomes the key of an encrypted archive. */
typedef struct {
    char kdf[32];
    uint8_t salt[64];
    size_t salt_bytes;
    uint64_t memory_kib;
    uint32_t iterations, lanes;
} ph_key_material;

#define PH_MANIFEST_MAX_BYTES INT32_MAX /* of the archive: Nodera holds it in one array */
#define PH_LANE_NAME_BYTES 256
#define PH_ARCHIVE_LANE "Region[nodera:world_archive @ 0,0]"

typedef struct {
    char lane[PH_LANE_NAME_BYTES]; /* PH_ARCHIVE_LANE, or the region of a region's snapshot in the same form */
    uint64_t version;
    uint64_t tick; /* of a region's snapshot */
    /* A region as its snapshot has it, and what version 2 adds. Encoding takes none for a world archive. Decoding
     * points both into its input. */
    ph_bytes region, chunk_index;
    ph_hash state_root; /* of the plain archive */
    ph_hash blob_hash;  /* of the pieces joined */
    bool encrypted;
    ph_key_material key;
    ph_piece_list pieces;
    ph_hash root;
} ph_manifest;

/* It goes by `region`, whatever `lane` says. */
void ph_manifest_encode(ph_buf *out, const ph_manifest *manifest);
/* Checks all that Nodera's decoder does. A region's chunk index is left unread. After true, free manifest->pieces. */
bool ph_manifest_decode(ph_manifest *manifest, ph_bytes encoded);
/* Reads a region, and writes its name as a lane. */
void ph_lane_read(ph_reader *reader, char lane[PH_LANE_NAME_BYTES]);
