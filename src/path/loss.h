/* Notices that a path loses packets, so that thin traffic can be sent twice and bulk with parity. Both hide the loss
 * from QUIC, so it is counted here, from the gaps in the packets' numbers. No I/O. */
#pragma once

#include "base/rate.h"
#include "path/parity.h"

/* All zero is a path with no loss. */
typedef struct {
    bool counting;
    uint16_t expected;
    unsigned packets, scattered; /* lately received, and missed one or two at a time */
    ph_loss_level told;
    uint64_t seen_until_ms, told_until_ms;
    ph_rate copies;
} ph_loss;

void ph_loss_on_packet(ph_loss *loss, const ph_packet_header *header, uint64_t now_ms);
/* What a change of path loses says nothing about the new one. */
void ph_loss_on_switch(ph_loss *loss);

/* What this side has missed lately. */
ph_loss_level ph_loss_seen(const ph_loss *loss, uint64_t now_ms);
/* The parity that the other side needs, given QUIC's congestion window and whether it takes more than one row. */
ph_parity_plan ph_loss_parity_plan(const ph_loss *loss, size_t window_packets, bool several_rows);
/* Whether to send a thin packet twice; if so, counts the copy against the budget. */
bool ph_loss_take_copy(ph_loss *loss, size_t bytes, uint64_t now_ms);
