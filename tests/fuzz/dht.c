#include "dht/client.h"
#include "wire/dht_record.h"
#include "wire/neighbours.h"

#include <assert.h>

static uint8_t transaction[PH_KRPC_TRANSACTION_BYTES];

static void send_query(void *context PH_UNUSED, const ph_addr *to, ph_bytes query, bool is_first PH_UNUSED) {
    assert(ph_addr_is_public(to));
    memcpy(transaction, query.data + query.len - strlen("1:y1:qe") - sizeof transaction, sizeof transaction);
}

static void on_read(void *context PH_UNUSED, ph_bytes value PH_UNUSED) {
    assert(!"an item that the key never signed");
}

/* As the fields of an answer that is awaited, so that most runs reach the client. */
static void answer_with(ph_bytes fields) {
    static const ph_dht_calls calls = {.send = send_query, .read = on_read};
    static ph_keypair keypair;
    if (!keypair.secret[0])
        ph_keypair_from_seed(&keypair, (const uint8_t[32]){1});
    ph_addr node = ph_addr_of((ph_bytes){(const uint8_t[]){203, 0, 113, 1}, 4}, 6881);
    ph_dht_client *client = ph_dht_client_new(AF_INET, &keypair, &calls, NULL);
    ph_dht_client_add(client, &node, (const uint8_t[PH_KRPC_ID_BYTES]){1});
    ph_dht_client_poll(client, PH_DHT_EAGER, 1000);
    for (int as_names = 0; as_names < 2; as_names++) {
        ph_buf answer = {0};
        ph_buf_printf(&answer, "d1:rd2:id20:%20s5:token1:t", "");
        if (as_names)
            ph_buf_printf(&answer, "5:nodes%zu:", fields.len);
        ph_buf_put(&answer, fields.data, fields.len);
        ph_buf_printf(&answer, "e1:t4:");
        ph_buf_put(&answer, transaction, sizeof transaction);
        ph_buf_printf(&answer, "1:y1:re");
        ph_dht_client_receive(client, &node, ph_buf_bytes(&answer), 1100);
        ph_dht_client_poll(client, PH_DHT_EAGER, 1100);
        ph_buf_free(&answer);
    }
    ph_dht_client_free(client);
}

static void reseal(ph_bytes plain) {
    static ph_dht_record record, again;
    uint8_t sealed[PH_DHT_RECORD_BYTES], key[32] = {0};
    if (!ph_dht_record_parse(&record, plain))
        return;
    ph_dht_record_seal(sealed, &record, key);
    assert(ph_dht_record_open(&again, (ph_bytes){sealed, sizeof sealed}, key) && again.count <= record.count);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    ph_bytes input = {data, size};
    ph_krpc_reply reply;
    if (ph_krpc_parse_reply(input, &reply))
        assert(reply.transaction.data > data && reply.transaction.data + reply.transaction.len < data + size);
    answer_with(input);
    reseal(input);
    ph_neighbours_parse(input, &(ph_neighbours){0});
    return 0;
}
