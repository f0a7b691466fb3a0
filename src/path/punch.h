/* Punches through two NATs, in rounds, each from a fresh socket: a NAT remembers an attempt that went wrong. No I/O.
 *
 * In a round both sides probe their NAT and offer the result. Each then opens its own mappings, with packets that
 * die on the way, because a Linux NAT that sees the other's packet first gives the outgoing one another port. Only when
 * the other has opened too does it knock. */
#pragma once

#include "base/rate.h"
#include "wire/punch.h"

/* Router entries are granted in lots of this many. */
#define PH_PUNCH_LOT 100

typedef struct {
    /* Opens socket 0 and probes its NAT. Answer with ph_punch_on_nat_probe, but not from within this. */
    void (*nat_probe)(void *context);
    void (*signal)(void *context, const ph_signal *signal);
    /* Pings from the round's socket of that number, opening it if need be. An opener must not arrive. */
    void (*ping)(void *context, size_t socket, const ph_addr *to, bool opener);
    /* Whether the machine's routers can take PH_PUNCH_LOT more entries. */
    bool (*take_lot)(void *context);
    /* The round is over: close those of its sockets that led nowhere. */
    void (*release)(void *context);
} ph_punch_actions;

typedef enum {
    PH_PUNCH_RESTING,
    PH_PUNCH_AGREEING,
    PH_PUNCH_OPENING,
    PH_PUNCH_OPENED,
    PH_PUNCH_KNOCKING
} ph_punch_phase;

typedef struct {
    const ph_punch_actions *actions;
    void *context;
    bool leads;    /* exactly one side does */
    bool searches; /* may probe random ports */
    uint64_t random;
    uint64_t signal_delay_ms; /* how much longer than through a link a signal may take; it may change */

    ph_punch_phase phase;
    uint32_t round;
    unsigned failures;
    uint64_t next_ms, give_up_ms;
    ph_rate rounds_joined;

    /* Of the round: */
    bool probed, offered, they_opened;
    ph_signal theirs;
    ph_nat mine;
    size_t sockets, ports, port_stride; /* to open, and to knock at; or with `searching`, to search */
    bool searching;
    size_t done;
} ph_punch;

/* Fill in the first group of fields and zero the rest; it starts at its first poll. */

/* `wanted`: there is nothing better than a relay, and signals can be delivered. Returns the next deadline. */
uint64_t ph_punch_poll(ph_punch *punch, bool wanted, uint64_t now_ms);
void ph_punch_on_nat_probe(ph_punch *punch, const ph_nat *nat, uint64_t now_ms);
void ph_punch_on_signal(ph_punch *punch, const ph_signal *signal, uint64_t now_ms);
/* A better path than the relay has just been taken. */
void ph_punch_on_success(ph_punch *punch, uint64_t now_ms);
/* The network changed, so past failures count no longer. */
void ph_punch_retry(ph_punch *punch, uint64_t now_ms);
