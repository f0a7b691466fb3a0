/* The public worlds that a node knows, and what it holds of each. Plain data: no I/O and no clock. */
#pragma once

#include "base/map.h"
#include "directory/exchange.h"
#include "wire/objects.h"
#include "world/archives.h"
#include "world/grants.h"

#include <jansson.h>

#define PH_MAX_PUBLIC_WORLDS 1024
#define PH_MAX_KNOWN_HOLDERS 32
#define PH_PUBLIC_NAME_BYTES 256

/* Why a world is kept, the weakest reason first. From ADOPTED on it is announced, as a row of Nodera's registry is. */
typedef enum {
    PH_WORLD_UNANNOUNCED, /* heard of, fetched once, or no longer shared */
    PH_WORLD_ADOPTING,
    PH_WORLD_ADOPTED, /* by replication, and not at the user's request */
    PH_WORLD_JOINED,
    PH_WORLD_HOSTED,
} ph_world_role;

typedef struct {
    ph_archive_row row;
    ph_buf bitmap;
    bool is_newest_whole; /* of its lane */
} ph_held_version;

/* What is in the store, of every lane, the newest first. */
typedef struct {
    ph_held_version *versions;
    size_t count;
} ph_holdings;

void ph_holdings_free(ph_holdings *holdings);

/* Keep its id across turns of the loop, and not a pointer to it. */
typedef struct {
    /* Stored. */
    ph_hash id;
    char name[PH_PUBLIC_NAME_BYTES]; /* empty while none is known */
    ph_world_role role;
    bool unlisted;
    bool locked;          /* it has been published here under a password */
    bool backups_stopped; /* since the last version, the game has sent one without that password */
    uint64_t added_at, updated_at, retention_deadline;
    uint64_t last_version; /* see ph_archives_last_version */
    char *folder;          /* that it was last published from, or NULL */
    bool has_author;       /* our copy names its owner, who is then that of `grants` */
    ph_buf claim;          /* its pinned owner's */
    ph_buf deletions[2];   /* by ph_deletion_kind; the later one alone is kept */
    ph_buf seal;           /* the hash of the newest manifest that the owner has sealed, and the signature */
    ph_grants grants;

    ph_holdings holdings;

    /* Leases, on the loop's clock. */
    char game[PH_SERVICE_ADDR_TEXT_BYTES];
    uint64_t game_until, players_until, connected_until;
    int64_t players;
    uint16_t lan_port; /* while it is a world open to LAN that the user shares, which is never stored */

    /* From the last lookup. */
    ph_node_id holders[PH_MAX_KNOWN_HOLDERS];
    size_t holder_count;
    char game_elsewhere[PH_SERVICE_ADDR_TEXT_BYTES];
} ph_public_world;

typedef struct {
    ph_map worlds;
} ph_registry;

ph_registry ph_registry_make(void);
void ph_registry_free(ph_registry *registry);
ph_public_world *ph_registry_find(const ph_registry *registry, const ph_hash *id);
/* Finds or adds it. Past PH_MAX_PUBLIC_WORLDS it takes the place of one that was only heard of, or gives NULL. */
ph_public_world *ph_registry_get(ph_registry *registry, const ph_hash *id);
/* As ph_map_next. */
ph_public_world *ph_registry_next(const ph_registry *registry, size_t *cursor);
/* Raises its role to at least `role`, and names it unless `name` is empty. Refuses a deleted world. */
int ph_registry_enter(ph_registry *registry, const ph_hash *id, ph_world_role role, ph_bytes name, uint64_t unix_ms,
                      ph_public_world **entered, ph_error *error);

/* These take NULL for a world that is not known. */
static inline bool ph_public_world_is_announced(const ph_public_world *world) {
    return world && world->role >= PH_WORLD_ADOPTED;
}

static inline bool ph_public_world_is_kept(const ph_public_world *world) {
    return ph_public_world_is_announced(world) || (world && world->holdings.count);
}

static inline bool ph_public_world_is_deleted(const ph_public_world *world) {
    return world && world->deletions[PH_TOMBSTONE].len;
}

/* The newest of a lane, with `whole` only of those that are; or NULL. */
const ph_held_version *ph_public_world_newest(const ph_public_world *world, const char *lane, bool whole);
/* Its pinned claim, which points into the world. */
bool ph_public_world_claim(const ph_public_world *world, ph_ownership *claim);
bool ph_public_world_is_owned_by(const ph_public_world *world, const uint8_t key[PH_KEY_BYTES]);

/* False for one that was only heard of. */
bool ph_public_world_is_worth_storing(const ph_public_world *world);
/* Where its game is open here, or NULL. */
const char *ph_public_world_game(const ph_public_world *world, uint64_t now_ms);
/* The id under which `owner` publishes a room's world. It reveals neither. */
ph_hash ph_public_world_id_for(const ph_hash *room_world, const uint8_t owner[PH_KEY_BYTES]);

/* The kept worlds, by name: [{world, name, owned, kept, version, bytes, password, conditions: [{reason, message}]}],
 * and where there is one `folder` and `newer_version`. `kept` is "published", "joined", "adopted" or "fetched";
 * `version` is 0 if none is whole. */
json_t *ph_registry_describe(const ph_registry *registry, const uint8_t own_key[PH_KEY_BYTES]);

size_t ph_bitmap_count(ph_bytes bitmap);

extern const ph_error ph_error_world_deleted;
#define PH_BACKUPS_STOPPED_TEXT                                                                                        \
    "%s is no longer being backed up: it has a password, and the game has sent it without one. Set the password "      \
    "again in the game's sharing screen."
