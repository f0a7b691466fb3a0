#include "nodera/ownership.h"

/* Clocks differ by some minutes. A record from further ahead would block every later one. */
enum { MAX_AHEAD_MS = 300000 };

static bool is_owner(const ph_public_world *world, const uint8_t key[PH_KEY_BYTES]) {
    return memcmp(world->grants.owner_key, key, PH_KEY_BYTES) == 0;
}

void ph_ownership_forget(ph_public_world *world) {
    world->has_author = false;
    world->claim.len = world->deletions[PH_TOMBSTONE].len = world->deletions[PH_REVIVAL].len = world->seal.len = 0;
    ph_grants_free(&world->grants);
}

static void set_owner(ph_public_world *world, const ph_node_id *id, const uint8_t key[PH_KEY_BYTES]) {
    if (ph_ownership_is_known(world) && is_owner(world, key))
        return;
    ph_ownership_forget(world);
    world->grants = (ph_grants){.world = world->id, .owner = *id};
    memcpy(world->grants.owner_key, key, PH_KEY_BYTES);
}

bool ph_ownership_take_claim(ph_public_world *world, ph_bytes bytes) {
    ph_ownership claim;
    if (world->claim.len || !ph_ownership_open(&claim, bytes) || memcmp(claim.world, &world->id, PH_HASH_BYTES) != 0 ||
        (world->has_author && !is_owner(world, claim.owner_key)))
        return false;
    set_owner(world, &claim.owner, claim.owner_key);
    ph_buf_put(&world->claim, bytes.data, bytes.len);
    return true;
}

void ph_ownership_replace(ph_public_world *world, ph_bytes claim) {
    ph_ownership_forget(world);
    ph_ownership_take_claim(world, claim);
}

bool ph_ownership_take_author(ph_public_world *world, const ph_node_id *author, const uint8_t key[PH_KEY_BYTES]) {
    if (world->has_author)
        return false;
    set_owner(world, author, key);
    world->has_author = true;
    return true;
}

int64_t ph_ownership_last_issued_at(const ph_public_world *world) {
    ph_deletion_record record;
    for (ph_deletion_kind kind = PH_TOMBSTONE; kind <= PH_REVIVAL; kind++)
        if (ph_deletion_record_open(&record, kind, ph_buf_bytes(&world->deletions[kind])))
            return record.issued_at;
    return INT64_MIN;
}

/* A stock worker sends its claim only when it mints it and when it starts, so a record's own may be the first that we
 * see. That is taken from the author alone. */
static bool is_by_owner(const ph_public_world *world, const ph_ownership *signer) {
    ph_ownership pinned;
    return is_owner(world, signer->owner_key) &&
           (world->has_author ||
            (ph_public_world_claim(world, &pinned) && memcmp(pinned.world_key, signer->world_key, PH_KEY_BYTES) == 0));
}

bool ph_ownership_take_deletion(ph_public_world *world, ph_deletion_kind kind, const ph_deletion_record *record,
                                uint64_t unix_ms) {
    if (!is_by_owner(world, &record->ownership) || record->issued_at > (int64_t)unix_ms + MAX_AHEAD_MS ||
        record->issued_at <= ph_ownership_last_issued_at(world) ||
        (kind == PH_TOMBSTONE && ph_public_world_is_deleted(world)))
        return false;
    ph_ownership_take_claim(world, record->ownership.raw);
    world->deletions[PH_TOMBSTONE].len = world->deletions[PH_REVIVAL].len = 0;
    ph_buf_put(&world->deletions[kind], record->raw.data, record->raw.len);
    return true;
}

bool ph_tombstone_has_expired(ph_bytes tombstone, uint64_t unix_ms) {
    ph_deletion_record record;
    return !ph_deletion_record_open(&record, PH_TOMBSTONE, tombstone) ||
           record.issued_at < (int64_t)unix_ms - PH_TOMBSTONE_LIFE_MS;
}

static void put_sealed_text(ph_buf *out, const ph_hash *world, const uint8_t manifest_hash[PH_HASH_BYTES]) {
    ph_buf_printf(out, "porthole seal 1");
    ph_buf_put(out, world, sizeof *world);
    ph_buf_put(out, manifest_hash, PH_HASH_BYTES);
}

void ph_seal_sign(uint8_t seal[PH_SEAL_BYTES], const ph_hash *world, ph_bytes manifest, const ph_keypair *world_key) {
    ph_buf text = {0};
    ph_sha256(seal, manifest.data, manifest.len);
    put_sealed_text(&text, world, seal);
    ph_sign(seal + PH_HASH_BYTES, ph_buf_bytes(&text), world_key);
    ph_buf_free(&text);
}

bool ph_seal_holds(const uint8_t seal[PH_SEAL_BYTES], const ph_public_world *world, ph_bytes manifest) {
    ph_hash hash = ph_hash_of(manifest);
    ph_ownership claim;
    ph_buf text = {0};
    put_sealed_text(&text, &world->id, seal);
    bool holds = memcmp(seal, &hash, sizeof hash) == 0 && ph_public_world_claim(world, &claim) &&
                 ph_verify(seal + PH_HASH_BYTES, ph_buf_bytes(&text), claim.world_key);
    ph_buf_free(&text);
    return holds;
}
