/* The public worlds that a Nodera node knows: Nodera's registry, what is held of each, and what the services are told.
 */
#pragma once

#include "nodera/node.h"
#include "wire/objects.h"
#include "world/archives.h"
#include "world/grants.h"

#define PH_MAX_PUBLIC_WORLDS PH_MAX_ANNOUNCED_WORLDS
#define PH_MAX_KNOWN_HOLDERS 32

/* Keep its id across turns of the loop, and not a pointer to it. */
typedef struct {
    /* Stored. */
    ph_hash id;
    char name[256]; /* empty while none is known */
    bool has_row, hosted, unlisted;
    bool locked;  /* it has been published under a password */
    bool adopted; /* by replication, and not at the user's request */
    uint64_t added_at, updated_at, retention_deadline;
    ph_buf claim;      /* its pinned owner's */
    ph_buf decrees[2]; /* by ph_deletion_kind; the later one alone is kept */
    ph_buf seal;       /* the hash of the newest manifest that the owner has sealed, and the signature */
    ph_grants grants;

    /* What is in the store, the newest first, and the bitmap of each after its length in 4 bytes. */
    ph_archive_row *archives;
    size_t archive_count;
    ph_buf bitmaps;

    /* Leases, on the loop's clock. */
    char game[PH_SERVICE_ADDR_TEXT_BYTES];
    uint64_t game_until, players_until, connected_until;
    int64_t players;
    bool is_lan;

    /* From the last sweep. */
    ph_node_id holders[PH_MAX_KNOWN_HOLDERS];
    size_t holder_count;
    char game_elsewhere[PH_SERVICE_ADDR_TEXT_BYTES];
} ph_public_world;

/* Blocks. Also takes in, once, what a Nodera worker has left. */
int ph_registry_open(ph_nodera_node *nodera, ph_error *error);
void ph_registry_close(ph_nodera_node *nodera);

ph_public_world *ph_public_world_find(const ph_nodera_node *nodera, const ph_hash *id);
/* Finds or adds it, without a row. NULL past PH_MAX_PUBLIC_WORLDS. */
ph_public_world *ph_public_world_get(ph_nodera_node *nodera, const ph_hash *id);
/* Gives it a row, and a name unless that is empty. Refuses a deleted world. */
int ph_public_world_enter(ph_nodera_node *nodera, const ph_hash *id, ph_bytes name, ph_public_world **entered,
                          ph_error *error);
/* Stores it, and tells the services. */
void ph_public_world_changed(ph_nodera_node *nodera, ph_public_world *public_world);
/* Removes its row, and with `content` its versions. */
void ph_public_world_leave(ph_nodera_node *nodera, ph_public_world *public_world, bool content);
void ph_registry_post_soon(ph_nodera_node *nodera);

/* What the store holds of a world: read on a worker, and then taken on the loop. */
typedef struct {
    ph_archive_row *archives;
    size_t count;
    ph_buf bitmaps;
} ph_holdings;

int ph_holdings_read(ph_store *store, const ph_hash *world, ph_holdings *stock, ph_error *error);
void ph_holdings_free(ph_holdings *stock);
/* Swaps it with the public world's. */
void ph_public_world_set_holdings(ph_nodera_node *nodera, const ph_hash *id, ph_holdings *stock);

/* The newest of a lane, with `whole` only of those that are; or NULL. */
const ph_archive_row *ph_public_world_newest(const ph_public_world *public_world, const char *lane, bool whole);
ph_bytes ph_public_world_bitmap(const ph_public_world *public_world, const ph_archive_row *archive);
size_t ph_bitmap_count(ph_bytes bitmap);
/* Where its game is open here, or NULL. */
const char *ph_public_world_game(const ph_nodera_node *nodera, const ph_public_world *public_world);

static inline bool ph_public_world_is_deleted(const ph_public_world *public_world) {
    return public_world && public_world->decrees[PH_TOMBSTONE].len;
}
