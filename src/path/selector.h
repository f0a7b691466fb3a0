/* Chooses the route on which to send to one member, by pinging routes. No I/O. Each side chooses for its own
 * direction, so a route works when a full-size ping gets there and any answer comes back. */
#pragma once

#include "base/addr.h"
#include "path/kind.h"

#define PH_MAX_ROUTES 24

typedef struct {
    void *socket;   /* the caller's; NULL for a relay */
    uint32_t relay; /* the member who relays; 0 for the server, and for a route with a socket */
    ph_addr remote;
    ph_path_kind kind;
    bool listed;   /* the member names it, so it is tried for as long as that lasts */
    bool answered; /* a small ping got through, so a full-size one is worth sending */
    unsigned misses;
    double rtt_ms;
    uint64_t ping_ms, waiting_since_ms, heard_ms, proven_ms;
} ph_route;

typedef struct {
    ph_route routes[PH_MAX_ROUTES]; /* the server's relay is first */
    size_t count, active;
    bool working; /* otherwise `active` is the relay, for want of anything better */
    bool ever_worked;
    bool relaxed; /* the caller's: nobody is waiting on this path, so it pings less and is slow to give a route up */
    uint8_t switches; /* grows whenever what QUIC has learnt of the path is void */
    size_t check_bytes, largest_sent_bytes;
    uint64_t sent_ms, checked_ms, failed_ms, spares_due_ms;
} ph_selector;

void ph_selector_init(ph_selector *selector, uint64_t now_ms);

/* Finds the route, or adds it and starts trying it. NULL if the table is full. The pointer holds until the next poll.
 */
ph_route *ph_selector_route(ph_selector *selector, void *socket, const ph_addr *remote, ph_path_kind kind,
                            uint64_t now_ms);
/* The same for the route through another member. */
ph_route *ph_selector_member_route(ph_selector *selector, uint32_t relay, uint64_t now_ms);
void ph_selector_on_ping(ph_selector *selector, ph_route *route, uint64_t now_ms);
void ph_selector_on_answer(ph_selector *selector, ph_route *route, size_t ping_bytes, double rtt_ms, uint64_t now_ms);
/* Data went out on the active route. True if that brought the deadline forward. */
bool ph_selector_on_sent(ph_selector *selector, size_t packet_bytes, uint64_t now_ms);
/* The network changed: every route is worth trying again. */
void ph_selector_retry(ph_selector *selector, uint64_t now_ms);
/* The relay now goes another way, though it is the same route. */
void ph_selector_relay_changed(ph_selector *selector, uint64_t now_ms);

/* A route to ping now and the size to pad to, or NULL. Call it until NULL. */
const ph_route *ph_selector_poll(ph_selector *selector, uint64_t now_ms, size_t *ping_bytes);
uint64_t ph_selector_deadline(const ph_selector *selector);

static inline const ph_route *ph_selector_active(const ph_selector *selector) {
    return &selector->routes[selector->active];
}

/* The active route has missed a ping, or none works. */
bool ph_selector_in_doubt(const ph_selector *selector);
bool ph_selector_uses(const ph_selector *selector, const void *socket);
