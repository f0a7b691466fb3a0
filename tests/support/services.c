#include "support/services.h"

ph_keypair numbered_key(uint32_t number) {
    uint8_t seed[32] = {0};
    ph_keypair pair;
    ph_store_be(seed, 4, number);
    ph_keypair_from_seed(&pair, seed);
    return pair;
}

ph_node_id numbered_id(uint32_t number) {
    ph_node_id id = {{0}};
    ph_store_be(id.bytes, 4, number);
    return id;
}

ph_bytes numbered_world(uint32_t number) {
    static uint8_t id[PH_HASH_BYTES];
    ph_store_be(id, 4, number);
    return (ph_bytes){id, sizeof id};
}

ph_addr test_addr(const char *text) {
    ph_addr addr;
    assert_true(ph_addr_parse(&addr, text, 4000));
    return addr;
}

ph_bytes recorded_frame(const json_t *line) {
    ph_bytes record = vector_hex(line, "hex");
    return (ph_bytes){record.data + 4, record.len - 4};
}

const ph_message *decoded(ph_bytes frame) {
    static ph_message message;
    static ph_buf copy;
    if (message.kind)
        ph_message_free(&message);
    copy.len = 0;
    ph_buf_put(&copy, frame.data, frame.len);
    assert_true(ph_message_read(&message, ph_nodera_kinds, ph_buf_bytes(&copy)));
    return &message;
}
