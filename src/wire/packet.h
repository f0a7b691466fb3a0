/* The packets between two members, the same on every path: QUIC's behind a short header, their parity, and the pings
 * that test a path. Each starts with a type and the tag of its direction. */
#pragma once

#include "base/keys.h"

#define PH_PACKET_TAG_BYTES 4
#define PH_PACKET_HEADER_BYTES 8
#define PH_PING_BYTES 28
#define PH_SHORT_NODE_BYTES 4
/* A ping of this size measures a queue, and its answer tells when it arrived. */
#define PH_GAUGE_PING_BYTES 33
/* QUIC's smallest packet size with our header: a path that cannot carry this is of no use. */
#define PH_PACKET_FULL_BYTES (1200 + PH_PACKET_HEADER_BYTES)
#define PH_PACKET_MAX_BYTES 1500

/* What marks the packets from one member to another. */
typedef struct {
    uint8_t tag[PH_PACKET_TAG_BYTES];
    uint8_t mac_key[16];
} ph_direction;

ph_direction ph_direction_of(const uint8_t probe_key[32], const ph_node_id *from, const ph_node_id *to);
/* Tells the members of one room apart, two processes of one user too. Never 0. */
uint32_t ph_short_node(const ph_node_id *id);
/* NULL if the packet is too short to have one. */
const uint8_t *ph_packet_tag(ph_bytes packet);

/* How many of the receiver's packets the sender has lately missed. From LIGHT on, it wants parity. */
typedef enum { PH_LOSS_NONE, PH_LOSS_RARE, PH_LOSS_LIGHT, PH_LOSS_MEDIUM, PH_LOSS_HEAVY } ph_loss_level;

/* A signal inside the link: this type, and a byte that says which packets its sender understands. */
#define PH_SIGNAL_FEATURES 0x10
enum { PH_PATH_FEATURE_WAITING = 1, PH_PATH_FEATURE_ROWS = 2, PH_PATH_FEATURE_FRAGMENTS = 4 };

typedef struct {
    ph_loss_level loss;
    uint16_t number;    /* counts every packet, copies too, so that loss shows below QUIC */
    uint8_t generation; /* stands for the dialling side's made-up address */
    bool may_wait;      /* a download's, for those before it. Only towards PH_PATH_FEATURE_WAITING */
} ph_packet_header;

void ph_packet_put_header(uint8_t out[PH_PACKET_HEADER_BYTES], const ph_direction *direction,
                          const ph_packet_header *header);
bool ph_packet_parse_header(ph_bytes packet, ph_packet_header *header);

#define PH_PARITY_MAX_GROUP 32
#define PH_PARITY_MAX_ROWS 4

/* It is followed by a weighted sum of what follows the headers of `count` packets, 2 to PH_PARITY_MAX_GROUP of them. */
typedef struct {
    uint16_t first;
    uint8_t count;
    uint8_t row; /* above 0 only towards PH_PATH_FEATURE_ROWS */
} ph_parity_header;

void ph_parity_put_header(uint8_t out[PH_PACKET_HEADER_BYTES], const ph_direction *direction,
                          const ph_parity_header *header);
bool ph_parity_parse_header(ph_bytes packet, ph_parity_header *header);

typedef struct {
    bool is_answer;
    uint64_t link;    /* grows with each link that the sender makes */
    uint32_t sent_us; /* the pinger's clock; an answer repeats it */
    uint16_t bytes;   /* the ping's size with its padding; an answer repeats it, and has no padding */
    uint8_t switches; /* how often the sender has changed paths */
    uint32_t relay;   /* the member through whom it goes, as ph_short_node; or 0 */
    bool has_arrival;
    uint32_t arrived_us; /* in an answer, the answerer's clock. Not authenticated */
} ph_ping;

/* Returns the packet's size. */
size_t ph_ping_put(uint8_t out[PH_PACKET_MAX_BYTES], const ph_direction *direction, const ph_ping *ping);
/* By its type alone: a ping or an answer. */
bool ph_packet_is_ping(ph_bytes packet);
/* False unless it is a ping or an answer, made with this direction's key. */
bool ph_ping_parse(ph_bytes packet, const ph_direction *direction, ph_ping *ping);
