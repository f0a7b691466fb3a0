#include "wire/stun.h"

enum { BINDING_REQUEST = 0x0001, BINDING_SUCCESS = 0x0101, COOKIE = 0x2112a442 };
enum { MAPPED_ADDRESS = 0x0001, XOR_MAPPED_ADDRESS = 0x0020, FAMILY_IPV4 = 1, FAMILY_IPV6 = 2 };
enum { HEADER_BYTES = 20, COOKIE_AT = 4 };

void ph_stun_put_request(ph_buf *out, const uint8_t transaction[PH_STUN_TRANSACTION_BYTES]) {
    ph_buf_put_be(out, 2, BINDING_REQUEST);
    ph_buf_put_be(out, 2, 0);
    ph_buf_put_be(out, 4, COOKIE);
    ph_buf_put(out, transaction, PH_STUN_TRANSACTION_BYTES);
}

static ph_addr read_address(ph_bytes value, const uint8_t mask[16]) {
    ph_reader reader = ph_reader_of(value.data, value.len);
    uint8_t family = (uint8_t)ph_read_be(&reader, 2), ip[16];
    uint16_t port = (uint16_t)(ph_read_be(&reader, 2) ^ ph_load_be(mask, 2));
    if (!(family == FAMILY_IPV4 && reader.len == 4) && !(family == FAMILY_IPV6 && reader.len == 16))
        return (ph_addr){0};
    for (size_t i = 0; i < reader.len; i++)
        ip[i] = reader.data[i] ^ mask[i];
    return ph_addr_of((ph_bytes){ip, reader.len}, port);
}

bool ph_stun_parse_response(ph_bytes datagram, uint8_t transaction[PH_STUN_TRANSACTION_BYTES], ph_addr *mapped) {
    static const uint8_t no_mask[16];
    ph_reader reader = ph_reader_of(datagram.data, datagram.len);
    if (datagram.len < HEADER_BYTES || ph_read_be(&reader, 2) != BINDING_SUCCESS ||
        ph_read_be(&reader, 2) != datagram.len - HEADER_BYTES || ph_read_be(&reader, 4) != COOKIE)
        return false;
    ph_read_into(&reader, transaction, PH_STUN_TRANSACTION_BYTES);
    ph_addr plain = {0}, masked = {0};
    while (reader.len && !reader.failed) {
        uint64_t type = ph_read_be(&reader, 2);
        ph_bytes value = ph_read_sized(&reader, 2);
        ph_read_bytes(&reader, -value.len % 4);
        if (type == XOR_MAPPED_ADDRESS && !ph_addr_is_set(&masked))
            masked = read_address(value, datagram.data + COOKIE_AT);
        else if (type == MAPPED_ADDRESS && !ph_addr_is_set(&plain))
            plain = read_address(value, no_mask);
    }
    *mapped = ph_addr_is_set(&masked) ? masked : plain; /* some routers rewrite a plain address on its way */
    return !reader.failed && ph_addr_is_set(mapped);
}
