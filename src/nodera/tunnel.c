#include "nodera/tunnel.h"

#include "io/listener.h"
#include "nodera/internal.h"
#include "wire/public.h"

#include <sodium.h>
#include <sys/queue.h>

enum { PAYLOAD_BYTES = 16384, HIGH_WATER_BYTES = 256 << 10, MAX_BACKLOG_BYTES = 8 << 20 };
/* A pause cannot call back what is on its way, and the kernels along a circuit hold tens of megabytes. So a sender is
 * also kept within this much of what has arrived. */
enum { WINDOW_BYTES = 4 << 20 };
enum { MAX_TOTAL_BACKLOG_BYTES = 64 << 20, MAX_STREAMS = 512, MAX_PORTS = 64 };
enum { LINGER_MS = 5000, POLL_MS = 20 }; /* for the game to read what is left; for a host that is being dialled */
/* A stock peer queues 256 payloads for its game and then gives the connection up. At this pace, which is 4 MiB/s of
 * full ones, its game may stall for three quarters of a second. Small writes merge while they wait. */
enum { STOCK_PAYLOADS_PER_SECOND = 256, STOCK_BURST_PAYLOADS = 64 };
/* It also drops that queue at Close. 250 ms after the last data was enough on loopback. */
enum { STOCK_CLOSE_DELAY_MS = 500 };

typedef struct stream {
    ph_nodera_tunnel *owner;
    ph_hash session;
    ph_peer *peer;
    uint64_t id;
    ph_conn *conn; /* NULL once it has ended, and a stock peer's Close waits */
    bool held_back, holding_back;
    uint64_t sent_bytes, allowed_bytes; /* the second is 0 unless the peer has named it */
    uint64_t received_bytes, confirmed_bytes;
    ph_timer *timer;
    ph_rate payloads;
    bool has_unsent;
    int end_status;
    uint64_t ended_ms;
    LIST_ENTRY(stream) entry;
} stream;

typedef struct guest_port {
    ph_nodera_tunnel *owner;
    ph_hash session;
    ph_completion completion;
    ph_lookup *lookup;
    ph_found_peer host;
    ph_timer *timer;
    ph_listener *listener;
    LIST_ENTRY(guest_port) entry;
} guest_port;

struct ph_nodera_tunnel {
    ph_nodera_node *node;
    LIST_HEAD(, stream) streams;
    LIST_HEAD(, guest_port) ports;
    size_t stream_count, port_count;
};

static void say_closed(ph_peer *peer, uint64_t id, const char *reason) {
    ph_peer_send_bulk(peer, &ph_kind_tunnel_close, &(ph_tunnel_close){.stream = id, .reason = ph_text_bytes(reason)});
}

/* What has arrived is still delivered. */
static void drop(stream *s) {
    LIST_REMOVE(s, entry);
    s->owner->stream_count--;
    ph_conn_finish(s->conn, LINGER_MS);
    ph_timer_close(s->timer);
    free(s);
}

static void close_now(stream *s, int status) {
    say_closed(s->peer, s->id, status == UV_EOF ? "" : uv_strerror(status));
    drop(s);
}

static bool is_stock(const stream *s) {
    return !ph_peer_has_feature(s->peer, PH_FEATURE_PUBLIC);
}

static uint64_t now_of(const stream *s) {
    return uv_now(s->owner->node->loop);
}

static void on_failed(void *context, int status) {
    stream *s = context;
    if (!is_stock(s)) {
        close_now(s, status);
        return;
    }
    ph_conn_finish(s->conn, LINGER_MS);
    s->conn = NULL;
    s->end_status = status;
    s->ended_ms = now_of(s);
    ph_timer_after(s->timer, STOCK_CLOSE_DELAY_MS);
    s->has_unsent = ph_peer_backlog(s->peer) != 0;
}

static bool must_wait(const stream *s) {
    return s->held_back || (s->allowed_bytes && s->sent_bytes >= s->allowed_bytes) || ph_timer_is_set(s->timer) ||
           ph_peer_backlog(s->peer) >= HIGH_WATER_BYTES;
}

static void on_timer(void *context) {
    stream *s = context;
    if (s->conn) {
        if (!must_wait(s))
            ph_conn_resume(s->conn);
    } else if (s->has_unsent && now_of(s) - s->ended_ms < LINGER_MS) { /* the delay runs from when the data has left */
        s->has_unsent = ph_peer_backlog(s->peer) != 0;
        ph_timer_after(s->timer, STOCK_CLOSE_DELAY_MS);
    } else {
        close_now(s, s->end_status);
    }
}

static bool may_send(stream *s) {
    if (!is_stock(s) || ph_rate_take(&s->payloads, 1, STOCK_PAYLOADS_PER_SECOND, STOCK_BURST_PAYLOADS, now_of(s)))
        return true;
    ph_timer_after(s->timer,
                   ph_rate_wait_ms(&s->payloads, 1, STOCK_PAYLOADS_PER_SECOND, STOCK_BURST_PAYLOADS, now_of(s)));
    return false;
}

static size_t on_input(void *context, ph_bytes input) {
    stream *s = context;
    size_t used = 0;
    while (used < input.len && may_send(s)) {
        ph_bytes payload = {input.data + used, PH_MIN(PAYLOAD_BYTES, input.len - used)};
        ph_peer_send_bulk(s->peer, &ph_kind_tunnel_data, &(ph_tunnel_data){.stream = s->id, .payload = payload});
        used += payload.len;
        s->sent_bytes += payload.len;
    }
    if (must_wait(s))
        ph_conn_pause(s->conn);
    return used;
}

static void send_pace(stream *s, bool hold) {
    s->holding_back = hold;
    s->confirmed_bytes = s->received_bytes;
    ph_tunnel_pace pace = {.stream = s->id, .paused = hold, .allowed_bytes = s->received_bytes + WINDOW_BYTES};
    /* The first must not overtake the Open. */
    (s->received_bytes ? ph_peer_send : ph_peer_send_bulk)(s->peer, &ph_kind_tunnel_pace, &pace);
}

static void on_written(void *context) {
    stream *s = context;
    if (s->holding_back)
        send_pace(s, false);
}

static const ph_conn_callbacks on_conn = {.input = on_input, .drained = on_written, .failed = on_failed};

static stream *add(ph_nodera_tunnel *tunnel, ph_peer *peer, const ph_hash *session, uint64_t id) {
    stream *s = ph_memdup(&(stream){.owner = tunnel, .session = *session, .peer = peer, .id = id}, sizeof *s);
    s->timer = ph_timer_new(tunnel->node->loop, on_timer, s);
    LIST_INSERT_HEAD(&tunnel->streams, s, entry);
    tunnel->stream_count++;
    return s;
}

static stream *find(const ph_nodera_tunnel *tunnel, const ph_peer *peer, uint64_t id) {
    stream *s;
    LIST_FOREACH (s, &tunnel->streams, entry)
        if (s->peer == peer && s->id == id)
            break;
    return s;
}

static void on_open(void *context, ph_peer *peer, const ph_message *message) {
    ph_nodera_tunnel *tunnel = context;
    const ph_tunnel_open *open = message->body;
    ph_hash session = ph_hash_from(open->session);
    const ph_public_world *world = ph_registry_find(&tunnel->node->registry, &session);
    ph_addr game = ph_addr_loopback(AF_INET, world ? world->lan_port : 0);
    if (!ph_addr_port(&game)) {
        say_closed(peer, open->stream, "this peer is not sharing that world");
    } else if (tunnel->stream_count >= MAX_STREAMS) {
        say_closed(peer, open->stream, "this peer has too many connections");
    } else if (!find(tunnel, peer, open->stream)) {
        stream *s = add(tunnel, peer, &session, open->stream);
        s->conn = ph_conn_connect(tunnel->node->loop, &game, 1, NULL, &on_conn, s);
        ph_conn_limit(s->conn, PH_CONN_MAX_KEPT_BYTES, MAX_BACKLOG_BYTES);
        send_pace(s, false);
    }
}

static bool has_too_much_unread(const ph_nodera_tunnel *tunnel) {
    size_t bytes = 0;
    const stream *s;
    LIST_FOREACH (s, &tunnel->streams, entry)
        bytes += s->conn ? ph_conn_backlog(s->conn) : 0;
    return bytes > MAX_TOTAL_BACKLOG_BYTES;
}

static void on_data(void *context, ph_peer *peer, const ph_message *message) {
    const ph_tunnel_data *data = message->body;
    stream *s = find(context, peer, data->stream);
    if (!s || !s->conn)
        return;
    if (!ph_conn_write(s->conn, data->payload) ||
        (ph_conn_backlog(s->conn) >= HIGH_WATER_BYTES && has_too_much_unread(context))) {
        ph_conn_reset(s->conn);
        s->conn = NULL;
        close_now(s, UV_ENOBUFS);
        return;
    }
    s->received_bytes += data->payload.len;
    bool hold = s->holding_back || ph_conn_backlog(s->conn) >= HIGH_WATER_BYTES;
    if (hold != s->holding_back || s->received_bytes - s->confirmed_bytes >= WINDOW_BYTES / 8)
        send_pace(s, hold);
}

static void on_close(void *context, ph_peer *peer, const ph_message *message) {
    stream *s = find(context, peer, ph_as_tunnel_close(message)->stream);
    if (s)
        drop(s);
}

static void on_drained(void *context, ph_peer *peer) {
    const ph_nodera_tunnel *tunnel = context;
    stream *s;
    LIST_FOREACH (s, &tunnel->streams, entry)
        if (s->peer == peer && s->conn && !must_wait(s))
            ph_conn_resume(s->conn);
}

static void on_pace(void *context, ph_peer *peer, const ph_message *message) {
    const ph_tunnel_pace *pace = message->body;
    stream *s = find(context, peer, pace->stream);
    if (!s)
        return;
    s->held_back = pace->paused;
    s->allowed_bytes = PH_MAX(s->allowed_bytes, pace->allowed_bytes);
    on_drained(context, peer);
}

/* Those of a peer, of a session, or with neither all. */
static void drop_streams(ph_nodera_tunnel *tunnel, const ph_peer *peer, const ph_hash *session) {
    for (stream *s = LIST_FIRST(&tunnel->streams), *next; s; s = next) {
        next = LIST_NEXT(s, entry);
        if (peer ? s->peer == peer : !session || ph_hash_equal(&s->session, session))
            close_now(s, UV_ECONNABORTED);
    }
}

static void on_down(void *context, ph_peer *peer) {
    drop_streams(context, peer, NULL);
}

static void on_accepted(void *context, ph_tcp *tcp, const ph_addr *from PH_UNUSED) {
    guest_port *g = context;
    ph_nodera_tunnel *tunnel = g->owner;
    ph_peer *peer = ph_mesh_find(tunnel->node->mesh, &g->host.id);
    if (!peer || tunnel->stream_count >= MAX_STREAMS) {
        ph_net_reach(tunnel->node->net, g->session.bytes, &g->host);
        ph_tcp_close(tcp);
        return;
    }
    uint64_t id; /* random, since both directions share one space */
    randombytes_buf(&id, sizeof id);
    stream *s = add(tunnel, peer, &g->session, id >> 1);
    s->conn = ph_conn_adopt(tcp, &on_conn, s);
    ph_conn_limit(s->conn, PH_CONN_MAX_KEPT_BYTES, MAX_BACKLOG_BYTES);
    ph_peer_send_bulk(peer, &ph_kind_tunnel_open,
                      &(ph_tunnel_open){.session = ph_hash_bytes(&g->session), .stream = s->id});
    send_pace(s, false);
}

static void close_port(guest_port *g, const ph_error *error) {
    LIST_REMOVE(g, entry);
    g->owner->port_count--;
    ph_complete(&g->completion, NULL, error);
    ph_lookup_close(g->lookup);
    ph_timer_close(g->timer);
    ph_listener_close(g->listener);
    free(g);
}

static json_t *describe(const guest_port *g) {
    ph_addr addr = ph_listener_addr(g->listener);
    return json_pack("{si}", "port", ph_addr_port(&addr));
}

static void await_host(void *context) {
    guest_port *g = context;
    const ph_nodera_node *node = g->owner->node;
    ph_addr local = ph_addr_loopback(AF_INET, 0);
    ph_error error = {.code = PH_ERR_NO_SUCH_WORLD, .message = "nobody reachable is hosting that world right now"};
    bool is_here = ph_mesh_find(node->mesh, &g->host.id) != NULL;
    if (!is_here && ph_net_is_reaching(node->net, &g->host.id))
        ph_timer_after(g->timer, POLL_MS);
    else if (!is_here || ph_listener_open(node->loop, &local, on_accepted, g, &g->listener, &error))
        close_port(g, &error);
    else
        ph_complete(&g->completion, describe(g), NULL);
}

static void on_found(void *context, const ph_found_world *found) {
    guest_port *g = context;
    const ph_nodera_node *node = g->owner->node;
    g->lookup = NULL;
    g->host.id = node->id;
    for (size_t i = found->peer_count; i-- > 0;)
        if (!ph_node_id_equal(&found->peers[i].id, &node->id) && !(g->host.roles & PH_ROLE_FULL_ARCHIVE))
            g->host = found->peers[i];
    ph_net_reach(node->net, g->session.bytes, &g->host);
    await_host(g);
}

static guest_port *find_port(const ph_nodera_tunnel *tunnel, const ph_hash *session) {
    guest_port *g;
    LIST_FOREACH (g, &tunnel->ports, entry)
        if (ph_hash_equal(&g->session, session))
            break;
    return g;
}

void ph_nodera_tunnel_connect(ph_nodera_node *node, const ph_hash *session, ph_completion completion) {
    ph_nodera_tunnel *tunnel = node->tunnel;
    guest_port *g = find_port(tunnel, session);
    if (g && g->listener) {
        ph_net_reach(node->net, session->bytes, &g->host);
        ph_complete(&completion, describe(g), NULL);
    } else if (g || tunnel->port_count >= MAX_PORTS) {
        ph_complete(&completion, NULL,
                    &(ph_error){.code = PH_ERR_BUSY, .message = "too many connections are being opened"});
    } else {
        g = ph_memdup(&(guest_port){.owner = tunnel, .session = *session, .completion = completion}, sizeof *g);
        g->timer = ph_timer_new(node->loop, await_host, g);
        g->lookup =
            ph_lookup_world(node->loop, ph_service_monitor_services(node->monitor), session->bytes, on_found, g);
        LIST_INSERT_HEAD(&tunnel->ports, g, entry);
        tunnel->port_count++;
    }
}

bool ph_nodera_tunnel_disconnect(ph_nodera_node *node, const ph_hash *session) {
    ph_nodera_tunnel *tunnel = node->tunnel;
    guest_port *g = find_port(tunnel, session);
    drop_streams(tunnel, NULL, session);
    if (!g)
        return false;
    close_port(g, &(ph_error){.code = PH_ERR_CANCELLED, .message = "disconnected meanwhile"});
    return true;
}

ph_nodera_tunnel *ph_nodera_tunnel_new(ph_nodera_node *node) {
    static const ph_handler handlers[] = {{&ph_kind_tunnel_open, on_open},
                                          {&ph_kind_tunnel_data, on_data},
                                          {&ph_kind_tunnel_close, on_close},
                                          {&ph_kind_tunnel_pace, on_pace},
                                          {0}};
    static const ph_mesh_observer observer = {.handlers = handlers, .down = on_down, .drained = on_drained};
    ph_nodera_tunnel *tunnel = ph_memdup(&(ph_nodera_tunnel){.node = node}, sizeof *tunnel);
    ph_mesh_observe(node->mesh, &observer, tunnel);
    return tunnel;
}

void ph_nodera_tunnel_close(ph_nodera_tunnel *tunnel) {
    if (!tunnel)
        return;
    drop_streams(tunnel, NULL, NULL);
    for (guest_port *g = LIST_FIRST(&tunnel->ports), *next; g; g = next) {
        next = LIST_NEXT(g, entry);
        ph_completion_abandon(&g->completion);
        close_port(g, NULL);
    }
    ph_mesh_unobserve(tunnel->node->mesh, tunnel);
    free(tunnel);
}
