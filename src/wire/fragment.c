#include "wire/fragment.h"

enum { QUIC_BITS = 0xc0, IS_LAST = 0x20, INDEX_BITS = 0x1f };

size_t ph_fragment_put(uint8_t *out, ph_bytes packet, size_t index) {
    size_t at = index * PH_FRAGMENT_CONTENT_BYTES;
    if (at >= packet.len)
        return 0;
    size_t len = PH_MIN(packet.len - at, (size_t)PH_FRAGMENT_CONTENT_BYTES);
    out[0] = (uint8_t)(index | (at + len == packet.len ? IS_LAST : 0));
    memcpy(out + 1, packet.data + at, len);
    return 1 + len;
}

ph_bytes ph_fragment_assemble(ph_fragment_assembly *assembly, ph_bytes received) {
    if (!received.len || received.data[0] & QUIC_BITS)
        return received;
    size_t index = received.data[0] & INDEX_BITS, len = received.len - 1;
    bool is_last = received.data[0] & IS_LAST;
    bool fits = (!index || index == assembly->next_index) && index < PH_MAX_FRAGMENTS && len &&
                len <= PH_FRAGMENT_CONTENT_BYTES;
    assembly->next_index = fits && !is_last ? index + 1 : 0;
    if (!fits)
        return (ph_bytes){0};
    if (!index)
        assembly->packet.len = 0;
    ph_buf_put(&assembly->packet, received.data + 1, len);
    return is_last ? ph_buf_bytes(&assembly->packet) : (ph_bytes){0};
}

void ph_fragment_assembly_free(ph_fragment_assembly *assembly) {
    ph_buf_free(&assembly->packet);
}
