/* What the files of a ph_net share. For those alone. */
#pragma once

#include "base/map.h"
#include "io/listener.h"
#include "io/timer.h"
#include "link/link.h"
#include "nodera/net/carrier.h"
#include "nodera/net/net.h"

#include <sys/queue.h>

typedef struct ph_handshake ph_handshake;

struct ph_net {
    uv_loop_t *loop;
    ph_net_config config;
    char route[PH_SERVICE_ADDR_TEXT_BYTES];
    ph_mesh *mesh;
    ph_listener *listener;
    ph_timer *tick;
    ph_map connections, pins;
    LIST_HEAD(, ph_handshake) handshakes;
    ph_service_addr session; /* port 0 for none */
    uint64_t max_peers;
    ph_net_totals totals;
};

/* A connected peer. */
typedef struct {
    ph_node_id id;
    uint8_t key[PH_KEY_BYTES];
    ph_net *net;
    ph_peer *peer;
    ph_nodera_carrier *carrier; /* may be gone once the link is direct */
    bool is_circuit, dialled;
    ph_addr address;
    uint64_t since_ms, sent_before, received_before;
    ph_net_peer info;
    ph_timer *end;

    ph_endpoint *endpoint;
    ph_link *link;
    uint8_t secret[32];
    bool link_ready, sends_by_link, hears_by_link;
    ph_buf early; /* frames that came by the link ahead of the carrier's last ones */
} ph_connection;

/* connection.c */
/* Takes a carrier whose peer has proven its key. */
void ph_connection_open(ph_net *net, ph_nodera_carrier *carrier, const ph_answer *peer, bool is_circuit, bool dialled);
void ph_connection_free(ph_connection *connection);
/* Moves connections from their circuits to QUIC. Its context is the net. */
extern const ph_mesh_observer ph_connection_upgrader;

/* handshake.c: carriers that have not opened yet. */
void ph_handshake_accept(ph_net *net, ph_conn *conn, const ph_node_id *circuit_source);
void ph_handshakes_close(ph_net *net);
