/* What a tracker knows of a world beyond its peers' records: who hosts it, its name, and a summary of the records. */
#pragma once

#include "server/service/peer_table.h"
#include "wire/objects.h"

/* An answer names the holders of this many manifests, the most held first, and so many holders in all. */
#define PH_LISTED_ROOTS 64
#define PH_LISTED_HOLDERS 256
#define PH_SUMMARY_SEEDERS 64

typedef struct {
    /* The first key to announce the whole world. It alone names the world, and may delete it. */
    bool has_host;
    uint8_t host_key[PH_KEY_BYTES];
    uint64_t host_seen_ms, host_signed_ms, stored_ms, created_ms;
    int64_t revived_ms;
    ph_buf name;
    uint64_t retention_deadline;
    uint64_t world_bytes; /* this and the next are not stored: the host's next announce brings them back */
    bool has_password;

    bool stale;
    uint64_t summed_ms;
    uint64_t players, stored_pieces;
    uint32_t reliability_bps, seeder_count, subnets;
    ph_buf holders;      /* a TLV for each manifest, after its length in 4 bytes */
    ph_node_id *seeders; /* up to PH_SUMMARY_SEEDERS of them, drawn at random where there are more */
} ph_listing;

void ph_listing_free(ph_listing *listing);

/* Takes the name, the deadline and the details from an accepted announce, if that is the host's. True if they changed.
 */
bool ph_listing_take_announce(ph_peer_table *peers, ph_group *world, const ph_tracker_announce *message,
                              uint64_t now_ms);
/* Pins the host of a world that is being revived. */
void ph_listing_revive(ph_peer_table *peers, ph_group *world, const ph_deletion_record *revival, uint64_t now_ms);
void ph_listing_restore(ph_peer_table *peers, ph_bytes id, ph_bytes value);

/* With the summary up to date; that of a large world may be a second old for every hundred peers. */
const ph_listing *ph_listing_summed(ph_group *world, uint64_t now_ms);
uint16_t ph_listing_health(const ph_listing *listing, const ph_service_settings *settings, uint64_t now_ms);
