#include "link/ack_frame.h"

/* RFC 9000, sections 16 and 19.3. */
enum { PADDING = 0, ACK = 2, ACK_WITH_ECN = 3, ECN_COUNTS = 3 };

static uint64_t read_varint(ph_reader *reader) {
    uint64_t first = ph_read_be(reader, 1), value = first & 0x3f;
    for (unsigned more = (1U << (first >> 6)) - 1; more; more--)
        value = value << 8 | ph_read_be(reader, 1);
    return value;
}

void ph_ack_frame_erase(uint8_t *frames, size_t len) {
    ph_reader reader = ph_reader_of(frames, len);
    uint64_t type = ph_read_be(&reader, 1);
    if (type != ACK && type != ACK_WITH_ECN)
        return;
    read_varint(&reader); /* the largest number */
    read_varint(&reader); /* the delay */
    /* The first range, and a gap and a length for each further one. */
    uint64_t fields = 1 + 2 * read_varint(&reader) + (type == ACK_WITH_ECN ? ECN_COUNTS : 0);
    for (; fields && !reader.failed; fields--)
        read_varint(&reader);
    if (!reader.failed)
        memset(frames, PADDING, len - reader.len);
}
