/* One peer's connection: a carrier, and for a Porthole that was met through a relay a QUIC link that takes over from
 * it. */
#include "nodera/net/internal.h"

#include "base/log.h"
#include "base/text.h"
#include "wire/public.h"

#include <sodium.h>

enum { CROSSING_MS = 5000 }; /* a later second carrier is no crossing dial: the peer has lost the first */
enum { MAX_PINS = 4096, MAX_PACKET_BACKLOG_BYTES = 1 << 20, MAX_EARLY_BYTES = 8 << 20 };
enum { SMALL_CHANNEL = 0, BULK_CHANNEL = PH_LINK_CHANNELS - 1 };

typedef struct {
    ph_node_id id;
    uint8_t key[PH_KEY_BYTES];
} pin;

void ph_connection_free(ph_connection *c) {
    ph_link_close(c->link, PH_LINK_GOODBYE);
    ph_endpoint_close(c->endpoint);
    ph_nodera_carrier_close(c->carrier);
    ph_timer_close(c->end);
    ph_buf_free(&c->early);
    free(c);
}

static void on_end(void *context) {
    ph_connection *c = context;
    ph_mesh_detach(c->peer, uv_now(c->net->loop));
    ph_map_remove(&c->net->connections, &c->id);
    ph_connection_free(c);
}

static void end_soon(void *context) {
    ph_timer_after(((ph_connection *)context)->end, 0);
}

static void send_frame(void *context, ph_bytes frame, bool bulk) {
    ph_connection *c = context;
    c->info.sent_bytes += frame.len;
    c->net->totals.sent_bytes += frame.len;
    if (c->sends_by_link && frame.len <= PH_LINK_MAX_MESSAGE_BYTES)
        ph_link_send(c->link, bulk ? BULK_CHANNEL : SMALL_CHANNEL, frame);
    else if (c->carrier)
        ph_nodera_carrier_send(c->carrier, frame);
}

static size_t backlog(void *context) {
    const ph_connection *c = context;
    return (c->sends_by_link ? ph_link_backlog(c->link, BULK_CHANNEL) : 0) +
           (c->carrier ? ph_nodera_carrier_backlog(c->carrier) : 0);
}

static bool relayed(void *context) {
    const ph_connection *c = context;
    return c->is_circuit && !(c->sends_by_link && ph_link_describe(c->link).path != PH_PATH_RELAYED);
}

static void on_frame(void *context, ph_bytes frame) {
    ph_connection *c = context;
    c->info.received_bytes += frame.len;
    c->net->totals.received_bytes += frame.len;
    ph_mesh_receive(c->peer, frame, uv_now(c->net->loop));
}

static void on_drained(void *context) {
    ph_mesh_drained(((ph_connection *)context)->peer);
}

static void hear_by_link(ph_connection *c) {
    ph_buf early = c->early;
    c->early = (ph_buf){0};
    c->hears_by_link = true;
    for (ph_reader frames = ph_reader_of(early.data, early.len); frames.len;)
        on_frame(c, ph_read_sized(&frames, 4));
    ph_buf_free(&early);
}

/* A relay ends a circuit that has fallen idle. */
static void on_carrier_ended(void *context) {
    ph_connection *c = context;
    ph_nodera_carrier_close(c->carrier);
    c->carrier = NULL;
    if (!c->is_circuit || relayed(c))
        end_soon(c);
    else
        hear_by_link(c);
}

static void put_packet(const ph_connection *c, ph_bytes packet) {
    ph_buf frame = {0};
    ph_put_quic_packet(&frame, &(ph_quic_packet){.packet = packet});
    ph_nodera_carrier_send(c->carrier, ph_buf_bytes(&frame));
    ph_buf_free(&frame);
}

static void relay_packets(void *context, uint16_t seat PH_UNUSED, ph_bytes bytes, size_t segment_bytes) {
    const ph_connection *c = context;
    size_t each = segment_bytes ? segment_bytes : bytes.len;
    for (size_t at = 0;
         at < bytes.len && c->carrier && ph_nodera_carrier_backlog(c->carrier) < MAX_PACKET_BACKLOG_BYTES; at += each)
        put_packet(c, (ph_bytes){bytes.data + at, PH_MIN(each, bytes.len - at)});
}

static void on_path_changed(void *context) {
    ph_connection *c = context;
    bool is_direct = ph_link_describe(c->link).path != PH_PATH_RELAYED;
    if (!c->carrier && !is_direct) {
        end_soon(c);
    } else if (c->carrier && c->link_ready && is_direct && !c->sends_by_link) {
        put_packet(c, (ph_bytes){0});
        c->sends_by_link = true;
        ph_log("public: a peer has moved from the relay to a direct path");
    }
    on_drained(c);
}

static void on_link_ready(void *context) {
    ((ph_connection *)context)->link_ready = true;
    on_path_changed(context);
}

static void on_link_message(void *context, size_t channel PH_UNUSED, ph_bytes frame) {
    ph_connection *c = context;
    if (c->hears_by_link)
        on_frame(c, frame);
    else if (c->early.len < MAX_EARLY_BYTES)
        ph_buf_put_sized(&c->early, 4, frame);
    else
        end_soon(c);
}

static void on_link_drained(void *context, size_t channel PH_UNUSED) {
    on_drained(context);
}

static void on_link_ended(void *context, ph_link_end why) {
    ph_connection *c = context;
    ph_link_close(c->link, why);
    c->link = NULL;
    if (c->sends_by_link || c->hears_by_link)
        end_soon(c);
    c->sends_by_link = false;
}

/* A link's ids certify their keys, which a Nodera identity's does not. */
static void open_link(ph_connection *c) {
    static const ph_relay_carrier carrier = {.send = relay_packets};
    static const ph_link_callbacks on_link = {on_link_ready, on_link_message, on_link_drained, on_path_changed,
                                              on_link_ended};
    const ph_net_config *own = &c->net->config;
    ph_link_config link = {own->keypair, ph_node_id_of(own->keypair->public_key, 0), ph_node_id_of(c->key, 0),
                           c->secret};
    ph_endpoint_config endpoint = {link.self, c->secret, own->paths, &carrier, c};
    endpoint.options.port_mapping = false; /* a mapping for each peer would fill the router's table */
    if (ph_endpoint_new(c->net->loop, &endpoint, &c->endpoint, NULL))
        return;
    ph_endpoint_set_probe(c->endpoint, &c->address, 0);
    if ((c->link = ph_link_new(c->net->loop, c->endpoint, &link, &on_link, c)))
        ph_link_set_seat(c->link, 0);
}

static ph_connection *connection_of(const ph_net *net, const ph_peer *peer) {
    return ph_map_get(&net->connections, ph_peer_id(peer));
}

static bool may_upgrade(const ph_connection *c) {
    return c->is_circuit && !c->endpoint && !c->net->config.paths.relay_only;
}

static void on_up(void *context, ph_peer *peer) {
    ph_connection *c = connection_of(context, peer);
    if (!may_upgrade(c) || !ph_peer_has_feature(peer, PH_FEATURE_PUBLIC) ||
        ph_node_id_compare(&c->net->config.id, &c->id) > 0)
        return;
    randombytes_buf(c->secret, sizeof c->secret);
    ph_peer_send(peer, &ph_kind_quic_offer, &(ph_quic_offer){.secret = c->secret});
    open_link(c);
}

static void on_offer(void *context, ph_peer *peer, const ph_message *message) {
    ph_connection *c = connection_of(context, peer);
    if (!may_upgrade(c))
        return;
    memcpy(c->secret, ph_as_quic_offer(message)->secret, sizeof c->secret);
    open_link(c);
}

static void on_packet(void *context, ph_peer *peer, const ph_message *message) {
    ph_connection *c = connection_of(context, peer);
    ph_bytes packet = ph_as_quic_packet(message)->packet;
    if (!c->link || (c->hears_by_link && !c->carrier))
        return;
    if (packet.len)
        ph_endpoint_receive(c->endpoint, packet);
    else
        hear_by_link(c);
}

const ph_mesh_observer ph_connection_upgrader = {
    .handlers = (const ph_handler[]){{&ph_kind_quic_offer, on_offer}, {&ph_kind_quic_packet, on_packet}, {0}},
    .up = on_up};

/* An id belongs to the key that it certifies, and else to the first that was seen with it. */
static bool owns_id(ph_net *net, const ph_answer *peer) {
    if (!net->pins.key_bytes)
        net->pins = PH_MAP(pin, id);
    pin *known = ph_map_get(&net->pins, &peer->id);
    if (known && memcmp(known->key, peer->key, PH_KEY_BYTES) != 0 && !ph_node_id_certifies(&peer->id, peer->key))
        return false;
    if (!known && net->pins.count < MAX_PINS)
        ph_map_add(&net->pins, known = ph_memdup(&(pin){.id = peer->id}, sizeof *known));
    if (known)
        memcpy(known->key, peer->key, PH_KEY_BYTES);
    return true;
}

/* Of two carriers that crossed, both sides keep the direct one, and else the one that the smaller id dialled. */
static bool outlasts(const ph_connection *old, const ph_answer *peer, bool is_circuit, bool dialled) {
    const ph_net *net = old->net;
    if (memcmp(old->key, peer->key, PH_KEY_BYTES) != 0)
        return !ph_node_id_certifies(&peer->id, peer->key);
    if (old->dialled == dialled || uv_now(net->loop) - old->since_ms > CROSSING_MS || ph_timer_is_set(old->end))
        return false;
    return old->is_circuit != is_circuit ? is_circuit
                                         : old->dialled == (ph_node_id_compare(&net->config.id, &old->id) < 0);
}

void ph_connection_open(ph_net *net, ph_nodera_carrier *carrier, const ph_answer *peer, bool is_circuit, bool dialled) {
    static const ph_nodera_carrier_callbacks on_carrier = {
        .frame = on_frame, .drained = on_drained, .ended = on_carrier_ended};
    static const ph_carrier for_mesh = {send_frame, backlog, relayed, end_soon};
    ph_connection *old = ph_map_get(&net->connections, &peer->id);
    if (!owns_id(net, peer) ||
        (old ? outlasts(old, peer, is_circuit, dialled) : net->connections.count >= PH_NET_MAX_PEERS)) {
        ph_nodera_carrier_close(carrier);
        return;
    }
    if (old)
        on_end(old);
    ph_connection *c = ph_alloc(sizeof *c);
    *c = (ph_connection){.id = peer->id,
                         .net = net,
                         .carrier = carrier,
                         .is_circuit = is_circuit,
                         .dialled = dialled,
                         .address = ph_nodera_carrier_address(carrier),
                         .since_ms = uv_now(net->loop),
                         .end = ph_timer_new(net->loop, on_end, c)};
    memcpy(c->key, peer->key, PH_KEY_BYTES);
    ph_text_clean(c->info.route, sizeof c->info.route, is_circuit ? ph_text_bytes("relay") : peer->route);
    ph_nodera_carrier_hand_over(carrier, &on_carrier, c);
    ph_map_add(&net->connections, c);
    c->peer = ph_mesh_attach(net->mesh, &c->id, c->key, &for_mesh, c, dialled, uv_now(net->loop));
}
