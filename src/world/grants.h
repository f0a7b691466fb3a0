/* Who may do what in one world, by Nodera's signed grants. */
#pragma once

#include "wire/objects.h"
#include "world/store.h"

#define PH_MAX_GRANTS 1024
#define PH_GRANT_MAX_BYTES 320

typedef struct {
    ph_node_id subject;
    uint8_t key[PH_KEY_BYTES]; /* zero in a grant of version 1 */
    uint8_t role;
    int64_t version;
    bool by_owner;
    bool passes_on; /* it makes its subject the owner */
    size_t len;
    uint8_t bytes[PH_GRANT_MAX_BYTES];
} ph_grant_entry;

/* The grants that passed the world on, in their order, and then the last other grant for each subject. Set the first
 * three members; the rest starts as zero. */
typedef struct {
    ph_hash world;
    ph_node_id owner; /* the first */
    uint8_t owner_key[PH_KEY_BYTES];
    ph_grant_entry *entries;
    size_t count;
    bool is_room; /* only a room's world can be passed on */
} ph_grants;

/* For a room. */
ph_grants ph_grants_of(const ph_world *world);
void ph_grants_free(ph_grants *grants);

/* Takes a grant by Nodera's rules, except that an operator can neither overrule the owner nor put a subject beyond
 * the owner's reach with a huge version. Returns the new entry, valid until the next call, or NULL if it is refused. */
const ph_grant_entry *ph_grants_apply(ph_grants *grants, ph_bytes bytes);
/* A PH_GRANT_* role. */
uint8_t ph_grants_role(const ph_grants *grants, const ph_node_id *id, const uint8_t key[PH_KEY_BYTES]);

/* In rooms a grant is for a key, whichever process has it, and only the owner's count. OPERATOR may host and MEMBER
 * may not. Those with no grant have that of ph_everyone, and with none there either they may host. */
extern const uint8_t ph_everyone[PH_KEY_BYTES];
uint8_t ph_grants_room_role(const ph_grants *grants, const uint8_t key[PH_KEY_BYTES]);
/* The key of whoever owns the world now. */
const uint8_t *ph_grants_owner(const ph_grants *grants);
/* With PH_GRANT_OWNER, passes the world on; what the old owner granted stands. Else signs a grant that replaces the
 * key's last one, and applies it. NULL if the key is the owner's or the table full. */
const ph_grant_entry *ph_grants_issue(ph_grants *grants, const ph_keypair *owner, const uint8_t key[PH_KEY_BYTES],
                                      uint8_t role, uint64_t now_ms);

/* These block; see world/store.h. */
int ph_grants_load(ph_store *store, ph_grants *grants, ph_error *error);
/* Keeps the entry, unless the store has a later one for its subject. */
int ph_grants_save(ph_store *store, const ph_grants *grants, const ph_grant_entry *entry, ph_error *error);
