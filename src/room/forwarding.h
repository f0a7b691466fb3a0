/* The game's traffic in one room: who hosts, which ports, and the tunnels to and from them. */
#pragma once

#include "room/room.h"
#include "tunnel/guest_ports.h"

typedef struct ph_forwarding ph_forwarding;

/* Everything is copied, but `events` must outlive it. */
typedef struct {
    const ph_events *events; /* gets `listening` and notices */
    ph_code code;
    const ph_addr *listen; /* --listen, one for each of the host's ports, as ph_listen_parse gives them */
    size_t listen_count;
    /* Believe whoever proves to have founded the code. Otherwise only ph_forwarding_trust says who hosts. */
    bool trust_founder;
    bool follows_minecraft;        /* the first share leads to whichever world is open to LAN */
    bool no_local_ports;           /* for a member that only keeps the world */
    char game[PH_GAME_NAME_BYTES]; /* that we name when we host, or empty */
    /* The player's game can now connect to `address`. `game` is what the host names, or empty. May be NULL. */
    void (*reachable)(void *context, const char *game, const ph_addr *address);
    /* A local port could not be opened. From the loop. */
    void (*failed)(void *context, const ph_error *error);

    void *context;
} ph_forwarding_config;

/* Observes the room. */
ph_forwarding *ph_forwarding_new(uv_loop_t *loop, ph_room *room, const ph_forwarding_config *config);
/* Just before the room is closed. NULL is fine. */
void ph_forwarding_close(ph_forwarding *play);

/* Starts hosting, or changes what is shared: closes the local ports, tells every member, now and later, and carries
 * their traffic to the shares.  Tells the player while nothing listens at a share. */
void ph_forwarding_host(ph_forwarding *play, const ph_shares *shares,
                        const uint8_t founder_seed[PH_FOUNDER_SEED_BYTES]);
void ph_forwarding_stop_hosting(ph_forwarding *play);

/* Visits each member who has had a connection to the game here, or sent it a datagram, since the last call. */
void ph_forwarding_players(ph_forwarding *forwarding, void (*visit)(void *context, const char *name), void *context);

/* The local ports lead to this member as soon as, and as long as, it says that it hosts; NULL for nobody. Connections
 * to a former host are reset. New ones wait some seconds for a host. Open ports keep their numbers. */
void ph_forwarding_trust(ph_forwarding *play, const ph_node_id *host);
/* Opens the local ports before any host has named them, or again after hosting. */
int ph_forwarding_listen(ph_forwarding *play, const ph_shares *shares, ph_error *error);
/* Closes the local ports so that a game can have them, until ph_forwarding_listen or ph_forwarding_trust. *shares gets
 * what to pass to ph_forwarding_host: each port under its old number, leading to the local port that stood for it. */
void ph_forwarding_vacate(ph_forwarding *play, ph_shares *shares);

/* {"hosting": bool, "host": node or null, "ports": as in the `listening` event} */
json_t *ph_forwarding_describe(const ph_forwarding *play);
