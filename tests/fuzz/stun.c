#include "wire/stun.h"

#include <assert.h>

static void parse(ph_bytes datagram) {
    uint8_t transaction[PH_STUN_TRANSACTION_BYTES];
    ph_addr mapped;
    if (ph_stun_parse_response(datagram, transaction, &mapped))
        assert(ph_addr_is_set(&mapped) && memcmp(transaction, datagram.data + 8, sizeof transaction) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    parse((ph_bytes){data, size});
    /* Again behind a valid header, so that most runs reach the attributes. */
    uint8_t *framed = ph_alloc(20 + size);
    ph_store_be(framed, 8, (uint64_t)0x0101 << 48 | (uint64_t)(size & 0xffff) << 32 | 0x2112a442);
    memcpy(framed + 20, data, size);
    parse((ph_bytes){framed, 20 + size});
    free(framed);
    return 0;
}
