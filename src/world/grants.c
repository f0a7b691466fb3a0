#include "world/grants.h"

#define RECORD_KIND "grant"
#define MAX_OPERATOR_STEP 1000

const uint8_t ph_everyone[PH_KEY_BYTES] = {0};

static bool same_key(const uint8_t *a, const uint8_t *b) {
    return memcmp(a, b, PH_KEY_BYTES) == 0;
}

static ph_node_id subject_of(const uint8_t key[PH_KEY_BYTES]) {
    return ph_node_id_of(key, 0);
}

ph_grants ph_grants_of(const ph_world *world) {
    ph_grants grants = {.world = world->id, .owner = subject_of(world->owner), .is_room = true};
    memcpy(grants.owner_key, world->owner, PH_KEY_BYTES);
    return grants;
}

void ph_grants_free(ph_grants *grants) {
    free(grants->entries);
    grants->entries = NULL;
    grants->count = 0;
}

static ph_grant_entry *find(const ph_grants *grants, const ph_node_id *subject) {
    for (size_t i = 0; i < grants->count; i++)
        if (!grants->entries[i].passes_on && ph_node_id_equal(&grants->entries[i].subject, subject))
            return &grants->entries[i];
    return NULL;
}

uint8_t ph_grants_role(const ph_grants *grants, const ph_node_id *id, const uint8_t key[PH_KEY_BYTES]) {
    if (ph_node_id_equal(id, &grants->owner) && same_key(key, grants->owner_key))
        return PH_GRANT_OWNER;
    const ph_grant_entry *entry = find(grants, id);
    return entry && same_key(entry->key, key) ? entry->role : PH_GRANT_MEMBER;
}

static size_t count_transfers(const ph_grants *grants) {
    size_t count = 0;
    while (count < grants->count && grants->entries[count].passes_on)
        count++;
    return count;
}

/* Each transfer's version divides the grants of the owner before it from those of the owner after. */
static const uint8_t *owner_at(const ph_grants *grants, int64_t version) {
    const uint8_t *owner = grants->owner_key;
    for (size_t i = 0; i < grants->count && grants->entries[i].passes_on && grants->entries[i].version < version; i++)
        owner = grants->entries[i].key;
    return owner;
}

const uint8_t *ph_grants_owner(const ph_grants *grants) {
    size_t transfers = count_transfers(grants);
    return transfers ? grants->entries[transfers - 1].key : grants->owner_key;
}

static bool is_by_owner(const ph_grants *grants, const ph_grant *grant) {
    const uint8_t *key = owner_at(grants, grant->grant_version);
    ph_node_id id = grants->is_room ? subject_of(key) : grants->owner;
    return ph_node_id_equal(&grant->granter, &id) && same_key(grant->granter_key, key);
}

static bool is_transfer(const ph_grants *grants, const ph_grant *grant) {
    return grants->is_room && grant->role == PH_GRANT_OWNER;
}

static bool is_acceptable(const ph_grants *grants, const ph_grant *grant, const ph_grant_entry *old) {
    bool privileged = grant->role >= PH_GRANT_OPERATOR, by_owner = is_by_owner(grants, grant);
    const ph_node_id *owner = by_owner ? &grant->granter : &grants->owner;
    if (memcmp(grant->world, grants->world.bytes, PH_HASH_BYTES) != 0 || ph_node_id_equal(&grant->subject, owner) ||
        (privileged && !grant->subject_key) ||
        (old ? grant->grant_version <= old->version : grants->count >= PH_MAX_GRANTS))
        return false;
    size_t transfers = count_transfers(grants);
    if (is_transfer(grants, grant))
        return by_owner && !same_key(grant->subject_key, ph_everyone) && grant->grant_version < INT64_MAX / 2 &&
               (!transfers || grant->grant_version > grants->entries[transfers - 1].version);
    return by_owner ||
           (!transfers && !privileged &&
            ph_grants_role(grants, &grant->granter, grant->granter_key) >= PH_GRANT_OPERATOR &&
            !(old && old->by_owner) && grant->grant_version - (old ? old->version : 0) <= MAX_OPERATOR_STEP);
}

/* After the transfers so far. What the old owner dated after this one is void. */
static ph_grant_entry *insert_transfer(ph_grants *grants, int64_t version) {
    size_t at = count_transfers(grants), kept = at;
    for (size_t i = at; i < grants->count; i++)
        if (grants->entries[i].version < version)
            grants->entries[kept++] = grants->entries[i];
    grants->entries = ph_realloc(grants->entries, grants->count = kept + 1, sizeof *grants->entries);
    memmove(&grants->entries[at + 1], &grants->entries[at], (kept - at) * sizeof *grants->entries);
    return &grants->entries[at];
}

const ph_grant_entry *ph_grants_apply(ph_grants *grants, ph_bytes bytes) {
    ph_grant grant;
    ph_reader reader = ph_reader_of(bytes.data, bytes.len);
    if (bytes.len > PH_GRANT_MAX_BYTES || !ph_grant_read(&grant, &reader))
        return NULL;
    bool passes_on = is_transfer(grants, &grant), by_owner = is_by_owner(grants, &grant);
    ph_grant_entry *entry = passes_on ? NULL : find(grants, &grant.subject);
    if (!is_acceptable(grants, &grant, entry) || !ph_grant_open(&grant, bytes)) /* repeats cost no signature check */
        return NULL;
    if (passes_on) {
        entry = insert_transfer(grants, grant.grant_version);
    } else if (!entry) {
        grants->entries = ph_realloc(grants->entries, grants->count + 1, sizeof *grants->entries);
        entry = &grants->entries[grants->count++];
    }
    *entry = (ph_grant_entry){.subject = grant.subject,
                              .role = grant.role,
                              .version = grant.grant_version,
                              .by_owner = by_owner,
                              .passes_on = passes_on,
                              .len = bytes.len};
    if (grant.subject_key)
        memcpy(entry->key, grant.subject_key, PH_KEY_BYTES);
    memcpy(entry->bytes, bytes.data, bytes.len);
    return entry;
}

static const ph_grant_entry *owners_grant(const ph_grants *grants, const uint8_t key[PH_KEY_BYTES]) {
    ph_node_id subject = subject_of(key);
    const ph_grant_entry *entry = grants->count ? find(grants, &subject) : NULL;
    return entry && entry->by_owner ? entry : NULL;
}

/* The version at which the key last passed the world on, or 0. */
static int64_t owned_until(const ph_grants *grants, const uint8_t key[PH_KEY_BYTES]) {
    int64_t until = 0;
    for (size_t i = 0, transfers = count_transfers(grants); i < transfers; i++)
        if (same_key(key, i ? grants->entries[i - 1].key : grants->owner_key))
            until = grants->entries[i].version;
    return until;
}

uint8_t ph_grants_room_role(const ph_grants *grants, const uint8_t key[PH_KEY_BYTES]) {
    if (same_key(key, ph_grants_owner(grants)))
        return PH_GRANT_OWNER;
    const ph_grant_entry *entry = owners_grant(grants, key);
    int64_t until = owned_until(grants, key);
    if (until && (!entry || entry->version < until))
        return PH_GRANT_OPERATOR;
    if (!entry)
        entry = owners_grant(grants, ph_everyone);
    return entry ? entry->role : PH_GRANT_OPERATOR;
}

const ph_grant_entry *ph_grants_issue(ph_grants *grants, const ph_keypair *owner, const uint8_t key[PH_KEY_BYTES],
                                      uint8_t role, uint64_t now_ms) {
    /* From the clock, so that it also replaces a grant that the members hold and this store has lost. */
    ph_grant grant = {.world = grants->world.bytes,
                      .subject = subject_of(key),
                      .subject_key = key,
                      .role = role,
                      .grant_version = PH_MAX((int64_t)now_ms, 1),
                      .granter = subject_of(owner->public_key)};
    for (const ph_grant_entry *each = grants->entries; each && each < grants->entries + grants->count; each++)
        if (each->version < INT64_MAX &&
            (each->passes_on || role == PH_GRANT_OWNER || ph_node_id_equal(&each->subject, &grant.subject)))
            grant.grant_version = PH_MAX(grant.grant_version, each->version + 1);
    ph_buf out = {0};
    const ph_grant_entry *entry = ph_grants_apply(grants, ph_grant_sign(&out, grant, owner));
    ph_buf_free(&out);
    return entry;
}

static void apply_record(void *context, const ph_hash *world PH_UNUSED, ph_bytes key PH_UNUSED, ph_bytes value) {
    ph_grants_apply(context, value);
}

int ph_grants_load(ph_store *store, ph_grants *grants, ph_error *error) {
    return ph_record_each(store, &grants->world, RECORD_KIND, apply_record, grants, error);
}

int ph_grants_save(ph_store *store, const ph_grants *grants, const ph_grant_entry *entry, ph_error *error) {
    uint8_t version[8];
    ph_store_be(version, sizeof version, (uint64_t)entry->version);
    ph_bytes key =
        entry->passes_on ? (ph_bytes){version, sizeof version} : (ph_bytes){entry->subject.bytes, PH_NODE_ID_BYTES};
    ph_buf stored = {0};
    ph_grant old;
    bool superseded = ph_record_get(store, &grants->world, RECORD_KIND, key, &stored, NULL) == 0 &&
                      ph_grant_open(&old, ph_buf_bytes(&stored)) && old.grant_version >= entry->version &&
                      (!count_transfers(grants) || is_by_owner(grants, &old));
    ph_buf_free(&stored);
    return superseded
               ? 0
               : ph_record_put(store, &grants->world, RECORD_KIND, key, (ph_bytes){entry->bytes, entry->len}, error);
}
