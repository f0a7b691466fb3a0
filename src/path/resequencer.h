/* Puts a download's packets back in order beneath QUIC, which would take a late one for lost and slow down. They wait
 * only as long as gaps have lately taken to fill, so not at all on a path that keeps its order. A player's packets
 * never wait. No I/O. */
#pragma once

#include "wire/packet.h"

#define PH_RESEQUENCER_PACKETS 512 /* the longest wait at 120 Mbit/s */
#define PH_RESEQUENCER_MAX_WAIT_MS 50

typedef void ph_deliver_fn(void *context, uint8_t generation, ph_bytes packet);

/* Set the first two; the rest starts as zero. */
typedef struct {
    ph_deliver_fn *deliver;
    void *context;

    bool counting;
    uint16_t next, end; /* the first that is awaited, and the one after the newest */
    struct {
        uint16_t missed_ms; /* the clock's low bits */
        uint8_t state;
    } marks[PH_RESEQUENCER_PACKETS];
    struct ph_held_packet *held;
    double lateness_ms;
    uint64_t late_ms; /* when a gap was last filled */
    uint64_t withheld_since_ms;
    uint16_t withheld_from; /* `next`, as it was then */
} ph_resequencer;

void ph_resequencer_take(ph_resequencer *order, const ph_packet_header *header, ph_bytes content, uint64_t now_ms);
/* Gives up on the gaps that are overdue. Returns when to call it again, or UINT64_MAX. */
uint64_t ph_resequencer_poll(ph_resequencer *order, uint64_t now_ms);
/* How many packets QUIC has had from beyond a gap that may yet be filled. To acknowledge them would report a loss. */
size_t ph_resequencer_early_packets(const ph_resequencer *order);
/* While there are such packets, an acknowledgement is best put off. Returns when to ask again, or 0 if one should go
 * now, as it must once in a while if they never stop coming. */
uint64_t ph_resequencer_withhold_ack(ph_resequencer *order, uint64_t now_ms);
/* Drops what is held. */
void ph_resequencer_free(ph_resequencer *order);
