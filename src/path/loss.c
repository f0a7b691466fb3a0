#include "path/loss.h"

enum {
    HOLD_MS = 60000, /* a thin stream may go a long time between losses */
    TOLD_MS = 5000,
    /* A quarter of a Mbit/s: a game's inputs and positions, and too little to congest a link. */
    COPY_BYTES_PER_SECOND = 32000,
    COPY_BURST_BYTES = 16000,
    /* The share of loss is taken over about this many packets. */
    FEWEST_PACKETS = 256,
    MOST_PACKETS = 4096,
    MAX_SCATTERED_GAP = 2, /* longer ones come from a full queue, and parity would not mend them */
};

void ph_loss_on_packet(ph_loss *loss, const ph_packet_header *header, uint64_t now_ms) {
    int16_t gap = (int16_t)(header->number - loss->expected);
    loss->told = header->loss;
    if (header->loss)
        loss->told_until_ms = now_ms + TOLD_MS;
    if (loss->counting && gap > 0)
        loss->seen_until_ms = now_ms + HOLD_MS;
    if (loss->counting && gap > 0 && gap <= MAX_SCATTERED_GAP)
        loss->scattered += (unsigned)gap;
    else if (gap < -1 && loss->scattered) /* only late; a try at a larger size repeats the last number */
        loss->scattered--;
    if (++loss->packets == MOST_PACKETS) {
        loss->packets /= 2;
        loss->scattered /= 2;
    }
    if (!loss->counting || gap >= 0)
        loss->expected = (uint16_t)(header->number + 1);
    loss->counting = true;
}

void ph_loss_on_switch(ph_loss *loss) {
    loss->counting = false;
    loss->packets = loss->scattered = 0;
}

ph_loss_level ph_loss_seen(const ph_loss *loss, uint64_t now_ms) {
    unsigned per_mille = 1000 * loss->scattered / PH_MAX(loss->packets, (unsigned)FEWEST_PACKETS);
    if (now_ms >= loss->seen_until_ms)
        return PH_LOSS_NONE;
    return per_mille >= 35   ? PH_LOSS_HEAVY
           : per_mille >= 13 ? PH_LOSS_MEDIUM
           : per_mille >= 4  ? PH_LOSS_LIGHT
                             : PH_LOSS_RARE;
}

/* What a group cannot mend is lost several packets at a time, which is over BBR's 2 % of any but a large window, and
 * shrinks it. So with several rows under one group in a hundred fails. A group is at most a third of the window, so
 * that mending takes less than a round trip. */
ph_parity_plan ph_loss_parity_plan(const ph_loss *loss, size_t window_packets, bool several_rows) {
    static const struct {
        bool several_rows;
        size_t least_window_packets;
        ph_parity_plan light, medium, heavy;
    } plans[] = {
        {true, 96, {32, 2}, {32, 3}, {16, 4}}, {true, 48, {16, 1}, {16, 2}, {16, 4}},
        {true, 24, {10, 1}, {10, 2}, {9, 3}},  {false, 100, {20, 1}, {12, 1}, {4, 1}},
        {false, 0, {10, 1}, {5, 1}, {4, 1}},
    };
    size_t at = 0;
    while (window_packets < plans[at].least_window_packets || plans[at].several_rows > several_rows)
        at++;
    return loss->told == PH_LOSS_HEAVY    ? plans[at].heavy
           : loss->told == PH_LOSS_MEDIUM ? plans[at].medium
           : loss->told == PH_LOSS_LIGHT  ? plans[at].light
                                          : (ph_parity_plan){0};
}

/* Loss in one direction turns copies on in both, since its usual cause is a radio link. */
bool ph_loss_take_copy(ph_loss *loss, size_t bytes, uint64_t now_ms) {
    return (ph_loss_seen(loss, now_ms) || now_ms < loss->told_until_ms) &&
           ph_rate_take(&loss->copies, (double)bytes, COPY_BYTES_PER_SECOND, COPY_BURST_BYTES, now_ms);
}
