#include "dht/client.h"

#include <sodium.h>

enum {
    SLOW_MS = 400,     /* the look-up moves on, though a later answer still counts */
    TIMEOUT_MS = 2000, /* several times the round trip to the far side of the world */
    FATAL_MISSES = 3,  /* of a node that has answered before */
    FATAL_LOST_PUTS = 2,
    PARDON_MS = 300000, /* how long libtorrent bans */
    TOKEN_LASTS_MS = 300000,
    LOOKUP_WIDTH = 6,
    WRITE_QUORUM = 5, /* of the nearest have answered and named nobody nearer, so they are not merely on the way */
    FEW_NODES = 3,
    NAMES_EVERY_MS = 300000, /* a liar names new nodes in every answer */
    OUTAGE_MS = 2500,
    FIRST_RESCUE_MS = 700,
    EAGER_RESCUE_MS = 2000,
    IDLE_RESCUE_MS = 10000,
    EAGER_GAP_MS = 330,
    IDLE_BYTES_PER_SECOND = 300,
    SPARE_BYTES_PER_SECOND = 100,
    HEADER_BYTES = 48,        /* UDP and IPv6 */
    USUAL_ANSWER_BYTES = 380, /* with eight nodes and no value */
    LONGEST_IDLE_GAP_MS = 4000,
    SEQ_STEPS = 1 << 20, /* a node answers an equal number as a success, and keeps the other writer's value */
    /* libtorrent bans an IP, and so a household, at 50 queries in 10 s. One process sends 11, or 14 while it punches.
     */
    NODE_BURST = 5,
    NODE_QUERIES_PER_10_S = 6,
    /* Each node that is asked takes an entry in the router's table. */
    NEW_NODE_BURST = 150,
    NEW_NODES_PER_10_S = 3,
};

struct ph_dht_client {
    int family;
    const ph_keypair *keypair;
    const ph_dht_calls *calls;
    void *context;
    uint8_t id[PH_KRPC_ID_BYTES], target[PH_KRPC_ID_BYTES];
    ph_dht_node_table table;
    ph_dht_status status;
    ph_rate new_nodes, recounts;
    uint64_t visited_ms, rescued_ms, rescue_gap_ms;
    size_t answer_bytes; /* the last visit's */
    ph_buf datagram;
};

typedef struct {
    ph_dht_node *nodes[PH_DHT_NEAREST];
    size_t count, good;
} nearest;

static bool has_id(const ph_dht_node *node) {
    return !node->is_contact || node->answered_ms;
}

static bool is_slow(const ph_dht_node *node, uint64_t now_ms) {
    return node->awaited && now_ms - node->asked_ms >= SLOW_MS;
}

static nearest find_nearest(const ph_dht_client *client, uint64_t now_ms) {
    nearest found = {0};
    for (size_t i = 0; i < client->table.count && found.count < PH_DHT_NEAREST; i++) {
        ph_dht_node *node = client->table.nodes[i];
        if (node->state == PH_DHT_NODE_GOOD ||
            (node->state == PH_DHT_NODE_NAMED && has_id(node) && !is_slow(node, now_ms))) {
            found.nodes[found.count++] = node;
            found.good += node->state == PH_DHT_NODE_GOOD;
        }
    }
    return found;
}

/* A read leaves one query for the write that may follow it. */
static bool take_query(ph_dht_node *node, ph_krpc_method method, uint64_t now_ms) {
    return ph_rate_take(&node->queries, 1, NODE_QUERIES_PER_10_S / 10.0, NODE_BURST - (method != PH_KRPC_PUT), now_ms);
}

static void send_query(ph_dht_client *client, ph_dht_node *node, ph_krpc_query query, uint64_t now_ms) {
    randombytes_buf(node->transaction, sizeof node->transaction);
    query.transaction = node->transaction;
    query.id = client->id;
    query.target = client->target;
    query.held_seq = node->seq;
    client->datagram.len = 0;
    ph_krpc_put_query(&client->datagram, &query);
    client->calls->send(client->context, &node->address, ph_buf_bytes(&client->datagram), !node->was_asked);
    node->method = query.method;
    node->awaited = node->was_asked = true;
    node->asked_ms = now_ms;
}

static bool ask(ph_dht_client *client, ph_dht_node *node, ph_krpc_method method, uint64_t now_ms) {
    bool is_new = !node->was_asked && !node->is_contact;
    if (node->awaited ||
        (is_new && !ph_rate_take(&client->new_nodes, 1, NEW_NODES_PER_10_S / 10.0, NEW_NODE_BURST, now_ms)) ||
        !take_query(node, method, now_ms))
        return false;
    node->needs_visit &= method != PH_KRPC_GET;
    send_query(client, node, (ph_krpc_query){.method = method}, now_ms);
    return true;
}

/* Until a `get` says otherwise, the node is taken to hold what was put. */
static void write_to(ph_dht_client *client, ph_dht_node *node, bool is_last, uint64_t now_ms) {
    ph_buf value = {0};
    if (!client->calls->rewrite || !client->calls->rewrite(client->context, ph_buf_bytes(&node->value), &value) ||
        (!take_query(node, PH_KRPC_PUT, now_ms) && !is_last)) {
        ph_buf_free(&value);
        return;
    }
    int64_t seq = node->seq + 1 + randombytes_uniform(SEQ_STEPS);
    send_query(client, node,
               (ph_krpc_query){.method = PH_KRPC_PUT,
                               .token = ph_buf_bytes(&node->token),
                               .value = ph_buf_bytes(&value),
                               .seq = seq,
                               .keypair = client->keypair},
               now_ms);
    ph_buf_free(&node->value);
    node->value = value;
    node->seq = node->put_seq = seq;
}

static void forget_value(ph_dht_node *node) {
    node->seq = 0;
    node->value.len = 0;
    node->token_ms = 0;
}

static void give_up(ph_dht_node *node, ph_dht_node_state why, uint64_t now_ms) {
    node->state = why;
    node->given_up_ms = now_ms;
    node->misses = node->lost_puts = 0;
    node->put_seq = 0;
    forget_value(node);
}

static void distance_of(const ph_dht_client *client, const uint8_t *id, uint8_t distance[PH_KRPC_ID_BYTES]) {
    for (size_t i = 0; i < PH_KRPC_ID_BYTES; i++)
        distance[i] = id[i] ^ client->target[i];
}

static bool can_be_asked(const ph_dht_client *client, const ph_addr *address) {
    return address->any.sa_family == client->family && ph_addr_is_unicast(address) && ph_addr_port(address);
}

/* A stranger must not be able to aim us at our own home. */
static void take_names(ph_dht_client *client, ph_dht_node *from, const ph_krpc_reply *reply, uint64_t now_ms) {
    ph_bytes names = client->family == AF_INET ? reply->nodes : reply->nodes6;
    if (from->named_others_ms && now_ms - from->named_others_ms < NAMES_EVERY_MS)
        return;
    if (from->method == PH_KRPC_GET ? names.len > 0 : from->state == PH_DHT_NODE_GOOD)
        from->named_others_ms = now_ms;
    uint8_t id[PH_KRPC_ID_BYTES], distance[PH_KRPC_ID_BYTES];
    ph_addr address;
    for (int left = 2 * PH_DHT_NEAREST;
         left && ph_krpc_next_node(&names, client->family == AF_INET ? 4 : 16, id, &address); left--) {
        distance_of(client, id, distance);
        if (can_be_asked(client, &address) && (ph_addr_is_public(&address) || !ph_addr_is_public(&from->address)))
            ph_dht_node_table_add(&client->table, &address, distance, from);
    }
}

/* False if the node is of no use. */
static bool take_item(ph_dht_client *client, ph_dht_node *node, const ph_krpc_reply *reply, uint64_t now_ms) {
    if (!reply->token.len || reply->token.len > PH_KRPC_MAX_TOKEN_BYTES || reply->seq < 0 ||
        reply->seq > INT64_MAX / 2 || (reply->value.len && !ph_krpc_item_verify(reply, client->keypair->public_key)))
        return false;
    node->token.len = 0;
    ph_buf_put(&node->token, reply->token.data, reply->token.len);
    node->token_ms = now_ms;
    if (!reply->value.len && reply->seq != node->seq) {
        /* It has lost what we thought that it held, or says nothing of an item that is not newer: ask for any. */
        bool was_filtered = node->seq != 0;
        forget_value(node);
        node->needs_visit = was_filtered && node->put_seq;
        return was_filtered;
    }
    if (reply->value.len) {
        node->value.len = 0;
        ph_buf_put(&node->value, reply->value.data, reply->value.len);
        node->seq = reply->seq;
        if (client->calls->read)
            client->calls->read(client->context, reply->value);
    }
    if (node->put_seq)
        node->lost_puts = node->seq < node->put_seq ? node->lost_puts + 1 : 0;
    node->put_seq = 0;
    return node->lost_puts < FATAL_LOST_PUTS;
}

/* While nobody answered, the fault was ours and not theirs. */
static void note_answer(ph_dht_client *client, uint64_t now_ms) {
    for (size_t i = 0; now_ms - client->status.answered_ms >= OUTAGE_MS && i < client->table.count; i++) {
        ph_dht_node *node = client->table.nodes[i];
        if (node->state == PH_DHT_NODE_SILENT && node->given_up_ms > client->status.answered_ms + TIMEOUT_MS)
            node->state = PH_DHT_NODE_NAMED;
    }
    client->status.answered_ms = now_ms;
}

static void count_vote(ph_dht_client *client, ph_dht_node *node, const ph_addr *seen, uint64_t now_ms) {
    if (!can_be_asked(client, seen))
        return;
    /* A node that changes its word may be the first to see our new address, so the others are asked too. */
    if (ph_addr_is_set(&node->seen) && !ph_addr_equal(&node->seen, seen) &&
        ph_rate_take(&client->recounts, 1, 1 / 60.0, 2, now_ms))
        ph_dht_client_hurry(client);
    node->seen = *seen;
    ph_dht_outside voted, *believed = &client->status.outside;
    if (ph_dht_node_table_vote(&client->table, &voted) &&
        !(voted.port_varies && believed->port_varies && ph_addr_same_ip(&voted.address, &believed->address)))
        *believed = voted;
}

static void take_put_reply(ph_dht_client *client, ph_dht_node *node, const ph_krpc_reply *reply) {
    client->status.has_written |= !reply->is_error;
    node->may_write = !reply->is_error; /* there may be news since */
    if (!reply->is_error)
        return;
    forget_value(node);
    node->needs_visit = true;
    if (reply->error == PH_KRPC_WRONG_CAS || reply->error == PH_KRPC_LOW_SEQ) /* another writer came first */
        node->put_seq = 0;
}

bool ph_dht_client_receive(ph_dht_client *client, const ph_addr *from, ph_bytes datagram, uint64_t now_ms) {
    ph_dht_node *node = ph_dht_node_table_find(&client->table, from);
    ph_krpc_reply reply;
    if (!node || !node->awaited || !ph_krpc_parse_reply(datagram, &reply) ||
        memcmp(reply.transaction.data, node->transaction, sizeof node->transaction) != 0)
        return false;
    node->awaited = false;
    node->misses = 0;
    note_answer(client, now_ms);
    if (node->method == PH_KRPC_PUT) {
        take_put_reply(client, node, &reply);
        return true;
    }
    client->answer_bytes = datagram.len + HEADER_BYTES;
    if (reply.is_error) {
        give_up(node, PH_DHT_NODE_USELESS, now_ms);
        return true;
    }
    uint8_t distance[PH_KRPC_ID_BYTES];
    distance_of(client, reply.id.data, distance);
    ph_dht_node_table_move(&client->table, node, distance);
    node->answered_ms = now_ms;
    take_names(client, node, &reply, now_ms);
    if (node->method == PH_KRPC_GET && take_item(client, node, &reply, now_ms))
        node->state = PH_DHT_NODE_GOOD;
    else if (node->method == PH_KRPC_GET)
        give_up(node, PH_DHT_NODE_USELESS, now_ms);
    else if (node->state == PH_DHT_NODE_SILENT)
        node->state = PH_DHT_NODE_NAMED;
    node->may_write |= node->method == PH_KRPC_GET;
    count_vote(client, node, &reply.seen, now_ms);
    return true;
}

static void expire(ph_dht_client *client, uint64_t now_ms) {
    client->status.good_nodes = 0;
    for (size_t i = 0; i < client->table.count; i++) {
        ph_dht_node *node = client->table.nodes[i];
        if (node->awaited && now_ms - node->asked_ms >= TIMEOUT_MS) {
            node->awaited = false;
            if (node->state != PH_DHT_NODE_GOOD || ++node->misses == FATAL_MISSES)
                give_up(node, PH_DHT_NODE_SILENT, now_ms);
        }
        if (node->state > PH_DHT_NODE_GOOD && now_ms - node->given_up_ms >= PARDON_MS)
            node->state = PH_DHT_NODE_NAMED;
        client->status.good_nodes += node->state == PH_DHT_NODE_GOOD && !node->misses;
    }
}

/* With too few nodes that answer: asks the first contacts, and a few that once did. */
static void rescue(ph_dht_client *client, ph_dht_pace pace, uint64_t now_ms) {
    client->status.wants_contacts = client->status.good_nodes < FEW_NODES;
    if (!client->status.wants_contacts) {
        client->rescue_gap_ms = 0;
        return;
    }
    uint64_t longest_ms = pace == PH_DHT_EAGER ? EAGER_RESCUE_MS : IDLE_RESCUE_MS;
    if (now_ms - client->rescued_ms < PH_MIN(client->rescue_gap_ms, longest_ms))
        return;
    client->rescued_ms = now_ms;
    client->rescue_gap_ms = PH_MIN(PH_MAX(2 * client->rescue_gap_ms, FIRST_RESCUE_MS), IDLE_RESCUE_MS);
    size_t first = randombytes_uniform((uint32_t)client->table.count), others = 0;
    for (size_t i = 0; i < client->table.count; i++) {
        ph_dht_node *node = client->table.nodes[(first + i) % client->table.count];
        if (node->is_contact && node->state != PH_DHT_NODE_GOOD) {
            node->awaited &= !is_slow(node, now_ms);
            ask(client, node, PH_KRPC_FIND_NODE, now_ms);
        } else if (node->state == PH_DHT_NODE_SILENT && others < FEW_NODES) {
            others += ask(client, node, PH_KRPC_GET, now_ms);
        }
    }
}

static void look_up(ph_dht_client *client, const nearest *set, uint64_t now_ms) {
    size_t width = 0;
    for (size_t i = 0; i < client->table.count; i++) {
        const ph_dht_node *node = client->table.nodes[i];
        width += node->state == PH_DHT_NODE_NAMED && node->awaited && !is_slow(node, now_ms);
    }
    for (size_t i = 0; i < set->count && width < LOOKUP_WIDTH; i++)
        if (set->nodes[i]->state == PH_DHT_NODE_NAMED)
            width += ask(client, set->nodes[i], PH_KRPC_GET, now_ms);
    /* Some nodes name no others beside an item. */
    for (size_t i = 0; i < set->count; i++)
        if (set->nodes[i]->state == PH_DHT_NODE_GOOD && !set->nodes[i]->named_others_ms)
            ask(client, set->nodes[i], PH_KRPC_FIND_NODE, now_ms);
    client->status.has_read |= set->count && set->good == set->count;
}

/* Idle visits are spaced by what they cost, since some nodes send the whole item each time. */
static uint64_t visit_gap_ms(const ph_dht_client *client, ph_dht_pace pace) {
    size_t bytes = PH_MAX(client->answer_bytes, USUAL_ANSWER_BYTES);
    if (pace == PH_DHT_EAGER)
        return EAGER_GAP_MS;
    return pace == PH_DHT_IDLE ? PH_MIN(1000 * bytes / IDLE_BYTES_PER_SECOND, LONGEST_IDLE_GAP_MS)
                               : 1000 * bytes / SPARE_BYTES_PER_SECOND;
}

static void visit(ph_dht_client *client, const nearest *set, ph_dht_pace pace, uint64_t now_ms) {
    ph_dht_node *next = NULL;
    for (size_t i = 0; i < set->count; i++) {
        ph_dht_node *node = set->nodes[i];
        if (node->state != PH_DHT_NODE_GOOD || node->awaited)
            continue;
        if (node->needs_visit) {
            ask(client, node, PH_KRPC_GET, now_ms);
        } else if (node->may_write && node->token_ms && set->good >= PH_MIN(set->count, WRITE_QUORUM)) {
            node->may_write = false;
            if (now_ms - node->token_ms < TOKEN_LASTS_MS)
                write_to(client, node, false, now_ms);
        }
        if (!node->awaited && (!next || node->asked_ms < next->asked_ms))
            next = node;
    }
    if (next && now_ms - client->visited_ms >= visit_gap_ms(client, pace) && ask(client, next, PH_KRPC_GET, now_ms))
        client->visited_ms = now_ms;
}

uint64_t ph_dht_client_poll(ph_dht_client *client, ph_dht_pace pace, uint64_t now_ms) {
    enum { BUSY_TICK_MS = 50 };
    expire(client, now_ms);
    rescue(client, pace, now_ms);
    nearest set = find_nearest(client, now_ms);
    look_up(client, &set, now_ms);
    visit(client, &set, pace, now_ms);
    bool is_busy = set.good < set.count;
    for (size_t i = 0; i < set.count; i++)
        is_busy |= set.nodes[i]->needs_visit;
    uint64_t visit_ms = client->visited_ms + visit_gap_ms(client, pace);
    return is_busy ? now_ms + BUSY_TICK_MS : visit_ms > now_ms ? visit_ms : now_ms + EAGER_GAP_MS;
}

void ph_dht_client_hurry(ph_dht_client *client) {
    client->rescue_gap_ms = PH_MIN(client->rescue_gap_ms, FIRST_RESCUE_MS);
    for (size_t i = 0; i < client->table.count; i++) {
        ph_dht_node *node = client->table.nodes[i];
        /* An answer that is on its way, or has just come, is followed by a write anyway. */
        node->needs_visit |= node->state == PH_DHT_NODE_GOOD && !node->may_write && !node->awaited;
    }
}

void ph_dht_client_flush(ph_dht_client *client, uint64_t now_ms) {
    nearest set = find_nearest(client, now_ms);
    for (size_t i = 0; i < set.count; i++)
        if (set.nodes[i]->token_ms && now_ms - set.nodes[i]->token_ms < TOKEN_LASTS_MS)
            write_to(client, set.nodes[i], true, now_ms);
}

ph_dht_client *ph_dht_client_new(int family, const ph_keypair *keypair, const ph_dht_calls *calls, void *context) {
    ph_dht_client *client = ph_alloc(sizeof *client);
    *client = (ph_dht_client){.family = family, .keypair = keypair, .calls = calls, .context = context};
    randombytes_buf(client->id, sizeof client->id);
    ph_krpc_target(client->target, keypair->public_key);
    return client;
}

void ph_dht_client_free(ph_dht_client *client) {
    if (!client)
        return;
    ph_dht_node_table_free(&client->table);
    ph_buf_free(&client->datagram);
    free(client);
}

void ph_dht_client_add(ph_dht_client *client, const ph_addr *address, const uint8_t *id) {
    uint8_t distance[PH_KRPC_ID_BYTES];
    if (!can_be_asked(client, address))
        return;
    if (id)
        distance_of(client, id, distance);
    ph_dht_node *node = ph_dht_node_table_find(&client->table, address);
    if (!node)
        node = ph_dht_node_table_add(&client->table, address, id ? distance : NULL, NULL);
    if (node && !id && !node->is_contact) {
        node->is_contact = true;
        client->rescue_gap_ms = 0;
    }
}

ph_dht_status ph_dht_client_status(const ph_dht_client *client) {
    return client->status;
}

bool ph_dht_client_good_node(const ph_dht_client *client, size_t number, ph_addr *address,
                             uint8_t id[PH_KRPC_ID_BYTES]) {
    for (size_t i = 0; i < client->table.count; i++) {
        const ph_dht_node *node = client->table.nodes[i];
        if (node->state == PH_DHT_NODE_GOOD && number-- == 0) {
            *address = node->address;
            distance_of(client, node->distance, id);
            return true;
        }
    }
    return false;
}

size_t ph_dht_client_witnesses(ph_dht_client *client, ph_addr *out, size_t most, uint64_t now_ms) {
    enum { LATELY_MS = 60000, EXTRA_BURST = 3 };
    size_t count = 0, first = randombytes_uniform((uint32_t)client->table.count);
    for (size_t i = 0; i < client->table.count && count < most; i++) {
        ph_dht_node *node = client->table.nodes[(first + i) % client->table.count];
        if (node->state == PH_DHT_NODE_GOOD && !node->misses && now_ms - node->answered_ms < LATELY_MS &&
            ph_addr_is_set(&node->seen) && ph_addr_same_ip(&node->seen, &client->status.outside.address) &&
            ph_rate_take(&node->queries, count ? 1 : 2, NODE_QUERIES_PER_10_S / 10.0, NODE_BURST + EXTRA_BURST, now_ms))
            out[count++] = node->address;
    }
    return count;
}
