/* Who hosts a room's world. It does no I/O: the caller says what it sees, and then sends `self` to the others whenever
 * that has changed. docs/protocol/worlds.md gives the rules. */
#pragma once

#include "base/keys.h"

/* A host whose connection to the server closed may only have lost the server, so its links must be silent too. */
#define PH_TAKEOVER_QUIET_MS 2000
/* Long enough for a router's restart or a change of Wi-Fi, so that a hiccup does not fork the world. */
#define PH_TAKEOVER_LOST_MS 20000
/* Each takeover adds one to the epoch. A member that is further ahead than this is broken, and is not believed. */
#define PH_TAKEOVER_MAX_EPOCH_GAP 1000000
#define PH_TAKEOVER_MAX_MEMBERS 32

typedef enum {
    PH_SEAT_GUEST,
    PH_SEAT_STARTING, /* elected: fetching, restoring or starting the game */
    PH_SEAT_HOST,     /* until its last version is handed over */
} ph_seat;

/* How a guest hears its host. */
typedef enum { PH_HEARING_LOST, PH_HEARING_QUIET, PH_HEARING_WELL } ph_hearing;

typedef enum {
    PH_OFFER_NONE,
    PH_OFFER_STANDBY, /* gave --run */
    PH_OFFER_EAGER,   /* ran `host`: goes first among equals, and needs no version to start from */
} ph_readiness;

/* A version, and its place in history. A number of 0 is no version. */
typedef struct {
    uint8_t id[PH_HASH_BYTES];
    uint64_t epoch, number;
} ph_tip;

/* Later epochs are newer, then higher numbers. No clock has a say. */
int ph_tip_compare(const ph_tip *a, const ph_tip *b);

/* What each member tells the others. */
typedef struct {
    ph_seat seat;
    uint64_t epoch; /* of its own hosting; for a guest, the highest that it knows of */
    ph_readiness offer;
    ph_hearing hearing;
    ph_tip tip; /* the newest version that it holds whole, on the line that it follows */
} ph_stance;

typedef enum { PH_SEEN_UNKNOWN, PH_SEEN_HERE, PH_SEEN_CLOSED, PH_SEEN_SILENT } ph_seen_by_server;

typedef struct {
    ph_node_id id;
    bool has_stance; /* false until its first one arrives */
    bool may_host;   /* by the owner's grants */
    ph_stance stance;
    uint64_t silent_ms;
    ph_seen_by_server seen;
} ph_takeover_peer;

/* The room at this moment. */
typedef struct {
    const ph_takeover_peer *peers; /* those with a link */
    size_t peer_count;
    bool server_reachable;
    size_t listed; /* how many others the server lists */
} ph_takeover_view;

typedef struct {
    ph_node_id id;
    ph_stance self; /* the caller sets `offer` and `tip`, and `epoch` at the start */
    bool has_host;  /* another member is host, or starting, as far as we know */
    ph_node_id host;
    ph_tip newest; /* among the members in reach, us included: what a new host starts from */

    uint64_t highest_epoch;
    uint64_t host_heard_ms;
    uint64_t server_since_ms, unsure_since_ms;
    bool had_server, ever_had_server, unsure, handed_over;
    /* The members when the host was last heard, us included and the host left out. */
    ph_node_id voters[PH_TAKEOVER_MAX_MEMBERS];
    size_t voter_count;
} ph_takeover;

/* `epoch` is the highest that this member knew of when it last ran. */
ph_takeover ph_takeover_start(const ph_node_id *id, uint64_t epoch);

/* Call it after every change, and every few hundred milliseconds while ph_takeover_is_settled is false. Afterwards
 * self.seat may have become STARTING, which means elected, or have fallen back to GUEST, which means outranked. */
void ph_takeover_update(ph_takeover *takeover, const ph_takeover_view *view, uint64_t now_ms);
/* Somebody hosts, and is heard. */
bool ph_takeover_is_settled(const ph_takeover *takeover);

/* A member said goodbye, as opposed to losing its link. */
void ph_takeover_goodbye(ph_takeover *takeover, const ph_node_id *id);
/* Our game is up. */
void ph_takeover_serving(ph_takeover *takeover);
/* For a host about to make a version whose parent is `base`. If play from elsewhere has turned up that would count as
 * newer, it returns true: the version must then be made even if nothing changed, with self.epoch, which may have grown,
 * so that the line that people are playing stays the newest. */
bool ph_takeover_outgrow(ph_takeover *takeover, const ph_tip *base);
/* We stop hosting, or could not start, and withdraw our offer so that the next in line tries. */
void ph_takeover_resign(ph_takeover *takeover);
