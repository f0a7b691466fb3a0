#include "path/path.h"

#include "base/log.h"
#include "io/timer.h"
#include "os/clock.h"
#include "path/crowd.h"
#include "path/loss.h"
#include "path/parity.h"
#include "path/puncher.h"
#include "path/resequencer.h"
#include "path/selector.h"

enum {
    GIVE_UP_MS = 70000, /* an outage of a minute, and time to find each other again */
    MAX_RTT_US = 5000000,
    PLAY_LASTS_MS = 10000, /* longer than a failed path takes to be replaced */
    STALE_LINK_MS = 5000,
    CANDIDATE_LISTS_PER_SECOND = 1,
    CANDIDATE_LIST_BURST = 10,
    SIGNAL_ASIDE_MS = 3000, /* a write to the DHT and the other side's read, with one of them repeated */
};

struct ph_path {
    ph_attachment attachment;
    uv_loop_t *loop;
    ph_endpoint *endpoint;
    ph_direction in, out;
    int seat;
    uint64_t link, their_link; /* theirs is 0 until it has answered */
    uint16_t next_number;
    uint8_t switches, their_switches; /* as last acted on */
    ph_path_kind kind;
    uint32_t relay;
    ph_addr remote, opened_toward;
    double best_rtt_ms; /* on the active route */
    void (*signal_aside)(void *context, const ph_signal *signal);
    void *aside_context;
    enum { NEW, SILENT, STARTED } start;
    ph_crowd_member crowd;
    uint64_t start_ms, played_until_ms;
    bool exploring, they_explore;
    uint64_t heard_ms, sent_bytes, received_bytes;
    ph_selector selector;
    ph_loss loss;
    size_t window_packets;
    ph_parity_maker parity;
    ph_mender mender;
    ph_resequencer order;
    ph_timer *order_timer;
    uint64_t order_due_ms;
    uint8_t their_features;
    ph_rate candidate_lists;
    ph_puncher *puncher;
    ph_timer *timer;
    const ph_path_callbacks *callbacks;
    void *context;
};

static uint32_t now_us(void) {
    return (uint32_t)(uv_hrtime() / 1000);
}

/* A route through another member goes the way that that member is reached. Returns NULL if there is none, and
 * otherwise the path whose route *route then is. */
static ph_path *first_hop(const ph_path *path, const ph_route **route) {
    ph_attachment *through = ph_endpoint_member(path->endpoint, (*route)->relay);
    if (!through)
        return NULL;
    ph_path *hop = PH_OWNER(through, ph_path, attachment);
    *route = ph_selector_active(&hop->selector);
    return (*route)->relay ? NULL : hop;
}

static size_t headroom_of(const ph_path *path, const ph_route *route) {
    if (route->relay && !first_hop(path, &route))
        return 0;
    return route->socket ? 0 : ph_endpoint_relay_headroom(path->endpoint);
}

/* The route gives the batch its remote address. */
static void transmit(ph_path *path, const ph_route *route, ph_udp_batch batch) {
    path->sent_bytes += batch.len;
    const ph_path *hop = route->relay ? first_hop(path, &route) : path;
    batch.remote = route->remote;
    if (hop && route->socket)
        ph_udp_send(route->socket, &batch);
    else if (hop && hop->seat >= 0)
        ph_endpoint_relay(path->endpoint, (uint16_t)hop->seat, batch.data, batch.len, batch.segment_bytes);
}

/* `how` holds the local address and the TTL. */
static void send_ping(ph_path *path, const ph_route *route, ph_udp_batch how, ph_ping ping) {
    uint8_t packet[PH_RELAY_HEADER_BYTES + PH_PACKET_MAX_BYTES];
    size_t headroom = headroom_of(path, route);
    ping.link = path->link;
    ping.switches = path->selector.switches;
    ping.relay = route->relay;
    how.data = packet;
    how.len = how.segment_bytes = headroom + ph_ping_put(packet + headroom, &path->out, &ping);
    transmit(path, route, how);
}

static void report_switch(ph_path *path, uint64_t now_ms) {
    const ph_route *route = ph_selector_active(&path->selector);
    if (path->switches == path->selector.switches)
        return;
    path->switches = path->selector.switches;
    char text[PH_ADDR_TEXT_BYTES];
    ph_log("sending %s %s", ph_path_kind_name(route->kind),
           route->socket  ? ph_addr_text(text, &route->remote)
           : route->relay ? "by a member"
                          : "by the server");
    path->best_rtt_ms = route->rtt_ms;
    if (route->socket)
        path->remote = route->remote;
    if (route->kind == PH_PATH_RELAYED)
        ph_punch_retry(ph_puncher_core(path->puncher), now_ms);
    else
        ph_punch_on_success(ph_puncher_core(path->puncher), now_ms);
    ph_loss_on_switch(&path->loss);
    path->callbacks->renewed(path->context);
    if (path->kind != route->kind || path->relay != route->relay) {
        path->kind = route->kind;
        path->relay = route->relay;
        path->callbacks->changed(path->context);
    }
}

static bool signals_aside(const ph_path *path) {
    return path->signal_aside && !path->selector.working;
}

static void measure_queue(ph_path *path) {
    const ph_route *route = ph_selector_active(&path->selector);
    path->best_rtt_ms = PH_MIN(path->best_rtt_ms, route->rtt_ms);
    path->attachment.queue_ms = route->socket ? route->rtt_ms - path->best_rtt_ms : 0;
}

static bool start_when_due(ph_path *path, uint64_t now_ms) {
    if (path->start == NEW)
        path->start_ms = now_ms + ph_crowd_start_delay_ms(&path->crowd);
    path->start = now_ms < path->start_ms ? SILENT : STARTED;
    if (path->start == SILENT) {
        ph_timer_at(path->timer, path->start_ms);
        return false;
    }
    path->heard_ms = now_ms;
    path->callbacks->changed(path->context);
    return true;
}

static void tend(void *context) {
    ph_path *path = context;
    uint64_t now_ms = uv_now(path->loop);
    if (path->start != STARTED && !start_when_due(path, now_ms))
        return;
    if (now_ms - path->heard_ms > GIVE_UP_MS) {
        path->callbacks->ended(path->context, false);
        return;
    }
    path->selector.relaxed = now_ms >= path->played_until_ms && ph_crowd_is_large(&path->crowd);
    size_t bytes;
    for (const ph_route *route; (route = ph_selector_poll(&path->selector, now_ms, &bytes));)
        send_ping(path, route, (ph_udp_batch){0}, (ph_ping){.sent_us = now_us(), .bytes = (uint16_t)bytes});
    report_switch(path, now_ms);
    measure_queue(path);
    if (ph_selector_in_doubt(&path->selector))
        ph_endpoint_doubt(path->endpoint);
    ph_puncher_sweep(path->puncher);
    bool wants_punch =
        signals_aside(path) || (path->they_explore && path->selector.working && path->kind == PH_PATH_RELAYED);
    ph_puncher_core(path->puncher)->signal_delay_ms = signals_aside(path) ? SIGNAL_ASIDE_MS : 0;
    uint64_t punch_ms = ph_punch_poll(ph_puncher_core(path->puncher), wants_punch, now_ms);
    ph_timer_at(path->timer, PH_MIN(punch_ms, ph_selector_deadline(&path->selector)));
}

static void tend_soon(void *context) {
    ph_timer_after(((ph_path *)context)->timer, 0);
}

/* Whether the ping belongs to the link that we know. Only an answer names that link for good: an old link never
 * answers a new one, so two sides cannot restart each other in turn. */
static bool is_same_link(ph_path *path, const ph_ping *ping, uint64_t now_ms) {
    if (!path->their_link || ping->link == path->their_link)
        return true;
    if (ping->link > path->their_link || now_ms - path->heard_ms > STALE_LINK_MS)
        path->callbacks->ended(path->context, true);
    return false;
}

static ph_path_kind kind_of(const ph_path *path, const ph_udp *socket, const ph_addr *remote) {
    if (!socket)
        return PH_PATH_RELAYED;
    bool is_main = socket == ph_endpoint_socket(path->endpoint);
    return is_main && !ph_addr_equal(remote, &path->opened_toward) ? PH_PATH_DIRECT : PH_PATH_PUNCHED;
}

/* A larger ping takes longer to send, which is no queue. */
static void report_delay(ph_path *path, const ph_route *route, const ph_ping *answer, uint32_t rtt_us) {
    if (route != ph_selector_active(&path->selector) || answer->bytes > PH_GAUGE_PING_BYTES)
        return;
    path->callbacks->delay(path->context, &(ph_path_delay){rtt_us, answer->arrived_us - answer->sent_us,
                                                           answer->has_arrival, answer->bytes == PH_GAUGE_PING_BYTES});
}

static void take_ping(ph_path *path, ph_udp *socket, const ph_udp_batch *batch, ph_ping ping) {
    uint64_t now_ms = uv_now(path->loop);
    uint32_t rtt_us = now_us() - ping.sent_us;
    if ((ping.is_answer && rtt_us > MAX_RTT_US) || !is_same_link(path, &ping, now_ms))
        return;
    path->heard_ms = now_ms;
    if (path->start != STARTED) {
        path->start = SILENT;
        path->start_ms = now_ms;
    }
    ph_route back = {.relay = ping.relay};
    ph_udp_batch how = {0};
    if (socket && !ping.relay) {
        back = (ph_route){.socket = socket, .remote = batch->remote};
        how.local = batch->local;
    }
    ph_route *route = ping.relay ? ph_selector_member_route(&path->selector, ping.relay, now_ms)
                                 : ph_selector_route(&path->selector, socket, &back.remote,
                                                     kind_of(path, socket, &back.remote), now_ms);
    /* These come many times a second, and would keep the selector from ever checking the packet size. */
    bool is_gauge = ping.bytes == PH_GAUGE_PING_BYTES;
    if (ping.is_answer) {
        path->their_link = ping.link;
        report_delay(path, route, &ping, rtt_us);
        if (route && !is_gauge)
            ph_selector_on_answer(&path->selector, route, ping.bytes, rtt_us / 1e3, now_ms);
    } else {
        send_ping(path, &back, how,
                  (ph_ping){.is_answer = true,
                            .sent_us = ping.sent_us,
                            .bytes = ping.bytes,
                            .has_arrival = is_gauge,
                            .arrived_us = now_us()});
        if (route)
            ph_selector_on_ping(&path->selector, route, now_ms);
    }
    if ((int8_t)(ping.switches - path->their_switches) > 0) {
        path->their_switches = ping.switches;
        ph_loss_on_switch(&path->loss);
        path->callbacks->renewed(path->context);
    }
    if (!is_gauge)
        tend_soon(path);
}

static ph_bytes content_of(ph_bytes packet) {
    return (ph_bytes){packet.data + PH_PACKET_HEADER_BYTES, packet.len - PH_PACKET_HEADER_BYTES};
}

static void pass_on_in_order(ph_path *path) {
    uint64_t due_ms = ph_resequencer_poll(&path->order, uv_now(path->loop));
    if (due_ms < path->order_due_ms)
        ph_timer_at(path->order_timer, path->order_due_ms = due_ms);
}

static void on_order_timer(void *context) {
    ph_path *path = context;
    path->order_due_ms = PH_NEVER;
    pass_on_in_order(path);
}

static void take_content(ph_path *path, const ph_packet_header *header, ph_bytes content) {
    ph_resequencer_take(&path->order, header, content, uv_now(path->loop));
    pass_on_in_order(path);
}

static void on_packet(ph_attachment *attachment, ph_udp *socket, const ph_udp_batch *batch, ph_bytes packet) {
    ph_path *path = PH_OWNER(attachment, ph_path, attachment);
    ph_packet_header header;
    ph_parity_header group;
    ph_ping ping;
    path->received_bytes += packet.len;
    if (ph_packet_parse_header(packet, &header)) {
        ph_loss_on_packet(&path->loss, &header, uv_now(path->loop));
        ph_mender_keep(&path->mender, &header, content_of(packet));
        take_content(path, &header, content_of(packet));
    } else if (ph_parity_parse_header(packet, &group)) {
        ph_mended mended[PH_PARITY_MAX_ROWS];
        for (size_t i = 0, count = ph_mender_mend(&path->mender, &group, content_of(packet), mended); i < count; i++)
            if (mended[i].content.len)
                take_content(path, &mended[i].header, mended[i].content);
    } else if (ph_ping_parse(packet, &path->in, &ping)) {
        take_ping(path, socket, batch, ping);
    }
}

static void send_signal(void *context, const ph_signal *signal) {
    ph_path *path = context;
    if (signals_aside(path) && signal->type != PH_SIGNAL_CANDIDATES) {
        path->signal_aside(path->aside_context, signal);
        return;
    }
    if (!path->exploring)
        return;
    ph_buf message = {0};
    ph_signal_put(&message, signal);
    path->callbacks->signal(path->context, ph_buf_bytes(&message));
    ph_buf_free(&message);
}

static void send_candidates(ph_path *path) {
    ph_signal candidates = ph_candidates_candidates(ph_endpoint_candidates(path->endpoint));
    send_signal(path, &candidates);
}

static void on_news(ph_attachment *attachment, ph_endpoint_news news) {
    ph_path *path = PH_OWNER(attachment, ph_path, attachment);
    uint64_t now_ms = uv_now(path->loop);
    if (news == PH_NEWS_RELAY)
        ph_selector_relay_changed(&path->selector, now_ms);
    else if (path->exploring)
        send_candidates(path);
    ph_selector_retry(&path->selector, now_ms);
    tend_soon(path);
    if (news == PH_NEWS_MOVED)
        ph_punch_retry(ph_puncher_core(path->puncher), now_ms);
}

static void knock(void *context, ph_udp *socket, const ph_addr *to, int ttl) {
    send_ping(context, &(ph_route){.socket = socket, .remote = *to}, (ph_udp_batch){.ttl = ttl},
              (ph_ping){.sent_us = now_us(), .bytes = PH_PING_BYTES});
}

static void carry(ph_attachment *attachment, ph_bytes packet) {
    ph_path *path = PH_OWNER(attachment, ph_path, attachment);
    const ph_route *route = ph_selector_active(&path->selector);
    if (route->relay) /* one hop only, so that nothing goes round in a circle */
        return;
    uint8_t out[PH_RELAY_HEADER_BYTES + PH_PACKET_MAX_BYTES];
    size_t headroom = headroom_of(path, route), len = headroom + packet.len;
    memcpy(out + headroom, packet.data, packet.len);
    transmit(path, route, (ph_udp_batch){.data = out, .len = len, .segment_bytes = len});
    if (!ph_packet_is_ping(packet))
        path->callbacks->relayed(path->context);
    if (ph_selector_on_sent(&path->selector, 0, uv_now(path->loop))) /* quicker pings show a queue sooner */
        tend_soon(path);
}

static bool is_used(void *context, const ph_udp *socket) {
    return ph_selector_uses(&((ph_path *)context)->selector, socket);
}

/* From the wall clock, so that it also grows across a restart. */
static uint64_t next_link_number(void) {
    static uint64_t last;
    uint64_t from_clock = ph_unix_ms() << 8;
    return last = PH_MAX(last + 1, from_clock);
}

ph_path *ph_path_new(uv_loop_t *loop, ph_endpoint *endpoint, const ph_node_id *peer, const ph_path_callbacks *callbacks,
                     void *context) {
    static const ph_puncher_callbacks puncher_callbacks = {send_signal, knock, is_used, tend_soon};
    const ph_endpoint_config *settings = ph_endpoint_settings(endpoint);
    ph_path *path = ph_alloc(sizeof *path);
    *path = (ph_path){.attachment = {.peer = *peer,
                                     .short_id = ph_short_node(peer),
                                     .packet = on_packet,
                                     .news = on_news,
                                     .carry = carry},
                      .loop = loop,
                      .endpoint = endpoint,
                      .in = ph_direction_of(settings->probe_key, peer, &settings->self),
                      .out = ph_direction_of(settings->probe_key, &settings->self, peer),
                      .seat = -1,
                      .link = next_link_number(),
                      .heard_ms = uv_now(loop),
                      .order = {.deliver = callbacks->packet, .context = context},
                      .order_due_ms = PH_NEVER,
                      .callbacks = callbacks,
                      .context = context};
    memcpy(path->attachment.tag, path->in.tag, PH_PACKET_TAG_BYTES);
    if (!ph_endpoint_attach(endpoint, &path->attachment)) {
        free(path);
        return NULL;
    }
    ph_crowd_enter(&path->crowd, endpoint, uv_now(loop));
    ph_selector_init(&path->selector, uv_now(loop));
    bool leads = ph_node_id_compare(&settings->self, peer) < 0;
    path->puncher = ph_puncher_new(loop, endpoint, &path->attachment, leads, &puncher_callbacks, path);
    path->timer = ph_timer_new(loop, tend, path);
    path->order_timer = ph_timer_new(loop, on_order_timer, path);
    tend_soon(path);
    return path;
}

void ph_path_close(ph_path *path) {
    if (!path)
        return;
    ph_endpoint_detach(path->endpoint, &path->attachment);
    ph_crowd_leave(&path->crowd);
    ph_puncher_close(path->puncher);
    ph_timer_close(path->timer);
    ph_timer_close(path->order_timer);
    ph_resequencer_free(&path->order);
    ph_mender_free(&path->mender);
    free(path);
}

void ph_path_set_seat(ph_path *path, int seat) {
    path->seat = seat;
    if (seat < 0)
        return;
    ph_selector_relay_changed(&path->selector, uv_now(path->loop));
    tend_soon(path);
}

void ph_path_explore(ph_path *path) {
    static const uint8_t features[] = {PH_SIGNAL_FEATURES,
                                       PH_PATH_FEATURE_WAITING | PH_PATH_FEATURE_ROWS | PH_PATH_FEATURE_FRAGMENTS};
    path->callbacks->signal(path->context, (ph_bytes){features, sizeof features});
    path->exploring = ph_endpoint_candidates(path->endpoint) != NULL;
    if (path->exploring)
        send_candidates(path);
    tend_soon(path);
}

static void take_candidates(ph_path *path, const ph_signal *signal, uint64_t now_ms) {
    if (!ph_rate_take(&path->candidate_lists, 1, CANDIDATE_LISTS_PER_SECOND, CANDIDATE_LIST_BURST, now_ms))
        return;
    for (size_t i = 1; i < path->selector.count; i++)
        path->selector.routes[i].listed &= path->selector.routes[i].relay != 0;
    for (const ph_addr *to = signal->candidates; to < signal->candidates + signal->candidate_count; to++) {
        ph_route *route =
            ph_addr_is_unicast(to) && ph_addr_port(to)
                ? ph_selector_route(&path->selector, ph_endpoint_socket(path->endpoint), to, PH_PATH_DIRECT, now_ms)
                : NULL;
        if (route)
            route->listed = true;
    }
    ph_selector_retry(&path->selector, now_ms);
}

void ph_path_on_signal(ph_path *path, ph_bytes message) {
    ph_signal signal;
    if (message.len >= 2 && message.data[0] == PH_SIGNAL_FEATURES)
        path->their_features = message.data[1];
    if (!path->exploring || !ph_signal_parse(message, &signal))
        return;
    path->they_explore = true;
    if (signal.type == PH_SIGNAL_CANDIDATES)
        take_candidates(path, &signal, uv_now(path->loop));
    else
        ph_punch_on_signal(ph_puncher_core(path->puncher), &signal, uv_now(path->loop));
    tend_soon(path);
}

bool ph_path_is_open(const ph_path *path) {
    return path->start == STARTED && (path->seat >= 0 || (path->selector.working && path->their_switches));
}

void ph_path_allow_relaying(ph_path *path) {
    ph_endpoint_relay_for(path->endpoint, &path->attachment);
}

void ph_path_set_relays(ph_path *path, const uint32_t *relays, size_t count) {
    for (size_t i = 1; i < path->selector.count; i++)
        path->selector.routes[i].listed &= !path->selector.routes[i].relay;
    for (size_t i = 0; i < count; i++) {
        ph_route *route = ph_selector_member_route(&path->selector, relays[i], uv_now(path->loop));
        if (route)
            route->listed = true;
    }
    tend_soon(path);
}

void ph_path_try(ph_path *path, const ph_addr *address) {
    if (!ph_endpoint_candidates(path->endpoint) || !ph_addr_is_unicast(address) || !ph_addr_port(address))
        return;
    ph_udp *socket = ph_endpoint_socket(path->endpoint);
    ph_selector_route(&path->selector, socket, address, kind_of(path, socket, address), uv_now(path->loop));
    tend_soon(path);
}

void ph_path_open_toward(ph_path *path, const ph_addr *outside) {
    const ph_candidates *candidates = ph_endpoint_candidates(path->endpoint);
    if (!candidates)
        return;
    path->opened_toward = *outside;
    knock(path, ph_endpoint_socket(path->endpoint), outside, ph_candidates_opener_ttl(candidates));
}

void ph_path_punch_aside(ph_path *path, void (*send)(void *context, const ph_signal *signal), void *context) {
    if (!ph_endpoint_candidates(path->endpoint))
        return;
    if (send && !path->signal_aside)
        ph_punch_retry(ph_puncher_core(path->puncher), uv_now(path->loop));
    path->signal_aside = send;
    path->aside_context = context;
    tend_soon(path);
}

void ph_path_on_signal_aside(ph_path *path, const ph_signal *signal) {
    if (!signals_aside(path))
        return;
    ph_puncher_core(path->puncher)->signal_delay_ms = SIGNAL_ASIDE_MS;
    ph_punch_on_signal(ph_puncher_core(path->puncher), signal, uv_now(path->loop));
    tend_soon(path);
}

size_t ph_path_headroom(const ph_path *path) {
    return headroom_of(path, ph_selector_active(&path->selector)) + PH_PACKET_HEADER_BYTES;
}

/* For a batch that has just been sent. */
static void send_parity(ph_path *path, const ph_route *route, const ph_path_batch *batch, ph_parity_plan plan) {
    uint8_t out[PH_PARITY_MAX_ROWS * (PH_RELAY_HEADER_BYTES + PH_PACKET_MAX_BYTES)];
    size_t headroom = headroom_of(path, route);
    for (size_t at = 0; at < batch->len; at += batch->segment_bytes) {
        ph_bytes packet = {batch->data + at + headroom, PH_MIN(batch->segment_bytes, batch->len - at) - headroom};
        ph_packet_header header;
        ph_packet_parse_header(packet, &header);
        size_t rows = ph_parity_add(&path->parity, &header, content_of(packet), plan);
        size_t len = headroom + PH_PACKET_HEADER_BYTES + path->parity.len;
        for (ph_parity_header group = path->parity.group; group.row < rows; group.row++) {
            uint8_t *row = out + group.row * len + headroom;
            ph_parity_put_header(row, &path->out, &group);
            memcpy(row + PH_PACKET_HEADER_BYTES, path->parity.rows[group.row], path->parity.len);
        }
        if (rows)
            transmit(path, route, (ph_udp_batch){.data = out, .len = rows * len, .segment_bytes = len});
    }
}

static void send_numbered(ph_path *path, const ph_path_batch *batch, uint64_t now_ms) {
    const ph_route *route = ph_selector_active(&path->selector);
    ph_packet_header header = {.loss = ph_loss_seen(&path->loss, now_ms), .generation = batch->generation};
    for (size_t at = headroom_of(path, route); at < batch->len; at += batch->segment_bytes) {
        header.number = batch->may_not_fit ? (uint16_t)(path->next_number - 1) : path->next_number++;
        header.may_wait = batch->may_wait && path->their_features & PH_PATH_FEATURE_WAITING &&
                          !(batch->ends_thin && at + batch->segment_bytes >= batch->len);
        ph_packet_put_header(batch->data + at, &path->out, &header);
    }
    transmit(path, route,
             (ph_udp_batch){.data = batch->data, .len = batch->len, .segment_bytes = batch->segment_bytes});
    ph_parity_plan plan =
        ph_loss_parity_plan(&path->loss, path->window_packets, path->their_features & PH_PATH_FEATURE_ROWS);
    if (plan.rows && !batch->may_not_fit)
        send_parity(path, route, batch, plan);
}

void ph_path_send(ph_path *path, const ph_path_batch *batch) {
    uint64_t now_ms = uv_now(path->loop);
    send_numbered(path, batch, now_ms);
    size_t last_at = (batch->len - 1) / batch->segment_bytes * batch->segment_bytes, last_len = batch->len - last_at;
    if (batch->ends_thin && ph_loss_take_copy(&path->loss, last_len, now_ms))
        send_numbered(
            path, &(ph_path_batch){batch->data + last_at, last_len, last_len, batch->generation, false, false, false},
            now_ms);
    size_t packet_bytes = batch->segment_bytes + PH_PACKET_HEADER_BYTES - ph_path_headroom(path);
    if (!batch->may_not_fit && ph_selector_on_sent(&path->selector, packet_bytes, now_ms))
        tend_soon(path);
}

bool ph_path_takes_fragments(const ph_path *path) {
    return path->their_features & PH_PATH_FEATURE_FRAGMENTS && path->loss.told < PH_LOSS_LIGHT;
}

void ph_path_set_window(ph_path *path, size_t packets) {
    path->window_packets = packets;
}

void ph_path_note_play(ph_path *path) {
    path->played_until_ms = uv_now(path->loop) + PLAY_LASTS_MS;
    path->selector.relaxed = false;
}

void ph_path_gauge(ph_path *path) {
    send_ping(path, ph_selector_active(&path->selector), (ph_udp_batch){0},
              (ph_ping){.sent_us = now_us(), .bytes = PH_GAUGE_PING_BYTES});
}

size_t ph_path_early_packets(const ph_path *path) {
    return ph_resequencer_early_packets(&path->order);
}

uint64_t ph_path_withhold_ack(ph_path *path) {
    return ph_resequencer_withhold_ack(&path->order, uv_now(path->loop));
}

ph_path_info ph_path_describe(const ph_path *path) {
    return (ph_path_info){path->kind,
                          ph_selector_active(&path->selector)->rtt_ms,
                          uv_now(path->loop) - path->heard_ms,
                          path->sent_bytes,
                          path->received_bytes,
                          path->selector.working,
                          path->relay,
                          path->remote};
}
