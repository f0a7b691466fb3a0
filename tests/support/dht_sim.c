#include "support/dht_sim.h"

#include "support/test.h"

#include <inttypes.h>

enum { PORT = 6881, MAX_IN_FLIGHT = 1024, STEP_MS = 10, VALUE_BYTES = 1 };

typedef struct {
    uint64_t due_ms;
    size_t client, node;
    bool is_answer;
    ph_buf bytes;
} datagram;

dht_sim_state dht_sim;
static datagram in_flight[MAX_IN_FLIGHT];
static size_t in_flight_count;
static ph_keypair keypair;
static uint8_t target[PH_KRPC_ID_BYTES];
static uint64_t sim_seed;

static ph_addr address_of(size_t node) {
    return ph_addr_of((ph_bytes){(const uint8_t[]){198, 20, (uint8_t)(node >> 8), (uint8_t)node}, 4}, PORT);
}

static void launch(size_t client, size_t node, bool is_answer, ph_bytes bytes) {
    if (dht_sim.clients[client].is_cut_off)
        return;
    assert_true(in_flight_count < MAX_IN_FLIGHT);
    datagram *d = &in_flight[in_flight_count++];
    *d = (datagram){dht_sim.now_ms + 20 + node * 37 % 100, client, node, is_answer, {0}};
    ph_buf_put(&d->bytes, bytes.data, bytes.len);
}

static void send_query(void *context, const ph_addr *to, ph_bytes query, bool is_first PH_UNUSED) {
    dht_sim_client *from = context;
    size_t client = (size_t)(from - dht_sim.clients), number = ph_load_be(ph_addr_ip(to).data + 2, 2);
    assert_true(ph_addr_is_public(to));
    dht_sim_node *node = &dht_sim.nodes[number];
    if (dht_sim.now_ms - node->window_ms[client] >= 10000) {
        node->window_ms[client] = dht_sim.now_ms;
        node->in_window[client] = 0;
    }
    node->in_window[client]++;
    dht_sim.most_in_10_s = PH_MAX(dht_sim.most_in_10_s, node->in_window[client]);
    from->queries++;
    if (node->kind != DHT_SIM_DEAD)
        launch(client, number, false, query);
}

/* What follows `key` in a query, or NULL. */
static const uint8_t *after(const ph_buf *query, const char *key) {
    for (size_t at = 0, len = strlen(key); at + len <= query->len; at++)
        if (memcmp(query->data + at, key, len) == 0)
            return query->data + at + len;
    return NULL;
}

static int64_t number_after(const ph_buf *query, const char *key) {
    const uint8_t *digits = after(query, key);
    return digits ? strtoll((const char *)digits, NULL, 10) : 0;
}

static void put_string(ph_buf *out, const char *key, const void *bytes, size_t len) {
    ph_buf_printf(out, "%zu:%s%zu:", strlen(key), key, len);
    ph_buf_put(out, bytes, len);
}

static void put_compact(ph_buf *out, ph_addr address) {
    ph_buf_put(out, ph_addr_ip(&address).data, 4);
    ph_buf_put_be(out, 2, ph_addr_port(&address));
}

/* A node knows eight in a range about eight times nearer than itself, and the nearest know their neighbours. */
static void put_names(ph_buf *out, size_t number) {
    ph_buf names = {0};
    size_t range = number / 8;
    for (size_t i = 0; i < PH_DHT_NEAREST; i++) {
        size_t named = range > 16 ? (number * 31 + i * range / 8) % range : (number * 5 + i * 3) % 32;
        ph_buf_put(&names, dht_sim.nodes[named].id, PH_KRPC_ID_BYTES);
        bool is_trap = dht_sim.nodes[number].kind == DHT_SIM_LIES && i == 0;
        put_compact(&names,
                    is_trap ? ph_addr_of((ph_bytes){(const uint8_t[]){192, 168, 0, 1}, 4}, 80) : address_of(named));
    }
    put_string(out, "nodes", names.data, names.len);
    ph_buf_free(&names);
}

/* Returns the error's code, or 0. */
static int take_put(dht_sim_node *node, const ph_buf *query) {
    int64_t seq = number_after(query, "3:seqi"), cas = number_after(query, "3:casi");
    if (node->kind == DHT_SIM_FORGETS || (node->kind == DHT_SIM_REPLAYS && node->seq))
        return 0;
    if (node->seq && cas && cas != node->seq)
        return PH_KRPC_WRONG_CAS;
    if (seq <= node->seq)
        return seq < node->seq ? PH_KRPC_LOW_SEQ : 0;
    node->seq = seq;
    node->value = *after(query, "2:ok1:v1:");
    memcpy(node->signature, after(query, "3:sig64:"), sizeof node->signature);
    return 0;
}

static void answer(const datagram *d) {
    dht_sim_node *node = &dht_sim.nodes[d->node];
    const dht_sim_client *client = &dht_sim.clients[d->client];
    bool is_put = after(&d->bytes, "1:q3:put"), is_get = after(&d->bytes, "1:q3:get");
    int error = is_put ? take_put(node, &d->bytes) : 0;
    ph_buf out = {0};
    ph_buf_printf(&out, "d1:eli%de0:e2:ip6:", error);
    put_compact(&out, node->kind == DHT_SIM_LIES ? address_of(0)
                      : client->port_varies      ? ph_addr_with_port(&client->outside, (uint16_t)(2000 + d->node))
                                                 : client->outside);
    ph_buf_printf(&out, "1:rd");
    put_string(&out, "id", node->id, sizeof node->id);
    if (!is_put)
        put_names(&out, d->node);
    if (is_get && node->seq)
        ph_buf_printf(&out, "3:seqi%" PRId64 "e", node->seq);
    if (is_get && node->seq > number_after(&d->bytes, "3:seqi")) {
        put_string(&out, "k", keypair.public_key, PH_KEY_BYTES);
        put_string(&out, "sig", node->signature, sizeof node->signature);
        put_string(&out, "v", &node->value, VALUE_BYTES);
    }
    ph_buf_printf(&out, "%se", is_get ? "5:token2:ok" : "");
    put_string(&out, "t", after(&d->bytes, "2:roi1e1:t4:"), PH_KRPC_TRANSACTION_BYTES);
    ph_buf_printf(&out, "1:y1:%ce", error ? 'e' : 'r');
    launch(d->client, d->node, true, ph_buf_bytes(&out));
    ph_buf_free(&out);
}

static void on_read(void *context, ph_bytes value) {
    ((dht_sim_client *)context)->read_bits |= value.data[0];
}

static bool rewrite(void *context, ph_bytes held, ph_buf *out) {
    unsigned bit = 1U << ((dht_sim_client *)context - dht_sim.clients), bits = held.len ? held.data[0] : 0;
    ph_buf_put_be(out, VALUE_BYTES, bits | bit);
    return !(bits & bit);
}

void dht_sim_start(uint64_t seed) {
    memset(&dht_sim, 0, sizeof dht_sim);
    dht_sim.now_ms = 100000;
    sim_seed = seed;
    uint8_t key_seed[32];
    test_random_bytes(&sim_seed, key_seed, sizeof key_seed);
    ph_keypair_from_seed(&keypair, key_seed);
    ph_krpc_target(target, keypair.public_key);
    for (size_t i = 0; i < DHT_SIM_NODES; i++) {
        dht_sim_node *node = &dht_sim.nodes[i];
        memcpy(node->id, target, sizeof target);
        ph_store_be(node->id, 2, ph_load_be(target, 2) ^ (i + 1));
        node->kind = test_random_below(&sim_seed, 3) || i == DHT_SIM_NODES - 1 ? DHT_SIM_HONEST : DHT_SIM_DEAD;
    }
}

void dht_sim_end(void) {
    for (size_t i = 0; i < dht_sim.client_count; i++)
        ph_dht_client_free(dht_sim.clients[i].client);
    while (in_flight_count)
        ph_buf_free(&in_flight[--in_flight_count].bytes);
}

dht_sim_client *dht_sim_add_client(void) {
    static const ph_dht_calls calls = {send_query, on_read, rewrite};
    dht_sim_client *made = &dht_sim.clients[dht_sim.client_count++];
    ph_addr contact = address_of(DHT_SIM_NODES - 1);
    made->outside = ph_addr_of((ph_bytes){(const uint8_t[]){198, 51, 100, (uint8_t)dht_sim.client_count}, 4}, 4000);
    made->client = ph_dht_client_new(AF_INET, &keypair, &calls, made);
    ph_dht_client_add(made->client, &contact, NULL);
    return made;
}

static void deliver(datagram d) {
    dht_sim_client *to = &dht_sim.clients[d.client];
    ph_addr from = address_of(d.node);
    if (d.is_answer) {
        to->received_bytes += d.bytes.len + 28;
        to->due_ms = 0;
        ph_dht_client_receive(to->client, &from, ph_buf_bytes(&d.bytes), dht_sim.now_ms);
    } else {
        answer(&d);
    }
    ph_buf_free(&d.bytes);
}

void dht_sim_run(uint64_t ms) {
    for (uint64_t end_ms = dht_sim.now_ms + ms; dht_sim.now_ms < end_ms; dht_sim.now_ms += STEP_MS) {
        for (size_t i = in_flight_count; i-- > 0;) {
            datagram d = in_flight[i];
            if (d.due_ms > dht_sim.now_ms)
                continue;
            in_flight[i] = in_flight[--in_flight_count];
            deliver(d);
        }
        for (dht_sim_client *c = dht_sim.clients; c < dht_sim.clients + dht_sim.client_count; c++)
            if (dht_sim.now_ms >= c->due_ms)
                c->due_ms = ph_dht_client_poll(c->client, c->pace, dht_sim.now_ms);
    }
}

size_t dht_sim_holders(uint8_t bits) {
    size_t holders = 0;
    for (size_t i = 0, honest = 0; honest < PH_DHT_NEAREST; i++) {
        honest += dht_sim.nodes[i].kind == DHT_SIM_HONEST;
        holders += dht_sim.nodes[i].kind == DHT_SIM_HONEST && (dht_sim.nodes[i].value & bits) == bits;
    }
    return holders;
}
