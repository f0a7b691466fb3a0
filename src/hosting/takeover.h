/* Who hosts a room's world: whom to follow, when the host is gone, and who comes next. No I/O.
 * docs/protocol/worlds.md gives the rules. */
#pragma once

#include "hosting/status.h"

/* Each election adds one to the term. A member that is further ahead than this is broken, and is not believed. */
#define PH_TAKEOVER_MAX_TERM_GAP 1000000
#define PH_TAKEOVER_MAX_VOTERS 32

typedef enum {
    PH_HOST_NONE,     /* none was ever heard, or it was given up */
    PH_HOST_KNOWN,    /* another member is host, or starting, as far as we know */
    PH_HOST_RESIGNED, /* it said so itself, so nobody needs to confirm that it is gone */
} ph_host_state;

/* All zero, but for `id`, to begin with. */
typedef struct {
    ph_node_id id;
    ph_host_state host_state;
    ph_node_id host, heir;
    ph_hearing hearing;
    ph_tip newest; /* among the members in reach, us included: what a new host starts from */
    uint64_t highest_term;

    uint64_t host_heard_ms;
    enum { PH_NEVER_ONLINE, PH_ONLINE, PH_OFFLINE } network;
    uint64_t back_online_ms;
    bool is_standing; /* for election, since: */
    uint64_t standing_since_ms;
    /* The users present when the host was last heard, us included and the host left out. */
    ph_node_id voters[PH_TAKEOVER_MAX_VOTERS];
    size_t voter_count;
} ph_takeover;

typedef enum {
    PH_TAKEOVER_NO_CHANGE,
    PH_TAKEOVER_ELECTED,   /* for `highest_term` */
    PH_TAKEOVER_OUTRANKED, /* our claim has lost to that of `host` */
} ph_takeover_verdict;

/* `own` is what we last told the others, with our offer and tip as they are now. */
ph_takeover_verdict ph_takeover_update(ph_takeover *takeover, const ph_room_view *room, const ph_status *own,
                                       uint64_t now_ms);
/* A member said goodbye, as opposed to losing its link. */
void ph_takeover_goodbye(ph_takeover *takeover, const ph_node_id *id);
/* We have given up our claim. */
void ph_takeover_resign(ph_takeover *takeover, const ph_node_id *heir);

/* The host, while we have a link to it; else NULL. */
const ph_member_view *ph_takeover_host(const ph_takeover *takeover, const ph_room_view *room);
/* Whether the member could take over now. */
bool ph_takeover_is_candidate(const ph_takeover *takeover, const ph_member_view *member);
/* The other member who would win an election now, or NULL. */
const ph_member_view *ph_takeover_best_candidate(const ph_takeover *takeover, const ph_room_view *room);
