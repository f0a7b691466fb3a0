#include "path/resequencer.h"

enum {
    SLOTS = PH_RESEQUENCER_PACKETS,
    MEMORY_MS = 10000,          /* of a path that has stopped reordering */
    MOST_WITHHELD_WAITS = 2,    /* any longer, and the sender takes the silence for a loss */
    MOST_WITHHELD_PACKETS = 10, /* any more, and a download goes in bursts that queue in front of the game */
};
enum { PASSED, MISSING, HELD };

struct ph_held_packet {
    uint16_t len;
    uint8_t generation, content[PH_PACKET_MAX_BYTES];
};

static uint64_t patience_ms(const ph_resequencer *order, uint64_t now_ms) {
    if (!order->late_ms || now_ms - order->late_ms >= MEMORY_MS)
        return 0;
    return PH_MIN((uint64_t)(1.25 * order->lateness_ms) + 2, PH_RESEQUENCER_MAX_WAIT_MS);
}

static uint64_t missing_for_ms(const ph_resequencer *order, uint16_t number, uint64_t now_ms) {
    return (uint16_t)(now_ms - order->marks[number % SLOTS].missed_ms);
}

/* One that is missing stays marked, so that its lateness can still be learnt. */
static void pass_next(ph_resequencer *order) {
    size_t slot = order->next++ % SLOTS;
    if (order->marks[slot].state != HELD)
        return;
    order->marks[slot].state = PASSED;
    const struct ph_held_packet *packet = &order->held[slot];
    order->deliver(order->context, packet->generation, (ph_bytes){packet->content, packet->len});
}

uint64_t ph_resequencer_poll(ph_resequencer *order, uint64_t now_ms) {
    uint64_t patience = patience_ms(order, now_ms), due_ms = UINT64_MAX;
    while (order->next != order->end && due_ms == UINT64_MAX) {
        if (order->marks[order->next % SLOTS].state == MISSING && missing_for_ms(order, order->next, now_ms) < patience)
            due_ms = now_ms + patience - missing_for_ms(order, order->next, now_ms);
        else
            pass_next(order);
    }
    if (!patience && order->held) {
        free(order->held);
        order->held = NULL;
    }
    return due_ms;
}

/* Makes `number` the newest, and all between missing. */
static void extend_to(ph_resequencer *order, uint16_t number, uint64_t now_ms) {
    while ((uint16_t)(number - order->next) >= SLOTS && order->next != order->end)
        pass_next(order);
    if ((uint16_t)(number - order->next) >= SLOTS || !order->counting)
        order->next = order->end = number;
    order->counting = true;
    for (; order->end != (uint16_t)(number + 1); order->end++) {
        order->marks[order->end % SLOTS].state = MISSING;
        order->marks[order->end % SLOTS].missed_ms = (uint16_t)now_ms;
    }
}

static void learn(ph_resequencer *order, uint64_t lateness_ms, uint64_t now_ms) {
    if (lateness_ms > PH_RESEQUENCER_MAX_WAIT_MS)
        return;
    double remembered_ms = patience_ms(order, now_ms) ? order->lateness_ms * (1 - 1.0 / 256) : 0;
    order->lateness_ms = PH_MAX(remembered_ms, (double)lateness_ms);
    order->late_ms = now_ms;
}

static void hold(ph_resequencer *order, const ph_packet_header *header, ph_bytes content) {
    if (!order->held)
        order->held = ph_alloc(SLOTS * sizeof *order->held);
    struct ph_held_packet *packet = &order->held[header->number % SLOTS];
    packet->generation = header->generation;
    packet->len = (uint16_t)content.len;
    memcpy(packet->content, content.data, content.len);
    order->marks[header->number % SLOTS].state = HELD;
}

void ph_resequencer_take(ph_resequencer *order, const ph_packet_header *header, ph_bytes content, uint64_t now_ms) {
    uint16_t number = header->number;
    bool is_newest = !order->counting || (int16_t)(number - order->end) >= 0;
    if (is_newest)
        extend_to(order, number, now_ms);
    if ((uint16_t)(order->end - number) > SLOTS || order->marks[number % SLOTS].state != MISSING) {
        if (!header->may_wait || (int16_t)(number - order->next) < 0) /* else a repeat of one that is held */
            order->deliver(order->context, header->generation, content);
        return;
    }
    if (!is_newest)
        learn(order, missing_for_ms(order, number, now_ms), now_ms);
    uint64_t patience = patience_ms(order, now_ms);
    bool is_early = patience && (int16_t)(number - order->next) > 0;
    if (is_early && header->may_wait && content.len <= PH_PACKET_MAX_BYTES) {
        hold(order, header, content);
        return;
    }
    order->marks[number % SLOTS].state = PASSED;
    order->deliver(order->context, header->generation, content);
}

size_t ph_resequencer_early_packets(const ph_resequencer *order) {
    size_t count = 0;
    for (uint16_t number = order->next; number != order->end; number++)
        count += order->marks[number % SLOTS].state == PASSED;
    return count;
}

uint64_t ph_resequencer_withhold_ack(ph_resequencer *order, uint64_t now_ms) {
    uint64_t patience = patience_ms(order, now_ms), since_ms = order->withheld_since_ms;
    if (!since_ms)
        order->withheld_from = order->next;
    bool withholds = patience && ph_resequencer_early_packets(order) &&
                     (!since_ms || now_ms < since_ms + MOST_WITHHELD_WAITS * patience) &&
                     (uint16_t)(order->next - order->withheld_from) < MOST_WITHHELD_PACKETS;
    order->withheld_since_ms = !withholds ? 0 : since_ms ? since_ms : now_ms;
    return withholds ? now_ms + patience : 0;
}

void ph_resequencer_free(ph_resequencer *order) {
    free(order->held);
    *order = (ph_resequencer){.deliver = order->deliver, .context = order->context};
}
