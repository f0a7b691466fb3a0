/* What a path uses of its endpoint. For path/ alone. */
#pragma once

#include "os/udp.h"
#include "path/candidates.h"
#include "wire/packet.h"

typedef struct ph_attachment ph_attachment;

typedef enum { PH_NEWS_RELAY, PH_NEWS_CANDIDATES, PH_NEWS_MOVED } ph_endpoint_news;

/* No callback may detach anything. */
struct ph_attachment {
    uint8_t tag[PH_PACKET_TAG_BYTES]; /* of the packets that it wants */
    ph_node_id peer;
    uint32_t short_id; /* the peer's */
    double queue_ms;   /* by how much the round trip exceeds its best on this route */
    /* `socket` and `batch`, which holds the addresses, are NULL for the relay. */
    void (*packet)(ph_attachment *attachment, ph_udp *socket, const ph_udp_batch *batch, ph_bytes packet);
    void (*news)(ph_attachment *attachment, ph_endpoint_news news);
    /* Sends the peer a packet that another member made. */
    void (*carry)(ph_attachment *attachment, ph_bytes packet);
};

/* False if the tag is taken. */
bool ph_endpoint_attach(ph_endpoint *endpoint, ph_attachment *attachment);
void ph_endpoint_detach(ph_endpoint *endpoint, ph_attachment *attachment);
/* From now until it is detached, packets are passed on between this member and the others for whom it was called. */
void ph_endpoint_relay_for(ph_endpoint *endpoint, ph_attachment *attachment);
/* One of those, or NULL. */
ph_attachment *ph_endpoint_member(const ph_endpoint *endpoint, uint32_t short_id);

const ph_endpoint_config *ph_endpoint_settings(const ph_endpoint *endpoint);
ph_udp *ph_endpoint_socket(const ph_endpoint *endpoint);
/* NULL for an endpoint that only relays. */
ph_candidates *ph_endpoint_candidates(const ph_endpoint *endpoint);
ph_nat_probe_targets ph_endpoint_nat_probe_targets(const ph_endpoint *endpoint);
bool ph_endpoint_take_lot(ph_endpoint *endpoint);

/* The room to leave before each packet for ph_endpoint_relay, which counts it in `segment_bytes`. */
size_t ph_endpoint_relay_headroom(const ph_endpoint *endpoint);
void ph_endpoint_relay(ph_endpoint *endpoint, uint16_t seat, uint8_t *packets, size_t len, size_t segment_bytes);
/* A path has gone quiet: check what this side can check. */
void ph_endpoint_doubt(ph_endpoint *endpoint);
