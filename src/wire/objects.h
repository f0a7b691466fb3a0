/* Nodera's signed objects. Times are Unix ms.
 *
 * Each `_sign` appends the object to *out and returns a view of it; the signers' public keys are filled in.
 * Each `_open` decodes and checks every signature; the result points into `bytes`. They are stricter than Nodera:
 * no trailing bytes, world ids of 32 bytes and keys of 44. An object that opens proves only that its own keys signed
 * it: whether those keys own the world is for the caller to know. */
#pragma once

#include "wire/message.h"
#include "wire/signing.h"

#define PH_WORLD_IDENTITY_FIELDS(F)                                                                                    \
    F(1, HASH, world)                                                                                                  \
    F(2, ID, author)                                                                                                   \
    F(3, KEY, author_key)                                                                                              \
    F(4, I64, created_at)                                                                                              \
    F(5, BOOL, shared)                                                                                                 \
    F(6, BOOL, listed)                                                                                                 \
    F(7, BOOL, encrypted)                                                                                              \
    F(8, BYTES, manifest_ref)                                                                                          \
    F(9, SIGNATURE, signature)
PH_STRUCT(ph_world_identity, PH_WORLD_IDENTITY_FIELDS);

void ph_world_id_derive(uint8_t out[PH_HASH_BYTES], ph_bytes genesis_root, const uint8_t author_key[PH_KEY_BYTES],
                        int64_t created_at);
ph_bytes ph_world_identity_sign(ph_buf *out, ph_world_identity identity, const ph_keypair *author);
bool ph_world_identity_open(ph_world_identity *identity, ph_bytes bytes);

#define PH_OWNERSHIP_FIELDS(F)                                                                                         \
    F(1, HASH, world)                                                                                                  \
    F(2, KEY, world_key)                                                                                               \
    F(3, ID, owner)                                                                                                    \
    F(4, KEY, owner_key)                                                                                               \
    F(5, I64, created_at)                                                                                              \
    F(6, SIGNATURE, world_signature)                                                                                   \
    F(7, SIGNATURE, owner_signature)
PH_STRUCT(ph_ownership, PH_OWNERSHIP_FIELDS);

ph_bytes ph_ownership_sign(ph_buf *out, ph_ownership claim, const ph_keypair *world, const ph_keypair *owner);
bool ph_ownership_open(ph_ownership *claim, ph_bytes bytes);

#define PH_ADMIN_PROOF_FIELDS(F)                                                                                       \
    F(1, HASH, world)                                                                                                  \
    F(2, BYTES, challenge, .min = 1)                                                                                   \
    F(3, ID, claimant)                                                                                                 \
    F(4, I64, issued_at)                                                                                               \
    F(5, SIGNATURE, signature)
PH_STRUCT(ph_admin_proof, PH_ADMIN_PROOF_FIELDS);

ph_bytes ph_admin_proof_sign(ph_buf *out, ph_admin_proof proof, const ph_keypair *world);

enum { PH_GRANT_BANNED, PH_GRANT_MEMBER, PH_GRANT_OPERATOR, PH_GRANT_OWNER };

#define PH_GRANT_FIELDS(F)                                                                                             \
    F(1, HASH, world)                                                                                                  \
    F(2, ID, subject)                                                                                                  \
    F(3, KEY, subject_key) /* NULL in a grant of version 1 */                                                          \
    F(4, U8, role, .max = PH_GRANT_OWNER)                                                                              \
    F(5, I64, grant_version, .max = INT64_MAX)                                                                         \
    F(6, ID, granter)                                                                                                  \
    F(7, KEY, granter_key)                                                                                             \
    F(8, SIGNATURE, signature)
PH_STRUCT(ph_grant, PH_GRANT_FIELDS);

ph_bytes ph_grant_sign(ph_buf *out, ph_grant grant, const ph_keypair *granter);
bool ph_grant_open(ph_grant *grant, ph_bytes bytes);
/* Decodes the next of several grants, and does not verify it. */
bool ph_grant_read(ph_grant *grant, ph_reader *reader);

#define PH_DELEGATION_FIELDS(F)                                                                                        \
    F(1, TEXT, worker, .min = 36, .max = 36) /* from ph_uuid_text */                                                   \
    F(2, KEY, worker_key)                                                                                              \
    F(3, KEY, session_key)                                                                                             \
    F(4, HASH, world)                                                                                                  \
    F(5, I64, not_after)                                                                                               \
    F(6, SIGNATURE, signature)
PH_STRUCT(ph_delegation, PH_DELEGATION_FIELDS);

#define PH_UUID_TEXT_BYTES 37
/* "00112233-4455-6677-8899-aabbccddeeff"; returns `out`. */
char *ph_uuid_text(char out[PH_UUID_TEXT_BYTES], const ph_node_id *id);
ph_bytes ph_delegation_sign(ph_buf *out, ph_delegation delegation, const ph_keypair *worker);

typedef enum { PH_TOMBSTONE, PH_REVIVAL } ph_deletion_kind;

/* A tombstone is forgotten this long after it was issued. */
#define PH_TOMBSTONE_LIFE_MS (120 * 86400000ll)
/* In UTF-16 code units. */
#define PH_DELETION_RECORD_REASON_UNITS 200

/* An owner deletes a world, or takes that back: a tombstone or a revival, which differ only in their tag. */
#define PH_DELETION_RECORD_FIELDS(F)                                                                                   \
    F(1, HASH, world)                                                                                                  \
    F(2, SEALED(ph_ownership), ownership)                                                                              \
    F(3, I64, issued_at)                                                                                               \
    F(4, TEXT, reason, .max = 1024)                                                                                    \
    F(5, SIGNATURE, world_signature)                                                                                   \
    F(6, SIGNATURE, owner_signature)
PH_STRUCT(ph_deletion_record, PH_DELETION_RECORD_FIELDS);

/* `record.ownership` is an opened claim. A longer reason is cut to PH_DELETION_RECORD_REASON_UNITS. */
ph_bytes ph_deletion_record_sign(ph_buf *out, ph_deletion_kind which, ph_deletion_record record,
                                 const ph_keypair *world, const ph_keypair *owner);
/* Also checks the claim inside, and that it is for the same world. */
bool ph_deletion_record_open(ph_deletion_record *record, ph_deletion_kind which, ph_bytes bytes);

/* How a grant, a claim or a deletion record travels. */
#define PH_GOSSIP_FIELDS(F)                                                                                            \
    F(1, BYTES, world)                                                                                                 \
    F(2, BYTES, object)
PH_STRUCT(ph_gossip, PH_GOSSIP_FIELDS);

/* From a decoded message of one of those four kinds, or from the canonical `payload` of one. */
bool ph_gossip_open(ph_gossip *gossip, const ph_message *message);
bool ph_gossip_decode(ph_gossip *gossip, uint16_t kind, ph_bytes payload);
/* Appends a whole frame. */
void ph_put_gossip(ph_buf *out, const ph_kind *kind, const uint8_t world[PH_HASH_BYTES], ph_bytes object);
