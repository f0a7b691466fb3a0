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
    ph_grants grants = {.world = world->id, .owner = subject_of(world->owner)};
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
        if (ph_node_id_equal(&grants->entries[i].subject, subject))
            return &grants->entries[i];
    return NULL;
}

uint8_t ph_grants_role(const ph_grants *grants, const ph_node_id *id, const uint8_t key[PH_KEY_BYTES]) {
    if (ph_node_id_equal(id, &grants->owner) && same_key(key, grants->owner_key))
        return PH_GRANT_OWNER;
    const ph_grant_entry *entry = find(grants, id);
    return entry && same_key(entry->key, key) ? entry->role : PH_GRANT_MEMBER;
}

static bool is_by_owner(const ph_grants *grants, const ph_grant *grant) {
    return ph_node_id_equal(&grant->granter, &grants->owner) && same_key(grant->granter_key, grants->owner_key);
}

static bool is_acceptable(const ph_grants *grants, const ph_grant *grant, const ph_grant_entry *old) {
    bool privileged = grant->role >= PH_GRANT_OPERATOR;
    if (memcmp(grant->world, grants->world.bytes, PH_HASH_BYTES) != 0 ||
        ph_node_id_equal(&grant->subject, &grants->owner) || (privileged && !grant->subject_key) ||
        (old ? grant->grant_version <= old->version : grants->count >= PH_MAX_GRANTS))
        return false;
    if (is_by_owner(grants, grant))
        return true;
    return !privileged && ph_grants_role(grants, &grant->granter, grant->granter_key) >= PH_GRANT_OPERATOR &&
           !(old && old->by_owner) && grant->grant_version - (old ? old->version : 0) <= MAX_OPERATOR_STEP;
}

const ph_grant_entry *ph_grants_apply(ph_grants *grants, ph_bytes bytes) {
    ph_grant grant;
    ph_reader reader = ph_reader_of(bytes.data, bytes.len);
    if (bytes.len > PH_GRANT_MAX_BYTES || !ph_grant_read(&grant, &reader))
        return NULL;
    ph_grant_entry *entry = find(grants, &grant.subject);
    if (!is_acceptable(grants, &grant, entry) || !ph_grant_open(&grant, bytes)) /* repeats cost no signature check */
        return NULL;
    if (!entry) {
        grants->entries = ph_realloc(grants->entries, grants->count + 1, sizeof *grants->entries);
        entry = &grants->entries[grants->count++];
    }
    *entry = (ph_grant_entry){.subject = grant.subject,
                              .role = grant.role,
                              .version = grant.grant_version,
                              .by_owner = is_by_owner(grants, &grant),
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

uint8_t ph_grants_room_role(const ph_grants *grants, const uint8_t key[PH_KEY_BYTES]) {
    if (same_key(key, grants->owner_key))
        return PH_GRANT_OWNER;
    const ph_grant_entry *entry = owners_grant(grants, key);
    if (!entry)
        entry = owners_grant(grants, ph_everyone);
    return entry ? entry->role : PH_GRANT_OPERATOR;
}

const ph_grant_entry *ph_grants_issue(ph_grants *grants, const ph_keypair *owner, const uint8_t key[PH_KEY_BYTES],
                                      uint8_t role, uint64_t now_ms) {
    ph_grant grant = {.world = grants->world.bytes,
                      .subject = subject_of(key),
                      .subject_key = key,
                      .role = role,
                      .granter = grants->owner};
    /* From the clock, so that it also replaces a grant that the members hold and this store has lost. */
    const ph_grant_entry *old = find(grants, &grant.subject);
    grant.grant_version = PH_MAX((int64_t)now_ms, old && old->version < INT64_MAX ? old->version + 1 : 1);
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
    ph_bytes key = {entry->subject.bytes, PH_NODE_ID_BYTES};
    ph_buf stored = {0};
    ph_grant old;
    bool superseded = ph_record_get(store, &grants->world, RECORD_KIND, key, &stored, NULL) == 0 &&
                      ph_grant_open(&old, ph_buf_bytes(&stored)) && old.grant_version >= entry->version;
    ph_buf_free(&stored);
    return superseded
               ? 0
               : ph_record_put(store, &grants->world, RECORD_KIND, key, (ph_bytes){entry->bytes, entry->len}, error);
}
