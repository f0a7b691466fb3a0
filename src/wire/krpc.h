/* The BitTorrent DHT's messages (BEP 5, 43 and 44), as far as a client that answers nothing needs them. */
#pragma once

#include "base/addr.h"
#include "base/keys.h"

#define PH_KRPC_ID_BYTES 20
#define PH_KRPC_TRANSACTION_BYTES 4
#define PH_KRPC_MAX_TOKEN_BYTES 64
#define PH_KRPC_MAX_VALUE_BYTES 996 /* 1,000 once encoded */

enum { PH_KRPC_WRONG_CAS = 301, PH_KRPC_LOW_SEQ = 302 };

typedef enum { PH_KRPC_PING, PH_KRPC_FIND_NODE, PH_KRPC_GET, PH_KRPC_PUT } ph_krpc_method;

typedef struct {
    ph_krpc_method method;
    const uint8_t *transaction, *id;
    const uint8_t *target; /* FIND_NODE and GET */
    int64_t held_seq;      /* GET asks only for a newer item, and PUT replaces only this one; 0 for neither */
    /* PUT: */
    ph_bytes token, value;
    int64_t seq;
    const ph_keypair *keypair;
} ph_krpc_query;

/* What it lacks is empty or 0. It points into the datagram. */
typedef struct {
    bool is_error;
    int64_t error;
    ph_bytes transaction, id, token, nodes, nodes6, key, signature, value;
    int64_t seq;
    ph_addr seen; /* the asker's address */
} ph_krpc_reply;

/* None of Porthole's own packets starts so. */
static inline bool ph_krpc_matches(ph_bytes datagram) {
    return datagram.data && datagram.len && datagram.data[0] == 'd';
}

void ph_krpc_put_query(ph_buf *out, const ph_krpc_query *query);
/* False for a query, and for anything malformed. */
bool ph_krpc_parse_reply(ph_bytes datagram, ph_krpc_reply *reply);
/* Takes one off `nodes` or `nodes6`, whose IPs have 4 or 16 bytes. False at the end. */
bool ph_krpc_next_node(ph_bytes *nodes, size_t ip_bytes, uint8_t id[PH_KRPC_ID_BYTES], ph_addr *address);

/* Where the item of a key lies. */
void ph_krpc_target(uint8_t target[PH_KRPC_ID_BYTES], const uint8_t key[PH_KEY_BYTES]);
/* Whether the reply's item is signed by that key. */
bool ph_krpc_item_verify(const ph_krpc_reply *reply, const uint8_t key[PH_KEY_BYTES]);
