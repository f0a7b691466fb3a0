#include "dht/node_table.h"

/* Few enough that a new address wins within a second, and enough that two or three liars do not. */
enum { VOTERS = 7 };

static void free_node(ph_dht_node *node) {
    ph_buf_free(&node->token);
    ph_buf_free(&node->value);
    free(node);
}

void ph_dht_node_table_free(ph_dht_node_table *table) {
    while (table->count)
        free_node(table->nodes[--table->count]);
}

ph_dht_node *ph_dht_node_table_find(const ph_dht_node_table *table, const ph_addr *address) {
    for (size_t i = 0; i < table->count; i++)
        if (ph_addr_equal(&table->nodes[i]->address, address))
            return table->nodes[i];
    return NULL;
}

static void take_out(ph_dht_node_table *table, const ph_dht_node *node) {
    size_t kept = 0;
    for (size_t i = 0; i < table->count; i++)
        if (table->nodes[i] != node)
            table->nodes[kept++] = table->nodes[i];
    table->count = kept;
}

static void put_in(ph_dht_node_table *table, ph_dht_node *node) {
    size_t at = table->count++;
    for (; at && memcmp(table->nodes[at - 1]->distance, node->distance, PH_KRPC_ID_BYTES) > 0; at--)
        table->nodes[at] = table->nodes[at - 1];
    table->nodes[at] = node;
}

/* The farthest that has never answered goes first, so that made-up names cannot push real nodes out. */
static bool make_space(ph_dht_node_table *table, const uint8_t *distance, const ph_dht_node *keep) {
    ph_dht_node *worst = NULL;
    for (size_t i = 0; i < table->count; i++) {
        ph_dht_node *node = table->nodes[i];
        if (!node->is_contact && node != keep && (!worst || worst->answered_ms || !node->answered_ms))
            worst = node;
    }
    if (!worst ||
        (distance && worst->state <= PH_DHT_NODE_GOOD && memcmp(distance, worst->distance, PH_KRPC_ID_BYTES) > 0))
        return false;
    take_out(table, worst);
    free_node(worst);
    return true;
}

ph_dht_node *ph_dht_node_table_add(ph_dht_node_table *table, const ph_addr *address, const uint8_t *distance,
                                   const ph_dht_node *keep) {
    for (size_t i = 0; distance && i < table->count; i++)
        if (ph_addr_same_ip(&table->nodes[i]->address, address))
            return NULL;
    if (table->count == PH_DHT_MAX_NODES && !make_space(table, distance, keep))
        return NULL;
    ph_dht_node *node = ph_alloc(sizeof *node);
    node->address = *address;
    memset(node->distance, 0xff, sizeof node->distance);
    if (distance)
        memcpy(node->distance, distance, sizeof node->distance);
    put_in(table, node);
    return node;
}

void ph_dht_node_table_move(ph_dht_node_table *table, ph_dht_node *node, const uint8_t distance[PH_KRPC_ID_BYTES]) {
    take_out(table, node);
    memcpy(node->distance, distance, sizeof node->distance);
    put_in(table, node);
}

static size_t latest_voters(const ph_dht_node_table *table, const ph_dht_node *voters[VOTERS + 1]) {
    size_t count = 0;
    for (size_t i = 0; i < table->count; i++) {
        const ph_dht_node *node = table->nodes[i];
        if (!ph_addr_is_set(&node->seen) || node->state == PH_DHT_NODE_USELESS)
            continue;
        size_t at = count;
        for (; at && voters[at - 1]->answered_ms < node->answered_ms; at--)
            voters[at] = voters[at - 1];
        voters[at] = node;
        count = PH_MIN(count + 1, VOTERS);
    }
    return count;
}

bool ph_dht_node_table_vote(const ph_dht_node_table *table, ph_dht_outside *outside) {
    const ph_dht_node *voters[VOTERS + 1];
    size_t count = latest_voters(table, voters), most_for_port = 0;
    for (size_t i = 0; i < count; i++) {
        size_t for_ip = 0, for_port = 0;
        for (size_t j = 0; j < count; j++) {
            for_ip += ph_addr_same_ip(&voters[i]->seen, &voters[j]->seen);
            for_port += ph_addr_equal(&voters[i]->seen, &voters[j]->seen);
        }
        if (for_ip < 2 || 2 * for_ip <= count || for_port <= most_for_port)
            continue;
        most_for_port = for_port;
        *outside = (ph_dht_outside){voters[i]->seen, .port_varies = for_port < 2};
    }
    return most_for_port > 0;
}
