/* The public worlds that a station knows: Nodera's registry, what is held of each, and what the services are told. */
#pragma once

#include "nodera/node.h"
#include "wire/objects.h"
#include "world/archives.h"
#include "world/grants.h"

#define PH_MAX_VOLUMES PH_MAX_ANNOUNCED_WORLDS
#define PH_MAX_KNOWN_HOLDERS 32

/* Keep its id across turns of the loop, and not a pointer to it. */
typedef struct {
    /* Stored. */
    ph_hash id;
    char name[256]; /* empty while none is known */
    bool has_row, hosted, unlisted;
    bool locked;  /* it has been published under a password */
    bool adopted; /* by replication, and not at the user's wish */
    uint64_t added_at, updated_at, retention_deadline;
    ph_buf claim;      /* its pinned owner's */
    ph_buf decrees[2]; /* by ph_fate; the later one alone is kept */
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
} ph_volume;

/* Blocks. Also takes in, once, what a Nodera worker has left. */
int ph_library_open(ph_station *station, ph_error *error);
void ph_library_close(ph_station *station);

ph_volume *ph_volume_find(const ph_station *station, const ph_hash *id);
/* Finds or adds it, without a row. NULL past PH_MAX_VOLUMES. */
ph_volume *ph_volume_get(ph_station *station, const ph_hash *id);
/* Gives it a row, and a name unless that is empty. Refuses a deleted world. */
int ph_volume_enter(ph_station *station, const ph_hash *id, ph_bytes name, ph_volume **entered, ph_error *error);
/* Stores it, and tells the services. */
void ph_volume_changed(ph_station *station, ph_volume *volume);
/* Removes its row, and with `content` its versions. */
void ph_volume_leave(ph_station *station, ph_volume *volume, bool content);
void ph_library_post_soon(ph_station *station);

/* What the store holds of a world: read on a worker, and then taken on the loop. */
typedef struct {
    ph_archive_row *archives;
    size_t count;
    ph_buf bitmaps;
} ph_stock;

int ph_stock_read(ph_store *store, const ph_hash *world, ph_stock *stock, ph_error *error);
void ph_stock_free(ph_stock *stock);
/* Swaps it with the volume's. */
void ph_volume_restock(ph_station *station, const ph_hash *id, ph_stock *stock);

/* The newest of a lane, with `whole` only of those that are; or NULL. */
const ph_archive_row *ph_volume_newest(const ph_volume *volume, const char *lane, bool whole);
ph_bytes ph_volume_bitmap(const ph_volume *volume, const ph_archive_row *archive);
size_t ph_bitmap_count(ph_bytes bitmap);
/* Where its game is open here, or NULL. */
const char *ph_volume_game(const ph_station *station, const ph_volume *volume);

static inline bool ph_volume_is_deleted(const ph_volume *volume) {
    return volume && volume->decrees[PH_TOMBSTONE].len;
}
