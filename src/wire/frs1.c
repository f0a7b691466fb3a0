#include "wire/frs1.h"

#define MAGIC 0x46525331 /* "FRS1" */

ph_bytes ph_frs1_put(uint8_t out[PH_FRS1_MAX_BYTES], const ph_frs1_frame *frame) {
    ph_store_be(out, 4, MAGIC);
    out[4] = frame->flags;
    ph_store_be(out + 5, 4, frame->seq);
    ph_store_be(out + 9, 4, frame->ack);
    ph_store_be(out + 13, 2, frame->payload.len);
    if (frame->payload.len)
        memcpy(out + PH_FRS1_HEADER_BYTES, frame->payload.data, frame->payload.len);
    return (ph_bytes){out, PH_FRS1_HEADER_BYTES + frame->payload.len};
}

bool ph_frs1_parse(ph_bytes datagram, ph_frs1_frame *frame) {
    ph_reader reader = ph_reader_of(datagram.data, datagram.len);
    bool has_magic = ph_read_be(&reader, 4) == MAGIC;
    frame->flags = (uint8_t)ph_read_be(&reader, 1);
    frame->seq = (uint32_t)ph_read_be(&reader, 4);
    frame->ack = (uint32_t)ph_read_be(&reader, 4);
    frame->payload = ph_read_sized(&reader, 2);
    return has_magic && !reader.failed && !reader.len && frame->payload.len <= PH_FRS1_MAX_PAYLOAD_BYTES;
}
