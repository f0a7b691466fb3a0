/* An admitted QUIC connection to one member, which outlives every path beneath it. It carries channels of messages,
 * byte streams and datagrams. */
#pragma once

#include "link/stream.h"
#include "path/path.h"

typedef struct ph_link ph_link;

/* Messages arrive whole, and in order within a channel. The last channel yields to all other traffic; the others go
 * before it. */
#define PH_LINK_CHANNELS 4
#define PH_LINK_MAX_MESSAGE_BYTES (4 << 20)
#define PH_LINK_LOW_WATER_BYTES (128 << 10)
/* A member that lets this much wait on one channel loses its link. */
#define PH_LINK_MAX_BACKLOG_BYTES (32 << 20)
/* Streams that the other side may have open at once. */
#define PH_LINK_MAX_STREAMS 2048

typedef enum {
    PH_LINK_GOODBYE,   /* the member left */
    PH_LINK_REFUSED,   /* the member does not admit us */
    PH_LINK_UNPROVEN,  /* it lacks the code or the key, or the handshake never ended */
    PH_LINK_SILENT,    /* nothing was heard for over a minute */
    PH_LINK_RESTARTED, /* it has begun a new link, which a new one of ours will meet */
    PH_LINK_BROKEN,    /* either side broke the protocol or a limit */
} ph_link_end;

/* Each comes from the loop, never from within a ph_link_* or ph_stream_* call, and may close the link. */
typedef struct {
    /* Both sides have proven their keys and the code. Nothing but `ended` comes before. */
    void (*ready)(void *context);
    void (*message)(void *context, size_t channel, ph_bytes message);
    /* The channel's backlog has fallen below PH_LINK_LOW_WATER_BYTES. */
    void (*drained)(void *context, size_t channel);
    void (*path_changed)(void *context);
    /* Close the link, and any streams with it. */
    void (*ended)(void *context, ph_link_end why);
} ph_link_callbacks;

/* For whoever uses streams and datagrams. Neither may close the link. */
typedef struct {
    /* The stream is the callee's: ph_stream_attach or ph_stream_close it. */
    void (*stream)(void *context, ph_stream *stream);
    void (*datagram)(void *context, ph_bytes datagram);
} ph_link_traffic;

/* The keys must outlive the link. Of the two sides, the one with the smaller id dials. */
typedef struct {
    const ph_keypair *keypair;
    ph_node_id self, peer;        /* the peer's must certify the key that it proves */
    const uint8_t *admission_key; /* 32 bytes */
} ph_link_config;

typedef struct {
    uint8_t key[PH_KEY_BYTES]; /* once ready */
    ph_path_kind path;
    double rtt_ms;
    uint64_t silent_ms;
    uint64_t sent_bytes, received_bytes;
} ph_link_info;

/* One link to each peer on an endpoint. NULL if the process is out of descriptors. */
ph_link *ph_link_new(uv_loop_t *loop, ph_endpoint *endpoint, const ph_link_config *config,
                     const ph_link_callbacks *callbacks, void *context);
/* Tells the peer why, and frees the link with its streams. No callback follows. NULL is fine. */
void ph_link_close(ph_link *link, ph_link_end why);
/* The peer's seat on the relay, or -1 while it has none. */
void ph_link_set_seat(ph_link *link, int seat);
/* For showing it routes to try. The handshake waits for a seat, or for one of those to work. */
ph_path *ph_link_path(const ph_link *link);
ph_link_info ph_link_describe(const ph_link *link);

/* The rest is for a link that is ready. */

/* Copies the message. */
void ph_link_send(ph_link *link, size_t channel, ph_bytes message);
/* Bytes on the channel that have not been sent once yet. */
size_t ph_link_backlog(const ph_link *link, size_t channel);

/* With NULL, as at first, the peer's streams are reset and its datagrams dropped. */
void ph_link_set_traffic(ph_link *link, const ph_link_traffic *traffic, void *context);
/* NULL while PH_LINK_MAX_STREAMS are open. */
ph_stream *ph_link_open_stream(ph_link *link);
/* What one datagram can hold on the present path; at least 1,160 bytes. */
size_t ph_link_datagram_bytes(const ph_link *link);
/* Whether datagrams of this many bytes in all can be queued now. */
bool ph_link_datagram_room(const ph_link *link, size_t bytes);
/* Queues the two parts as one datagram, which may be lost. */
void ph_link_send_datagram(ph_link *link, ph_bytes head, ph_bytes body);
