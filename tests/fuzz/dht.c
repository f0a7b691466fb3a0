/* The DHT client among nodes that answer as the input says, and the room's record that they keep. */
#include "dht/client.h"
#include "wire/dht_record.h"

#include <assert.h>

enum { MAX_QUERIES = 64, MAX_ANSWERS = 24 };
enum {
    FAILS = 1,
    NO_TOKEN = 2,
    NAMES_NODES = 4,
    SEES_US = 8,
    HAS_ITEM = 16,
    FORGES = 32,
    ADDS_FIELDS = 64,
    SLOW = 128
};

typedef struct {
    ph_addr to;
    uint8_t transaction[PH_KRPC_TRANSACTION_BYTES];
} query;

typedef struct {
    query at[MAX_QUERIES];
    size_t count;
} queries;

static const char SIGNED_PART[] = "3:seqi7e1:v4:item";
static ph_keypair keypair;
static uint8_t signature[PH_SIGNATURE_BYTES];

static void send_query(void *context, const ph_addr *to, ph_bytes datagram, bool is_first PH_UNUSED) {
    queries *sent = context;
    assert(ph_addr_is_public(to));
    if (sent->count == MAX_QUERIES)
        return;
    query *q = &sent->at[sent->count++];
    q->to = *to;
    memcpy(q->transaction, datagram.data + datagram.len - strlen("1:y1:qe") - sizeof q->transaction,
           sizeof q->transaction);
}

static void on_read(void *context PH_UNUSED, ph_bytes value) {
    assert(ph_bytes_equal(value, ph_text_bytes("item")));
}

static bool rewrite(void *context PH_UNUSED, ph_bytes held, ph_buf *out) {
    ph_buf_printf(out, "ours");
    return !ph_bytes_equal(held, ph_buf_bytes(out));
}

static ph_bytes take(ph_reader *in, size_t most) {
    size_t len = ph_read_be(in, 1) % (most + 1);
    return ph_read_bytes(in, PH_MIN(len, in->len));
}

static void put_string(ph_buf *out, const char *key, ph_bytes value) {
    ph_buf_printf(out, "%zu:%s%zu:", strlen(key), key, value.len);
    ph_buf_put(out, value.data, value.len);
}

static void put_fields(ph_buf *out, unsigned flags, ph_reader *in) {
    put_string(out, "id", (ph_bytes){(const uint8_t[PH_KRPC_ID_BYTES]){(uint8_t)ph_read_be(in, 1)}, PH_KRPC_ID_BYTES});
    if (!(flags & NO_TOKEN))
        put_string(out, "token", ph_text_bytes("t"));
    if (flags & NAMES_NODES) {
        ph_bytes names = take(in, 20);
        ph_buf_printf(out, "5:nodes%zu:", names.len * (PH_KRPC_ID_BYTES + 6));
        for (size_t i = 0; i < names.len; i++) /* the byte is the id, each part of the address, and the port */
            for (size_t k = 0; k < PH_KRPC_ID_BYTES + 6; k++)
                ph_buf_put(out, names.data + i, 1);
    }
    if (flags & HAS_ITEM) {
        put_string(out, "k", (ph_bytes){keypair.public_key, PH_KEY_BYTES});
        put_string(out, "sig", (ph_bytes){signature, sizeof signature});
        ph_buf_printf(out, "%s", SIGNED_PART);
    }
    if (flags & FORGES)
        put_string(out, "v", take(in, 8));
    ph_bytes more = flags & ADDS_FIELDS ? take(in, 255) : (ph_bytes){0};
    ph_buf_put(out, more.data, more.len);
}

static void put_answer(ph_buf *out, const query *asked, unsigned flags, ph_reader *in) {
    ph_buf_printf(out, "d");
    if (flags & SEES_US) {
        unsigned choice = (unsigned)ph_read_be(in, 1);
        put_string(out, "ip", (ph_bytes){(const uint8_t[]){203, 0, 113, choice / 64, 1, choice % 2}, 6});
    }
    if (flags & FAILS) {
        ph_buf_printf(out, "1:eli%de1:?", 300 + (int)ph_read_be(in, 1) % 4);
    } else {
        ph_buf_printf(out, "1:rd");
        put_fields(out, flags, in);
    }
    ph_buf_printf(out, "e");
    put_string(out, "t", (ph_bytes){asked->transaction, sizeof asked->transaction});
    ph_buf_printf(out, "1:y1:%ce", flags & FAILS ? 'e' : 'r');
}

static void answer_queries(ph_reader in) {
    static const ph_dht_calls calls = {.send = send_query, .read = on_read, .rewrite = rewrite};
    if (!keypair.secret[0]) {
        ph_keypair_from_seed(&keypair, (const uint8_t[32]){1});
        ph_sign(signature, ph_text_bytes(SIGNED_PART), &keypair);
    }
    queries sent = {0};
    ph_buf answer = {0};
    uint64_t now_ms = 1000;
    ph_addr contact = ph_addr_of((ph_bytes){(const uint8_t[]){203, 0, 113, 1}, 4}, 6881);
    ph_dht_client *client = ph_dht_client_new(AF_INET, &keypair, &calls, &sent);
    ph_dht_client_add(client, &contact, NULL);
    for (size_t step = 0, next = 0; in.len && step < MAX_ANSWERS; step++) {
        unsigned flags = (unsigned)ph_read_be(&in, 1);
        uint64_t due_ms = ph_dht_client_poll(client, PH_DHT_EAGER, now_ms += flags & SLOW ? 2500 : 100);
        assert(due_ms > now_ms);
        if (next == sent.count)
            continue;
        answer.len = 0;
        put_answer(&answer, &sent.at[next], flags, &in);
        ph_dht_client_receive(client, &sent.at[next++].to, ph_buf_bytes(&answer), now_ms);
    }
    ph_dht_client_witnesses(client, &contact, 1, now_ms);
    ph_dht_client_flush(client, now_ms);
    ph_dht_client_free(client);
    ph_buf_free(&answer);
}

static void parse_reply(ph_reader in) {
    ph_krpc_reply reply;
    if (ph_krpc_parse_reply((ph_bytes){in.data, in.len}, &reply))
        assert(reply.transaction.data > in.data && reply.transaction.data + reply.transaction.len < in.data + in.len);
}

/* A note and then entries, each of which is some zeros, bytes of the input, and zeros again. */
static void reseal(ph_reader in) {
    static const uint8_t zeros[64], key[32];
    static ph_dht_record record, again;
    uint8_t sealed[PH_DHT_RECORD_BYTES];
    ph_buf plain = {0};
    ph_buf_put_be(&plain, 1, 1);
    while (in.len) {
        size_t before = ph_read_be(&in, 1) % sizeof zeros, after = ph_read_be(&in, 1) % sizeof zeros;
        ph_bytes part = take(&in, 255);
        ph_buf_put_be(&plain, 2, before + part.len + after);
        ph_buf_put(&plain, zeros, before);
        ph_buf_put(&plain, part.data, part.len);
        ph_buf_put(&plain, zeros, after);
    }
    if (ph_dht_record_parse(&record, ph_buf_bytes(&plain))) {
        ph_dht_record_seal(sealed, &record, key);
        assert(ph_dht_record_open(&again, (ph_bytes){sealed, sizeof sealed}, key) && again.count <= record.count);
    }
    ph_buf_free(&plain);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static void (*const parsers[])(ph_reader) = {answer_queries, parse_reply, reseal};
    if (size)
        parsers[data[0] % PH_COUNT(parsers)](ph_reader_of(data + 1, size - 1));
    return 0;
}
