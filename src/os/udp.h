/* A UDP socket that moves many datagrams per system call. */
#pragma once

#include "base/addr.h"
#include "base/error.h"

#include <uv.h>

#define PH_UDP_MAX_BATCH_BYTES 65507
#define PH_UDP_MAX_SEGMENTS 64

typedef struct ph_udp ph_udp;

/* Datagrams to or from one address, end to end in one buffer. Each is `segment_bytes` long, but the last may be
 * shorter. An empty datagram is a batch of length 0. */
typedef struct {
    ph_addr remote;
    ph_addr local; /* the IP that was asked; on sending, the one to answer from, or none to let the system choose */
    uint8_t *data; /* a receiver may change it in place; sending does not */
    size_t len;
    size_t segment_bytes; /* on sending, 0 means a single datagram */
    int ttl;              /* on sending, 0 means the system's */
} ph_udp_batch;

/* Either may close the socket. */
typedef struct {
    void (*received)(void *context, ph_udp *udp, ph_udp_batch *batch);
    /* All that was waiting has been received. May be NULL. */
    void (*round_ended)(void *context, ph_udp *udp);
} ph_udp_callbacks;

enum {
    PH_UDP_DONT_FRAGMENT = 1, /* for protocols that find the path's packet size themselves */
    PH_UDP_SHARE_PORT = 2,    /* for multicast and broadcast */
    PH_UDP_ONE_FAMILY = 4,    /* 0.0.0.0 then means IPv4 alone */
};

/* No address, 0.0.0.0 and :: all mean both families, as far as the system has them. Port 0 takes a free one.
 * Fails with PH_ERR_PORT_IN_USE or PH_ERR_IO. */
int ph_udp_open(uv_loop_t *loop, const ph_addr *address, int flags, const ph_udp_callbacks *callbacks, void *context,
                ph_udp **opened, ph_error *error);
/* For each system's ph_udp_open: describes one of libuv's codes. */
int ph_udp_explain(ph_error *error, const ph_addr *address, int cause);
/* The port is free at once, and no callback follows. NULL is fine. */
void ph_udp_close(ph_udp *udp);
/* Gives the socket to another owner. */
void ph_udp_set_callbacks(ph_udp *udp, const ph_udp_callbacks *callbacks, void *context);

/* Never waits: what the system has no room or no route for is lost, and the result is then false. At most
 * PH_UDP_MAX_SEGMENTS datagrams. */
bool ph_udp_send(ph_udp *udp, const ph_udp_batch *batch);
bool ph_udp_send_to(ph_udp *udp, const ph_addr *remote, ph_bytes datagram);

uint16_t ph_udp_port(const ph_udp *udp);
/* Hears a multicast group on one interface. Doing so again changes nothing. */
void ph_udp_join(ph_udp *udp, const ph_addr *group, unsigned interface_index);

/* Steps through a received batch: `for (ph_bytes d = {0}; ph_udp_next(batch, &d);)`. */
static inline bool ph_udp_next(const ph_udp_batch *batch, ph_bytes *datagram) {
    size_t at = datagram->data ? (size_t)(datagram->data - batch->data) + datagram->len : 0;
    if (datagram->data && at == batch->len)
        return false;
    *datagram = (ph_bytes){batch->data + at, PH_MIN(batch->segment_bytes, batch->len - at)};
    return true;
}
