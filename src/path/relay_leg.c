#include "path/relay_leg.h"

#include "wire/packet.h"
#include "wire/relay.h"

enum {
    FULL_BYTES = PH_RELAY_HEADER_BYTES + PH_PACKET_FULL_BYTES,
    KEEPALIVE_MS = 9000, /* two can be lost before a 30 s NAT mapping expires */
    REPEAT_MS = 100,
    FATAL_MISSES = 4,
    PATIENCE_MS = 400,
    FIRST_TRIES = 8,
    RETRY_MS = 3000,
    DOUBT_GAP_MS = 600,
};

void ph_relay_leg_start(ph_relay_leg *leg, uint64_t now_ms) {
    *leg = (ph_relay_leg){.bind_ms = now_ms};
}

void ph_relay_leg_doubt(ph_relay_leg *leg, uint64_t now_ms) {
    leg->doubted = true;
    leg->bind_ms = PH_MIN(leg->bind_ms, leg->misses ? now_ms + DOUBT_GAP_MS : leg->answered_ms + DOUBT_GAP_MS);
}

void ph_relay_leg_on_bound(ph_relay_leg *leg, size_t bytes, uint64_t now_ms) {
    if (!leg->misses || ((leg->doubted || !leg->works) && bytes < FULL_BYTES))
        return;
    /* After repeats it is unknown which one was answered; the time since the first errs on the patient side. */
    uint64_t rtt_ms = leg->misses <= FATAL_MISSES ? now_ms - leg->waiting_since_ms : leg->rtt_ms;
    *leg = (ph_relay_leg){.works = true, .bind_ms = now_ms + KEEPALIVE_MS, .answered_ms = now_ms, .rtt_ms = rtt_ms};
}

size_t ph_relay_leg_poll(ph_relay_leg *leg, uint64_t now_ms) {
    if (now_ms < leg->bind_ms)
        return 0;
    if (!leg->misses)
        leg->waiting_since_ms = now_ms;
    if (leg->misses >= FATAL_MISSES && now_ms - leg->waiting_since_ms >= PATIENCE_MS + 2 * leg->rtt_ms)
        leg->works = false;
    uint64_t gap_ms = leg->misses ? REPEAT_MS : REPEAT_MS + leg->rtt_ms;
    leg->bind_ms = now_ms + (leg->works || leg->misses < FIRST_TRIES ? gap_ms : RETRY_MS);
    leg->misses++;
    return leg->doubted || !leg->works ? FULL_BYTES : PH_RELAY_BIND_BYTES;
}
