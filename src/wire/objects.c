#include "wire/objects.h"

#include "base/text.h"
#include "wire/peer.h"

#include <stdio.h>

#define KEYLESS_GRANT_FIELDS(F)                                                                                        \
    F(1, HASH, world)                                                                                                  \
    F(2, ID, subject)                                                                                                  \
    F(4, U8, role, .max = PH_GRANT_OWNER)                                                                              \
    F(5, I64, grant_version, .max = INT64_MAX)                                                                         \
    F(6, ID, granter)                                                                                                  \
    F(7, KEY, granter_key)                                                                                             \
    F(8, SIGNATURE, signature)

#define HEADER_BYTES 4

PH_TAGGED_SCHEMA(ph_world_identity, PH_WORLD_IDENTITY_FIELDS, 92)
PH_TAGGED_SCHEMA(ph_ownership, PH_OWNERSHIP_FIELDS, 109)
PH_TAGGED_SCHEMA(ph_admin_proof, PH_ADMIN_PROOF_FIELDS, 111)
PH_SCHEMA_AS(ph_grant_schema, ph_grant, PH_GRANT_FIELDS, 93, 2)
PH_STATIC_SCHEMA(keyless_grant_schema, ph_grant, KEYLESS_GRANT_FIELDS, 93, 1)
PH_TAGGED_SCHEMA(ph_delegation, PH_DELEGATION_FIELDS, 121)
PH_TAGGED_SCHEMA(ph_deletion_record, PH_DELETION_RECORD_FIELDS, 114)
PH_STATIC_SCHEMA(revival_schema, ph_deletion_record, PH_DELETION_RECORD_FIELDS, 120, 1)
PH_SCHEMA(ph_gossip, PH_GOSSIP_FIELDS)

static bool signed_once(ph_bytes raw, ph_bytes signature, const uint8_t *key) {
    return ph_signature_holds(signature, ph_signed_range(raw, signature), key);
}

static bool signed_by_both(ph_bytes raw, ph_bytes by_world, ph_bytes by_owner, const ph_ownership *keys) {
    return signed_once(raw, by_world, keys->world_key) &&
           ph_signature_holds(by_owner, ph_signed_range(raw, by_world), keys->owner_key);
}

void ph_world_id_derive(uint8_t out[PH_HASH_BYTES], ph_bytes genesis_root, const uint8_t author_key[PH_KEY_BYTES],
                        int64_t created_at) {
    uint8_t key[PH_SPKI_BYTES];
    ph_buf input = {0};
    ph_buf_put_sized(&input, 4, genesis_root);
    ph_buf_put_sized(&input, 4, ph_key_spki(key, author_key));
    ph_buf_put_be(&input, 8, (uint64_t)created_at);
    ph_sha256(out, input.data, input.len);
    ph_buf_free(&input);
}

ph_bytes ph_world_identity_sign(ph_buf *out, ph_world_identity identity, const ph_keypair *author) {
    identity.author_key = author->public_key;
    return ph_canonical_sign(out, ph_world_identity_schema(), &identity, author, NULL);
}

bool ph_world_identity_open(ph_world_identity *identity, ph_bytes bytes) {
    return ph_canonical_decode(ph_world_identity_schema(), identity, bytes, NULL) &&
           signed_once(bytes, identity->signature, identity->author_key);
}

ph_bytes ph_ownership_sign(ph_buf *out, ph_ownership claim, const ph_keypair *world, const ph_keypair *owner) {
    claim.world_key = world->public_key;
    claim.owner_key = owner->public_key;
    return ph_canonical_sign(out, ph_ownership_schema(), &claim, world, owner);
}

bool ph_ownership_open(ph_ownership *claim, ph_bytes bytes) {
    return ph_canonical_decode(ph_ownership_schema(), claim, bytes, NULL) &&
           signed_by_both(bytes, claim->world_signature, claim->owner_signature, claim);
}

ph_bytes ph_admin_proof_sign(ph_buf *out, ph_admin_proof proof, const ph_keypair *world) {
    return ph_canonical_sign(out, ph_admin_proof_schema(), &proof, world, NULL);
}

ph_bytes ph_grant_sign(ph_buf *out, ph_grant grant, const ph_keypair *granter) {
    grant.granter_key = granter->public_key;
    return ph_canonical_sign(out, grant.subject_key ? ph_grant_schema() : keyless_grant_schema(), &grant, granter,
                             NULL);
}

bool ph_grant_read(ph_grant *grant, ph_reader *reader) {
    bool keyless = reader->len >= HEADER_BYTES && ph_load_be(reader->data + 2, 2) == 1;
    return ph_canonical_read(keyless ? keyless_grant_schema() : ph_grant_schema(), grant, reader, NULL);
}

bool ph_grant_open(ph_grant *grant, ph_bytes bytes) {
    ph_reader reader = ph_reader_of(bytes.data, bytes.len);
    return ph_grant_read(grant, &reader) && reader.len == 0 && signed_once(bytes, grant->signature, grant->granter_key);
}

char *ph_uuid_text(char out[PH_UUID_TEXT_BYTES], const ph_node_id *id) {
    char hex[PH_NODE_ID_TEXT_BYTES];
    ph_hex(hex, id, sizeof *id);
    snprintf(out, PH_UUID_TEXT_BYTES, "%.8s-%.4s-%.4s-%.4s-%.12s", hex, hex + 8, hex + 12, hex + 16, hex + 20);
    return out;
}

/* A delegation is the one object whose header is not signed. */
ph_bytes ph_delegation_sign(ph_buf *out, ph_delegation delegation, const ph_keypair *worker) {
    delegation.worker_key = worker->public_key;
    size_t start = out->len;
    ph_canonical_encode_unsigned(out, ph_delegation_schema(), &delegation);
    uint8_t signature[PH_SIGNATURE_BYTES];
    ph_sign(signature, (ph_bytes){out->data + start + HEADER_BYTES, out->len - start - HEADER_BYTES}, worker);
    ph_buf_put_sized(out, 4, (ph_bytes){signature, sizeof signature});
    return (ph_bytes){out->data + start, out->len - start};
}

static const ph_schema *schema_of(ph_deletion_kind which) {
    return which == PH_TOMBSTONE ? ph_deletion_record_schema() : revival_schema();
}

static ph_bytes cut_to_utf16_units(ph_bytes text, size_t units) {
    for (size_t i = 0; i < text.len; i++) {
        size_t needed = text.data[i] >= 0xf0 ? 2 : (text.data[i] & 0xc0) != 0x80;
        if (needed > units)
            return (ph_bytes){text.data, i};
        units -= needed;
    }
    return text;
}

ph_bytes ph_deletion_record_sign(ph_buf *out, ph_deletion_kind which, ph_deletion_record record,
                                 const ph_keypair *world, const ph_keypair *owner) {
    record.reason = cut_to_utf16_units(record.reason, PH_DELETION_RECORD_REASON_UNITS);
    return ph_canonical_sign(out, schema_of(which), &record, world, owner);
}

bool ph_deletion_record_open(ph_deletion_record *record, ph_deletion_kind which, ph_bytes bytes) {
    const ph_ownership *claim = &record->ownership;
    return ph_canonical_decode(schema_of(which), record, bytes, NULL) &&
           memcmp(record->world, claim->world, PH_HASH_BYTES) == 0 &&
           signed_by_both(claim->raw, claim->world_signature, claim->owner_signature, claim) &&
           signed_by_both(bytes, record->world_signature, record->owner_signature, claim);
}

/* The envelope's tag is the kind that carries it. */
static ph_schema gossip_schema(uint16_t kind) {
    ph_schema schema = *ph_gossip_schema();
    schema.tag = kind;
    schema.version = 1;
    return schema;
}

bool ph_gossip_decode(ph_gossip *gossip, uint16_t kind, ph_bytes payload) {
    ph_schema schema = gossip_schema(kind);
    return ph_canonical_decode(&schema, gossip, payload, NULL);
}

bool ph_gossip_open(ph_gossip *gossip, const ph_message *message) {
    return message->kind->plane == PH_PLANE_CONSENSUS &&
           ph_gossip_decode(gossip, message->kind->number, ((const ph_consensus *)message->body)->payload);
}

void ph_put_gossip(ph_buf *out, const ph_kind *kind, const uint8_t world[PH_HASH_BYTES], ph_bytes object) {
    ph_schema schema = gossip_schema(kind->number);
    ph_buf payload = {0};
    ph_canonical_encode(&payload, &schema, &(ph_gossip){.world = {world, PH_HASH_BYTES}, .object = object});
    ph_message_encode(out, kind, &(ph_consensus){.payload = ph_buf_bytes(&payload)});
    ph_buf_free(&payload);
}
