/* The game's traffic in one room: who hosts, which ports, and the tunnels to and from them. */
#pragma once

#include "room/room.h"
#include "tunnel/guest_ports.h"

typedef struct ph_play ph_play;

/* Everything is copied, but `events` must outlive it. */
typedef struct {
    const ph_events *events; /* gets `listening` and notices */
    ph_code code;
    const ph_addr *listen; /* --listen, one for each of the host's ports, as ph_listen_parse gives them */
    size_t listen_count;
    /* Believe whoever proves to have founded the code. Otherwise only ph_play_trust says who hosts. */
    bool trust_founder;
    bool follows_minecraft; /* the first share leads to whichever world is open to LAN */
    bool no_local_ports;    /* for a member that only keeps the world */
    /* A local port could not be opened. From the loop. */
    void (*failed)(void *context, const ph_error *error);

    void *context;
} ph_play_config;

/* Observes the room. */
ph_play *ph_play_new(uv_loop_t *loop, ph_room *room, const ph_play_config *config);
/* Just before the room is closed. NULL is fine. */
void ph_play_close(ph_play *play);

/* Starts hosting, or changes what is shared: closes the local ports, tells every member, now and later, and carries
 * their traffic to the shares.  Tells the player while nothing listens at a share. */
void ph_play_host(ph_play *play, const ph_shares *shares, const uint8_t founder_seed[PH_FOUNDER_SEED_BYTES]);
void ph_play_stop_hosting(ph_play *play);

/* The local ports lead to this member as soon as, and as long as, it says that it hosts; NULL for nobody. Connections
 * to a former host are reset. New ones wait some seconds for a host. Open ports keep their numbers. */
void ph_play_trust(ph_play *play, const ph_node_id *host);
/* Opens the local ports before any host has named them, or again after hosting. */
int ph_play_listen(ph_play *play, const ph_shares *shares, ph_error *error);
/* Closes the local ports so that a game can have them, until ph_play_listen or ph_play_trust. *shares gets what to
 * pass to ph_play_host: each port under its old number, leading to the local port that stood for it. */
void ph_play_vacate(ph_play *play, ph_shares *shares);

/* {"hosting": bool, "host": node or null, "ports": as in the `listening` event} */
json_t *ph_play_describe(const ph_play *play);
