#include "path/loss.h"

enum {
    HOLD_MS = 60000, /* a thin stream may go a long time between losses */
    TOLD_MS = 5000,
    /* A quarter of a Mbit/s: a game's inputs and positions, and too little to congest a link. */
    COPY_BYTES_PER_SECOND = 32000,
    COPY_BURST_BYTES = 16000,
};

void ph_loss_on_packet(ph_loss *loss, const ph_packet_header *header, uint64_t now_ms) {
    int16_t gap = (int16_t)(header->number - loss->expected);
    if (header->saw_loss)
        loss->told_until_ms = now_ms + TOLD_MS;
    if (loss->counting && gap > 0)
        loss->seen_until_ms = now_ms + HOLD_MS;
    if (!loss->counting || gap >= 0)
        loss->expected = (uint16_t)(header->number + 1);
    loss->counting = true;
}

void ph_loss_on_switch(ph_loss *loss) {
    loss->counting = false;
}

bool ph_loss_seen(const ph_loss *loss, uint64_t now_ms) {
    return now_ms < loss->seen_until_ms;
}

/* Loss in one direction turns copies on in both, since its usual cause is a radio link. */
bool ph_loss_take_copy(ph_loss *loss, size_t bytes, uint64_t now_ms) {
    return (ph_loss_seen(loss, now_ms) || now_ms < loss->told_until_ms) &&
           ph_rate_take(&loss->copies, (double)bytes, COPY_BYTES_PER_SECOND, COPY_BURST_BYTES, now_ms);
}
