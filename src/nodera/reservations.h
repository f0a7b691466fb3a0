/* Keeps a reservation open at each relay for each world, so that peers can reach a node behind a NAT. */
#pragma once

#include "io/conn.h"
#include "nodera/services.h"

/* Each takes a connection to every relay. A node with more is reached through the first ones. */
#define PH_MAX_RESERVED_WORLDS 16

typedef struct ph_reservations ph_reservations;

typedef struct {
    /* The connection is now a circuit from `source`, and the callee's: hand it over, or close it. */
    void (*incoming)(void *context, ph_conn *conn, const ph_node_id *source);
    void (*draining)(void *context, const ph_service_addr *relay, const ph_addr *address,
                     const ph_drain_notice *notice);
} ph_reservations_callbacks;

ph_reservations *ph_reservations_new(uv_loop_t *loop, const ph_node_id *self,
                                     const ph_reservations_callbacks *callbacks, void *context);
/* NULL is fine. */
void ph_reservations_close(ph_reservations *reservations);
/* `worlds` holds ids of 32 bytes. Not from a callback. */
void ph_reservations_set(ph_reservations *reservations, const ph_service_list *relays, ph_bytes worlds);
