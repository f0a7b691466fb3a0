/* The files in which Nodera's programs keep keys and worlds. What is decoded points into `bytes`. */
#pragma once

#include "wire/objects.h"

/* worker-identity.bin. Decoding fails if the public key is not the seed's. */
bool ph_node_key_decode(ph_node_id *id, ph_keypair *pair, ph_bytes bytes);
/* world-keys/ID.worldkey, likewise. Wipe *out after use. */
void ph_world_key_encode(ph_buf *out, const uint8_t world[PH_HASH_BYTES], const ph_keypair *pair);
bool ph_world_key_decode(uint8_t world[PH_HASH_BYTES], ph_keypair *pair, ph_bytes bytes);
/* The `identity_file` of a tracker or a rendezvous, likewise. */
void ph_service_key_encode(ph_buf *out, const ph_node_id *id, const ph_keypair *pair);
bool ph_service_key_decode(ph_node_id *id, ph_keypair *pair, ph_bytes bytes);

#define PH_WORLDS_FILE_ROW_FIELDS(F)                                                                                   \
    F(1, BYTES, world)                                                                                                 \
    F(2, TEXT, name)                                                                                                   \
    F(3, BOOL, supporting)                                                                                             \
    F(4, I64, added_at)                                                                                                \
    F(5, I64, updated_at)                                                                                              \
    F(6, BYTES, claim) /* a ph_ownership, or empty */
PH_STRUCT(ph_worlds_file_row, PH_WORLDS_FILE_ROW_FIELDS);

/* worlds.dat, for ph_canonical_encode and ph_canonical_decode. */
#define PH_WORLDS_FILE_FIELDS(F) F(1, LIST(ph_worlds_file_row), rows)
PH_STRUCT(ph_worlds_file, PH_WORLDS_FILE_FIELDS);
