/* The DHT nodes that a client knows, nearest to its one target first, and what each has told it. For dht/ alone. */
#pragma once

#include "base/rate.h"
#include "wire/krpc.h"

/* A look-up on the public DHT hears of some hundreds, most of them too far away to matter. */
#define PH_DHT_MAX_NODES 128

typedef enum {
    PH_DHT_NODE_NAMED, /* it has not answered a `get` yet */
    PH_DHT_NODE_GOOD,
    PH_DHT_NODE_SILENT,
    PH_DHT_NODE_USELESS, /* it lies, does not know `get`, or does not keep what is put */
} ph_dht_node_state;

typedef struct {
    ph_addr address;
    uint8_t distance[PH_KRPC_ID_BYTES]; /* all ones for a first contact that has not said its id */
    bool is_contact, was_asked;
    ph_dht_node_state state;
    unsigned misses, lost_puts;
    uint64_t answered_ms, given_up_ms, named_others_ms;
    ph_addr seen; /* us, by its last answer */
    ph_rate queries;

    bool awaited;
    ph_krpc_method method;
    uint8_t transaction[PH_KRPC_TRANSACTION_BYTES];
    uint64_t asked_ms;

    ph_buf token, value;
    uint64_t token_ms;
    int64_t seq;      /* of `value`; 0 if it holds none, or we do not know */
    int64_t put_seq;  /* of our put, until a `get` shows whether it was kept */
    bool needs_visit; /* before its turn */
    bool may_write;   /* it has just answered, and the caller has not been asked about its value since */
} ph_dht_node;

/* All zero is empty. */
typedef struct {
    ph_dht_node *nodes[PH_DHT_MAX_NODES];
    size_t count;
} ph_dht_node_table;

void ph_dht_node_table_free(ph_dht_node_table *table);
ph_dht_node *ph_dht_node_table_find(const ph_dht_node_table *table, const ph_addr *address);
/* `distance` is NULL for a first contact. NULL if every place is taken by a better node, or one at that IP is known:
 * one machine must not fill the nearest places. A full table may free any node but `keep`. */
ph_dht_node *ph_dht_node_table_add(ph_dht_node_table *table, const ph_addr *address, const uint8_t *distance,
                                   const ph_dht_node *keep);
void ph_dht_node_table_move(ph_dht_node_table *table, ph_dht_node *node, const uint8_t distance[PH_KRPC_ID_BYTES]);

typedef struct {
    ph_addr address; /* none until several nodes agree */
    bool port_varies;
} ph_dht_outside;

/* Our address as most of the latest answers have it; false if they do not agree. */
bool ph_dht_node_table_vote(const ph_dht_node_table *table, ph_dht_outside *outside);
