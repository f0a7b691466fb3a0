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
    /* What parity cannot mend is lost in pairs. In a smaller window a pair is over BBR's 2 %, which shrinks it more. */
    NARROW_WINDOW_PACKETS = 100,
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

/* Sized so that under 1 % stays lost, at 5 % loss too. */
size_t ph_loss_parity_group(const ph_loss *loss, size_t window_packets) {
    static const uint8_t sizes[] = {[PH_LOSS_LIGHT] = 20, [PH_LOSS_MEDIUM] = 12, [PH_LOSS_HEAVY] = 4};
    static const uint8_t narrow_sizes[] = {[PH_LOSS_LIGHT] = 10, [PH_LOSS_MEDIUM] = 5, [PH_LOSS_HEAVY] = 4};
    return (window_packets < NARROW_WINDOW_PACKETS ? narrow_sizes : sizes)[loss->told];
}

/* Loss in one direction turns copies on in both, since its usual cause is a radio link. */
bool ph_loss_take_copy(ph_loss *loss, size_t bytes, uint64_t now_ms) {
    return (ph_loss_seen(loss, now_ms) || now_ms < loss->told_until_ms) &&
           ph_rate_take(&loss->copies, (double)bytes, COPY_BYTES_PER_SECOND, COPY_BURST_BYTES, now_ms);
}
