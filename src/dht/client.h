/* A read-only client of the BitTorrent DHT, for one family of addresses and one mutable item. No I/O.
 *
 * It finds the nodes nearest to the item, and then visits them in turn for as long as it runs. Each is kept up to date
 * by itself: a visit reads what that node holds and, if the caller would change it, writes that back. So writers who
 * collide, and nodes that come, go or forget, all need nothing but the next visit. */
#pragma once

#include "dht/node_table.h"

#define PH_DHT_NEAREST 8

typedef struct ph_dht_client ph_dht_client;

/* None may call the client. For a look-up alone, only `send` is needed. */
typedef struct {
    /* `is_first`: nothing has been sent there yet, so it takes a new entry in the router's table. */
    void (*send)(void *context, const ph_addr *to, ph_bytes datagram, bool is_first);
    /* A value that the key has signed. It may be an old one. */
    void (*read)(void *context, ph_bytes value);
    /* Whether a node that holds this, which may be empty, should hold something else; if so, that goes into `out`. */
    bool (*rewrite)(void *context, ph_bytes held, ph_buf *out);
} ph_dht_calls;

typedef enum {
    PH_DHT_EAGER, /* three visits a second */
    PH_DHT_IDLE,  /* about 300 bytes a second */
    PH_DHT_SPARE, /* a third of that, beside another family that works */
} ph_dht_pace;

typedef struct {
    uint64_t answered_ms; /* 0 if no node ever has */
    size_t good_nodes;
    bool has_read;       /* the look-up has ended once, and the nearest nodes have said what they hold */
    bool has_written;    /* a node has taken a value of ours */
    bool wants_contacts; /* it knows too few nodes that answer */
    ph_dht_outside outside;
} ph_dht_status;

/* `keypair` and `calls` must outlive it. */
ph_dht_client *ph_dht_client_new(int family, const ph_keypair *keypair, const ph_dht_calls *calls, void *context);
void ph_dht_client_free(ph_dht_client *client);

/* A first contact, with a NULL `id`; or a node from an earlier run. One of the other family is ignored. */
void ph_dht_client_add(ph_dht_client *client, const ph_addr *address, const uint8_t *id);
/* False unless it was an answer that was awaited. */
bool ph_dht_client_receive(ph_dht_client *client, const ph_addr *from, ph_bytes datagram, uint64_t now_ms);
/* Call it after each of the others. Returns the next deadline. */
uint64_t ph_dht_client_poll(ph_dht_client *client, ph_dht_pace pace, uint64_t now_ms);
/* There is something new to write, or the network has changed: visits all the nearest as soon as their limits allow. */
void ph_dht_client_hurry(ph_dht_client *client);
/* A last write, from what the nodes are known to hold, with no answer awaited. */
void ph_dht_client_flush(ph_dht_client *client, uint64_t now_ms);

ph_dht_status ph_dht_client_status(const ph_dht_client *client);
/* The good node of that number, nearest first; false past the last. */
bool ph_dht_client_good_node(const ph_dht_client *client, size_t number, ph_addr *address,
                             uint8_t id[PH_KRPC_ID_BYTES]);
/* Up to `most` nodes that report our address truly, for the caller to ask from other sockets. That is counted. */
size_t ph_dht_client_witnesses(ph_dht_client *client, ph_addr *out, size_t most, uint64_t now_ms);
