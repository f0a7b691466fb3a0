/* A DHT of many nodes on a simulated clock, for the product's client to work against. Each node knows a few others at
 * each distance, as in Kademlia, and holds one item by BEP 44's rules. */
#pragma once

#include "dht/client.h"

#define DHT_SIM_NODES 3000
#define DHT_SIM_CLIENTS 8

typedef enum { DHT_SIM_HONEST, DHT_SIM_DEAD, DHT_SIM_FORGETS, DHT_SIM_REPLAYS, DHT_SIM_LIES } dht_sim_kind;

typedef struct {
    uint8_t id[PH_KRPC_ID_BYTES];
    dht_sim_kind kind; /* one that LIES gives a wrong `ip`, and names a private address */
    int64_t seq;
    uint8_t signature[PH_SIGNATURE_BYTES], value;
    uint64_t window_ms[DHT_SIM_CLIENTS];
    unsigned in_window[DHT_SIM_CLIENTS];
} dht_sim_node;

/* The item is one byte, in which each client wants its own bit set. */
typedef struct {
    ph_dht_client *client;
    ph_dht_pace pace;
    ph_addr outside;
    bool is_cut_off, port_varies;
    uint8_t read_bits;
    uint64_t due_ms, queries, received_bytes;
} dht_sim_client;

typedef struct {
    uint64_t now_ms;
    dht_sim_node nodes[DHT_SIM_NODES]; /* nearest to the item first */
    dht_sim_client clients[DHT_SIM_CLIENTS];
    size_t client_count;
    unsigned most_in_10_s; /* queries of one client to one node */
} dht_sim_state;

extern dht_sim_state dht_sim;

/* A third of the nodes are dead. */
void dht_sim_start(uint64_t seed);
void dht_sim_end(void);
dht_sim_client *dht_sim_add_client(void);
void dht_sim_run(uint64_t ms);
/* How many of the nearest honest nodes hold all of those bits. */
size_t dht_sim_holders(uint8_t bits);
