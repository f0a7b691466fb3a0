/* What two members tell each other inside their link, to find a better path than the relay. */
#pragma once

#include "base/addr.h"

#define PH_MAX_CANDIDATES 12
/* Ports run from 1 to this, and a NAT that counts past the end starts again. */
#define PH_PORT_CYCLE 65535

typedef enum {
    PH_NAT_BLOCKED,    /* no UDP gets out, or the member does not punch */
    PH_NAT_CONE,       /* one outside port for a socket, whoever it sends to; or no NAT at all */
    PH_NAT_SEQUENTIAL, /* the next port for each new destination */
    PH_NAT_RANDOM,
} ph_nat_kind;

typedef struct {
    ph_nat_kind kind;
    ph_addr mapped; /* the outside address that the socket got last */
    uint16_t step;  /* of a sequential NAT, modulo PH_PORT_CYCLE */
} ph_nat;

typedef enum {
    PH_SIGNAL_CANDIDATES = 1, /* addresses at which the sender's main socket may be reached */
    PH_SIGNAL_OFFER,          /* the sender's NAT, for one round of punching */
    PH_SIGNAL_OPENED,         /* the sender's own mappings for that round are open */
} ph_signal_type;

typedef struct {
    ph_signal_type type;
    uint32_t round;
    ph_nat nat;
    bool searches; /* the sender allows probing random ports */
    ph_addr candidates[PH_MAX_CANDIDATES];
    size_t candidate_count;
} ph_signal;

void ph_signal_put(ph_buf *out, const ph_signal *signal);
/* False if it is malformed or of an unknown type. Bytes after the known fields are for later versions. */
bool ph_signal_parse(ph_bytes message, ph_signal *signal);
