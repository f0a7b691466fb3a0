/* The way to one member, whichever route that is at the moment. It carries a link's packets, beneath QUIC. */
#pragma once

#include "path/endpoint.h"
#include "wire/punch.h"

typedef struct ph_path ph_path;

/* What the answer to a ping says about the route in use. */
typedef struct {
    uint32_t round_trip_us;
    uint32_t one_way_us; /* plus the unknown offset between the two clocks */
    bool has_one_way;
    bool was_asked; /* by ph_path_gauge */
} ph_path_delay;

/* None may close the path. */
typedef struct {
    void (*packet)(void *context, uint8_t generation, ph_bytes packet);
    /* Deliver this to the member's ph_path_on_signal, reliably and in private. */
    void (*signal)(void *context, ph_bytes message);
    /* The route's kind has changed, or the member who relays it; or the path has opened. */
    void (*changed)(void *context);
    /* Either side now sends another way, or an outage is over: the window, round trip and packet size are void. */
    void (*renewed)(void *context);
    /* The member has begun a new link, or has been silent for too long. */
    void (*ended)(void *context, bool restarted);
    void (*delay)(void *context, const ph_path_delay *delay);
    /* A packet has been passed on between two other members. */
    void (*relayed)(void *context);
} ph_path_callbacks;

typedef struct {
    ph_path_kind kind;
    double rtt_ms;
    uint64_t silent_ms;
    uint64_t sent_bytes, received_bytes;
    bool works;
    uint32_t relay; /* the member who relays, as ph_short_node; or 0 */
    ph_addr remote; /* of the last route that was not relayed, if any */
} ph_path_info;

/* QUIC packets in one buffer, each after ph_path_headroom free bytes. All but the last fill `segment_bytes`. */
typedef struct {
    uint8_t *data;
    size_t len, segment_bytes;
    uint8_t generation;
    bool may_not_fit; /* a try at a larger packet size, whose loss means nothing else */
    bool ends_thin;   /* the last packet holds something that a player is waiting for */
    bool may_wait;    /* the packets, but for a thin last one, are a download's */
} ph_path_batch;

/* NULL if the endpoint has a path to this member already. */
ph_path *ph_path_new(uv_loop_t *loop, ph_endpoint *endpoint, const ph_node_id *peer, const ph_path_callbacks *callbacks,
                     void *context);
/* NULL is fine. */
void ph_path_close(ph_path *path);

/* The member's seat on the relay, or -1. */
void ph_path_set_seat(ph_path *path, int seat);
/* Signals can be delivered: start looking for better routes. */
void ph_path_explore(ph_path *path);
void ph_path_on_signal(ph_path *path, ph_bytes message);

/* Whether packets have a way there and back, or the server's relay to try. */
bool ph_path_is_open(const ph_path *path);

/* The member is admitted and can relay: its packets for others are passed on, and others' for it. */
void ph_path_allow_relaying(ph_path *path);
/* Members who reach this one, as ph_short_node: each is tried as a relay. Replaces the earlier ones. */
void ph_path_set_relays(ph_path *path, const uint32_t *relays, size_t count);

/* The rest of this group is for meeting with no link to signal through. An endpoint that only relays ignores it. */

/* Tries an address at which the member may be reached as it is. */
void ph_path_try(ph_path *path, const ph_addr *address);
/* Opens our NAT for the outside address of the member's main socket, with a packet that dies on the way. */
void ph_path_open_toward(ph_path *path, const ph_addr *outside);
/* While no route works, punches in rounds whose signals go to `send`, and may take seconds. NULL ends that. */
void ph_path_punch_aside(ph_path *path, void (*send)(void *context, const ph_signal *signal), void *context);
void ph_path_on_signal_aside(ph_path *path, const ph_signal *signal);

/* Holds until the loop next runs another callback. */
size_t ph_path_headroom(const ph_path *path);
/* Whether the member knows wire/fragment.h, and misses so few packets that large ones pay. */
bool ph_path_takes_fragments(const ph_path *path);
/* QUIC's congestion window, by which parity is sized. */
void ph_path_set_window(ph_path *path, size_t packets);
/* Writes into the headroom. */
void ph_path_send(ph_path *path, const ph_path_batch *batch);

/* It carries a game, so its failure must be noticed quickly however large the room is. */
void ph_path_note_play(ph_path *path);
/* Sends a ping that measures the queue, for the `delay` callback. */
void ph_path_gauge(ph_path *path);

/* As ph_resequencer_early_packets and ph_resequencer_withhold_ack. */
size_t ph_path_early_packets(const ph_path *path);
uint64_t ph_path_withhold_ack(ph_path *path);

ph_path_info ph_path_describe(const ph_path *path);
