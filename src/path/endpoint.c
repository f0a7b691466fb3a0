#include "path/endpoint.h"

#include "base/log.h"
#include "base/map.h"
#include "io/timer.h"
#include "path/attachment.h"
#include "path/member_relay.h"
#include "path/punch.h"
#include "path/punch_budget.h"
#include "path/relay_leg.h"
#include "wire/krpc.h"

enum { SWEEP_MS = 10000 };

struct ph_endpoint {
    uv_loop_t *loop;
    ph_endpoint_config config;
    uint8_t probe_key[32];
    ph_udp *socket;
    ph_candidates *candidates;
    ph_punch_budget punch_budget;
    ph_map attachments;
    ph_member_relay member_relay;
    ph_timer *timer;
    const ph_endpoint_dht *dht;
    void *dht_context;
    size_t dht_nodes_asked;

    ph_room_entry server; /* with no address while there is none */
    ph_relay_leg leg;
    bool by_udp; /* as the server was last told */
    uint32_t binds;
};

static void spread(ph_endpoint *endpoint, ph_endpoint_news news) {
    ph_attachment *attachment;
    for (size_t cursor = 0; (attachment = ph_map_next(&endpoint->attachments, &cursor));)
        attachment->news(attachment, news);
}

static bool has_server(const ph_endpoint *endpoint) {
    return ph_addr_is_set(&endpoint->server.udp);
}

static void send_bind(ph_endpoint *endpoint, size_t bytes) {
    uint8_t bind[PH_PACKET_MAX_BYTES] = {PH_RELAY_BIND};
    memcpy(bind + 1, endpoint->server.token, PH_RELAY_TOKEN_BYTES);
    ph_store_be(bind + 1 + PH_RELAY_TOKEN_BYTES, 4, ++endpoint->binds);
    ph_udp_send_to(endpoint->socket, &endpoint->server.udp, (ph_bytes){bind, bytes});
}

static void tend(void *context) {
    ph_endpoint *endpoint = context;
    uint64_t now_ms = uv_now(endpoint->loop);
    ph_punch_budget_expire(&endpoint->punch_budget, now_ms);
    if (!has_server(endpoint)) {
        ph_timer_after(endpoint->timer, SWEEP_MS);
        return;
    }
    size_t bind_bytes = ph_relay_leg_poll(&endpoint->leg, now_ms);
    if (bind_bytes)
        send_bind(endpoint, bind_bytes);
    ph_timer_at(endpoint->timer, endpoint->leg.bind_ms);
    if (endpoint->by_udp == endpoint->leg.works)
        return;
    endpoint->by_udp = endpoint->leg.works;
    ph_log("the relay is reached by %s", endpoint->by_udp ? "UDP" : "TCP");
    endpoint->config.carrier->receive_by_udp(endpoint->config.carrier_context, endpoint->by_udp);
    spread(endpoint, PH_NEWS_RELAY);
}

static void doubt_leg(ph_endpoint *endpoint) {
    if (!has_server(endpoint))
        return;
    ph_relay_leg_doubt(&endpoint->leg, uv_now(endpoint->loop));
    ph_timer_at(endpoint->timer, endpoint->leg.bind_ms);
}

void ph_endpoint_doubt(ph_endpoint *endpoint) {
    doubt_leg(endpoint);
    if (endpoint->candidates)
        ph_candidates_doubt(endpoint->candidates);
    if (endpoint->config.carrier->check)
        endpoint->config.carrier->check(endpoint->config.carrier_context);
}

static void deliver(ph_endpoint *endpoint, ph_udp *socket, const ph_udp_batch *batch, ph_bytes packet) {
    const uint8_t *tag = ph_packet_tag(packet);
    ph_attachment *attachment = tag ? ph_map_get(&endpoint->attachments, tag) : NULL;
    if (attachment)
        attachment->packet(attachment, socket, batch, packet);
    else if (tag)
        ph_member_relay_pass(&endpoint->member_relay, packet, uv_now(endpoint->loop));
}

void ph_endpoint_receive(ph_endpoint *endpoint, ph_bytes packet) {
    deliver(endpoint, NULL, NULL, packet);
}

static void take_from_server(ph_endpoint *endpoint, ph_bytes datagram) {
    uint8_t type = datagram.len ? datagram.data[0] : 0;
    if (type == PH_RELAY_PACKET && datagram.len > PH_RELAY_HEADER_BYTES) {
        ph_endpoint_receive(endpoint,
                            (ph_bytes){datagram.data + PH_RELAY_HEADER_BYTES, datagram.len - PH_RELAY_HEADER_BYTES});
    } else if (type == PH_RELAY_BOUND && datagram.len >= PH_RELAY_BIND_BYTES &&
               memcmp(datagram.data + 1, endpoint->server.token, PH_RELAY_TOKEN_BYTES) == 0) {
        ph_relay_leg_on_bound(&endpoint->leg, datagram.len, uv_now(endpoint->loop));
        tend(endpoint);
    } else if (type == PH_RELAY_UNBOUND) {
        doubt_leg(endpoint);
    }
}

static void on_received(void *context, ph_udp *socket, ph_udp_batch *batch) {
    ph_endpoint *endpoint = context;
    bool from_server = ph_addr_equal(&batch->remote, &endpoint->server.udp);
    for (ph_bytes datagram = {0}; ph_udp_next(batch, &datagram);) {
        if (from_server)
            take_from_server(endpoint, datagram);
        else if (endpoint->dht && ph_krpc_matches(datagram))
            endpoint->dht->receive(endpoint->dht_context, &batch->remote, datagram);
        else if (!endpoint->config.options.relay_only)
            deliver(endpoint, socket, batch, datagram);
    }
}

static void on_candidates_changed(void *context, bool moved) {
    ph_endpoint *endpoint = context;
    if (moved)
        ph_endpoint_doubt(endpoint);
    if (moved && endpoint->dht)
        endpoint->dht->moved(endpoint->dht_context);
    spread(endpoint, moved ? PH_NEWS_MOVED : PH_NEWS_CANDIDATES);
}

int ph_endpoint_new(uv_loop_t *loop, const ph_endpoint_config *config, ph_endpoint **opened, ph_error *error) {
    static const ph_udp_callbacks callbacks = {.received = on_received};
    ph_endpoint *endpoint = ph_alloc(sizeof *endpoint);
    int status = ph_udp_open(loop, &(ph_addr){0}, PH_UDP_DONT_FRAGMENT, &callbacks, endpoint, &endpoint->socket, error);
    if (status) {
        free(endpoint);
        return status;
    }
    endpoint->loop = loop;
    endpoint->config = *config;
    endpoint->config.probe_key = memcpy(endpoint->probe_key, config->probe_key, sizeof endpoint->probe_key);
    endpoint->config.options.stun = NULL;
    endpoint->attachments = PH_MAP(ph_attachment, tag);
    endpoint->member_relay = ph_member_relay_make();
    endpoint->timer = ph_timer_new(loop, tend, endpoint);
    if (!config->options.relay_only)
        endpoint->candidates =
            ph_candidates_new(loop, ph_udp_port(endpoint->socket), &config->options, on_candidates_changed, endpoint);
    tend(endpoint);
    *opened = endpoint;
    return 0;
}

void ph_endpoint_close(ph_endpoint *endpoint) {
    if (!endpoint)
        return;
    ph_candidates_close(endpoint->candidates);
    ph_punch_budget_expire(&endpoint->punch_budget, UINT64_MAX);
    ph_udp_close(endpoint->socket);
    ph_timer_close(endpoint->timer);
    ph_map_free(&endpoint->attachments);
    ph_member_relay_free(&endpoint->member_relay);
    free(endpoint);
}

void ph_endpoint_set_server(ph_endpoint *endpoint, const ph_room_entry *entry) {
    endpoint->server = entry ? *entry : (ph_room_entry){0};
    endpoint->by_udp = false;
    ph_relay_leg_start(&endpoint->leg, uv_now(endpoint->loop));
    if (endpoint->candidates)
        ph_candidates_set_server(endpoint->candidates, entry);
    tend(endpoint);
}

void ph_endpoint_set_probe(ph_endpoint *endpoint, const ph_addr *probe, uint16_t second_port) {
    if (endpoint->candidates)
        ph_candidates_set_server(endpoint->candidates,
                                 &(ph_room_entry){.udp = *probe, .second_probe_port = second_port, .observed = *probe});
}

void ph_endpoint_set_dht(ph_endpoint *endpoint, const ph_endpoint_dht *dht, void *context) {
    endpoint->dht = dht;
    endpoint->dht_context = context;
}

void ph_endpoint_send_to_dht(ph_endpoint *endpoint, const ph_addr *to, ph_bytes datagram, bool is_first) {
    if (!ph_udp_send_to(endpoint->socket, to, datagram) || !endpoint->candidates)
        return;
    ph_candidates_set_landmark(endpoint->candidates, to);
    /* The look-up goes on without a lot too: it is small, and there is no punch before it. */
    if (is_first && endpoint->dht_nodes_asked++ % PH_PUNCH_LOT == 0)
        ph_endpoint_take_lot(endpoint);
}

size_t ph_endpoint_addresses(const ph_endpoint *endpoint, ph_addr *out, size_t most) {
    ph_signal all = endpoint->candidates ? ph_candidates_candidates(endpoint->candidates) : (ph_signal){0};
    size_t count = 0;
    for (size_t i = 0; i < all.candidate_count && count < most; i++)
        if (!ph_addr_is_loopback(&all.candidates[i]))
            out[count++] = all.candidates[i];
    return count;
}

ph_nat_probe_targets ph_endpoint_nat_probe_targets(const ph_endpoint *endpoint) {
    ph_nat_probe_targets targets = ph_candidates_nat_probe_targets(endpoint->candidates);
    if (endpoint->dht && !ph_addr_is_set(&targets.probe))
        endpoint->dht->witnesses(endpoint->dht_context, targets.dht_nodes, PH_COUNT(targets.dht_nodes));
    return targets;
}

bool ph_endpoint_attach(ph_endpoint *endpoint, ph_attachment *attachment) {
    bool is_free = !ph_map_get(&endpoint->attachments, attachment->tag);
    if (is_free)
        ph_map_add(&endpoint->attachments, attachment);
    return is_free;
}

void ph_endpoint_detach(ph_endpoint *endpoint, ph_attachment *attachment) {
    ph_map_remove(&endpoint->attachments, attachment->tag);
    ph_member_relay_remove(&endpoint->member_relay, attachment, endpoint->probe_key);
}

void ph_endpoint_relay_for(ph_endpoint *endpoint, ph_attachment *attachment) {
    ph_member_relay_add(&endpoint->member_relay, attachment, endpoint->probe_key);
}

ph_attachment *ph_endpoint_member(const ph_endpoint *endpoint, uint32_t short_id) {
    return ph_map_get(&endpoint->member_relay.members, &short_id);
}

uint16_t ph_endpoint_port(const ph_endpoint *endpoint) {
    return ph_udp_port(endpoint->socket);
}

const ph_endpoint_config *ph_endpoint_settings(const ph_endpoint *endpoint) {
    return &endpoint->config;
}

ph_udp *ph_endpoint_socket(const ph_endpoint *endpoint) {
    return endpoint->socket;
}

ph_candidates *ph_endpoint_candidates(const ph_endpoint *endpoint) {
    return endpoint->candidates;
}

bool ph_endpoint_take_lot(ph_endpoint *endpoint) {
    return ph_punch_budget_take(&endpoint->punch_budget, uv_now(endpoint->loop));
}

size_t ph_endpoint_relay_headroom(const ph_endpoint *endpoint) {
    return endpoint->by_udp ? PH_RELAY_HEADER_BYTES : 0;
}

void ph_endpoint_relay(ph_endpoint *endpoint, uint16_t seat, uint8_t *packets, size_t len, size_t segment_bytes) {
    if (!endpoint->by_udp) {
        endpoint->config.carrier->send(endpoint->config.carrier_context, seat, (ph_bytes){packets, len}, segment_bytes);
        return;
    }
    for (size_t at = 0; at < len; at += segment_bytes) {
        packets[at] = PH_RELAY_PACKET;
        ph_store_be(packets + at + 1, 2, seat);
    }
    ph_udp_batch batch = {.remote = endpoint->server.udp, .data = packets, .len = len, .segment_bytes = segment_bytes};
    ph_udp_send(endpoint->socket, &batch);
}
