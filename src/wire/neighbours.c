#include "wire/neighbours.h"

void ph_neighbours_put(ph_buf *out, const ph_neighbours *neighbours) {
    ph_buf_put_be(out, 1, PH_ROOM_NEIGHBOURS);
    ph_buf_put_be(out, 1, neighbours->count);
    for (const ph_neighbour *each = neighbours->items; each < neighbours->items + neighbours->count; each++) {
        ph_buf_put(out, &each->id, sizeof each->id);
        ph_buf_put_be(out, 2, each->rtt_ms);
        ph_buf_put_be(out, 1, each->by_server);
    }
}

bool ph_neighbours_parse(ph_bytes message, ph_neighbours *neighbours) {
    ph_reader in = ph_reader_of(message.data, message.len);
    if (ph_read_be(&in, 1) != PH_ROOM_NEIGHBOURS)
        return false;
    size_t count = ph_read_be(&in, 1);
    neighbours->count = PH_MIN(count, PH_MAX_ROOM_MEMBERS);
    for (ph_neighbour *each = neighbours->items; each < neighbours->items + neighbours->count; each++) {
        ph_read_into(&in, &each->id, sizeof each->id);
        each->rtt_ms = (uint16_t)ph_read_be(&in, 2);
        each->by_server = ph_read_be(&in, 1) & 1;
    }
    return !in.failed;
}
