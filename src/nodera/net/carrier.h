/* One of Nodera's carriers, its authenticated TCP or its encrypted relay circuit, carrying whole frames. */
#pragma once

#include "io/conn.h"
#include "wire/carrier.h"

typedef struct ph_nodera_carrier ph_nodera_carrier;

/* Each comes from the loop, and may close the carrier. */
typedef struct {
    /* The peer has proven the key. On a circuit the id is the one that was given, and there is no route. */
    void (*ready)(void *context, const ph_answer *peer);
    void (*frame)(void *context, ph_bytes frame);
    void (*drained)(void *context);
    void (*ended)(void *context);
} ph_nodera_carrier_callbacks;

/* What the pointers lead to must outlive it. */
typedef struct {
    const ph_keypair *keypair;
    ph_node_id self;
    const char *route;
    bool is_circuit;
    ph_node_id peer; /* of a circuit */
} ph_nodera_carrier_config;

/* Takes the connection, which may still be connecting. Whatever has been written to it goes first. */
ph_nodera_carrier *ph_nodera_carrier_new(uv_loop_t *loop, ph_conn *conn, const ph_nodera_carrier_config *config,
                                         const ph_nodera_carrier_callbacks *callbacks, void *context);
/* What has been sent still goes out. NULL is fine. */
void ph_nodera_carrier_close(ph_nodera_carrier *carrier);
void ph_nodera_carrier_hand_over(ph_nodera_carrier *carrier, const ph_nodera_carrier_callbacks *callbacks,
                                 void *context);
/* A peer that leaves 24 MiB unread loses its carrier. */
void ph_nodera_carrier_send(ph_nodera_carrier *carrier, ph_bytes frame);
size_t ph_nodera_carrier_backlog(const ph_nodera_carrier *carrier);
ph_addr ph_nodera_carrier_address(const ph_nodera_carrier *carrier);

/* For a connection that is handed to a carrier at once. */
extern const ph_conn_callbacks ph_nodera_carrier_placeholder;
