/* Opens a fresh UDP socket and finds out what the NAT in front of it does, by asking several places what they see. */
#pragma once

#include "os/udp.h"
#include "wire/punch.h"

typedef struct ph_nat_probe ph_nat_probe;

/* Any of them may be missing. */
typedef struct {
    ph_addr probe;              /* a server's ECHO */
    uint16_t second_probe_port; /* at the same IP */
    ph_addr stun;
    ph_addr dht_nodes[3];
} ph_nat_probe_targets;

typedef struct {
    ph_nat nat;     /* PH_NAT_BLOCKED if nobody answered */
    size_t answers; /* with only one, PH_NAT_CONE is a guess */
    double rtt_ms;  /* of the quickest */
} ph_nat_probe_result;

/* Takes one round trip, and at most 1.2 s. `done` is called once, from the loop, and may close the probe. */
ph_nat_probe *ph_nat_probe_new(uv_loop_t *loop, const ph_nat_probe_targets *targets,
                               void (*done)(void *context, const ph_nat_probe_result *result), void *context);
/* After `done`: hands over the socket that was probed, which is otherwise closed with the probe. */
ph_udp *ph_nat_probe_take_socket(ph_nat_probe *nat_probe, const ph_udp_callbacks *callbacks, void *context);
/* NULL is fine. */
void ph_nat_probe_close(ph_nat_probe *nat_probe);
