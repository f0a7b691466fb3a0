#include "link/ack_frame.h"

/* RFC 9000, sections 16 and 19.3. */
enum { PADDING = 0, ACK = 2, ACK_WITH_ECN = 3, ECN_COUNTS = 3 };

static uint64_t read_varint(ph_reader *reader) {
    uint64_t first = ph_read_be(reader, 1), value = first & 0x3f;
    for (unsigned more = (1U << (first >> 6)) - 1; more; more--)
        value = value << 8 | ph_read_be(reader, 1);
    return value;
}

/* Returns where it starts. */
static uint8_t *put_varint_before(uint8_t *end, uint64_t value) {
    unsigned scale = (value >= 1 << 6) + (value >= 1 << 14) + (value >= 1 << 30);
    uint8_t *start = end - (1U << scale);
    ph_store_be(start, 1U << scale, value);
    *start |= (uint8_t)(scale << 6);
    return start;
}

void ph_ack_frame_trim(uint8_t *frames, size_t len, uint64_t count) {
    ph_reader reader = ph_reader_of(frames, len);
    uint8_t type = (uint8_t)ph_read_be(&reader, 1);
    if (!count || (type != ACK && type != ACK_WITH_ECN))
        return;
    uint64_t largest = read_varint(&reader);
    read_varint(&reader); /* the delay, which is the largest's alone */
    uint64_t ranges = read_varint(&reader), below = read_varint(&reader);
    for (; count > below && ranges && !reader.failed; ranges--) {
        count -= below + 1;
        largest -= below + read_varint(&reader) + 2;
        below = read_varint(&reader);
    }
    bool is_empty = count > below;
    for (int i = 0; is_empty && type == ACK_WITH_ECN && i < ECN_COUNTS; i++)
        read_varint(&reader);
    if (reader.failed)
        return;
    /* No number has grown, so the new head fits in front of the ranges that stay. */
    uint8_t *start = frames + len - reader.len;
    if (!is_empty) {
        const uint64_t last_first[] = {below - count, ranges, 0, largest - count, type};
        for (size_t i = 0; i < PH_COUNT(last_first); i++)
            start = put_varint_before(start, last_first[i]);
    }
    memset(frames, PADDING, (size_t)(start - frames));
}
