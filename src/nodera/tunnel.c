#include "nodera/tunnel.h"

#include "io/listener.h"
#include "nodera/lan_sessions.h"
#include "wire/public.h"

#include <sodium.h>
#include <sys/queue.h>
#include <unistd.h>

enum { PAYLOAD_BYTES = 16384, HIGH_WATER_BYTES = 256 << 10, MAX_BACKLOG_BYTES = 8 << 20 };
enum { MAX_STREAMS = 512, MAX_GATES = 64, LINGER_MS = 5000, POLL_MS = 20 };

typedef struct stream {
    ph_nodera_tunnel *owner;
    ph_hash session;
    ph_peer *peer;
    uint64_t id;
    ph_conn *conn;
    bool held_back, holding_back;
    LIST_ENTRY(stream) entry;
} stream;

/* A guest's local port. */
typedef struct gate {
    ph_nodera_tunnel *owner;
    ph_hash session;
    ph_outcome outcome;
    ph_lookup *lookup;
    ph_found_peer host;
    ph_timer *timer;
    ph_listener *listener;
    LIST_ENTRY(gate) entry;
} gate;

struct ph_nodera_tunnel {
    ph_nodera_node *nodera;
    LIST_HEAD(, stream) streams;
    LIST_HEAD(, gate) gates;
    size_t stream_count, gate_count;
};

static void say_closed(ph_peer *peer, uint64_t id, const char *reason) {
    ph_peer_send_bulk(peer, &ph_kind_tunnel_close, &(ph_tunnel_close){.stream = id, .reason = ph_text_bytes(reason)});
}

/* What has arrived is still delivered. */
static void drop(stream *s) {
    LIST_REMOVE(s, entry);
    s->owner->stream_count--;
    ph_conn_finish(s->conn, LINGER_MS);
    free(s);
}

static void on_failed(void *context, int status) {
    stream *s = context;
    say_closed(s->peer, s->id, status == UV_EOF ? "" : uv_strerror(status));
    drop(s);
}

static bool must_wait(const stream *s) {
    return s->held_back || ph_peer_backlog(s->peer) >= HIGH_WATER_BYTES;
}

static size_t on_input(void *context, ph_bytes input) {
    stream *s = context;
    for (size_t at = 0; at < input.len; at += PAYLOAD_BYTES)
        ph_peer_send_bulk(
            s->peer, &ph_kind_tunnel_data,
            &(ph_tunnel_data){.stream = s->id, .payload = {input.data + at, PH_MIN(PAYLOAD_BYTES, input.len - at)}});
    if (must_wait(s))
        ph_conn_pause(s->conn);
    return input.len;
}

static void hold_back(stream *s, bool hold) {
    if (s->holding_back != hold)
        ph_peer_send(s->peer, &ph_kind_tunnel_pace, &(ph_tunnel_pace){.stream = s->id, .paused = hold});
    s->holding_back = hold;
}

static void on_written(void *context) {
    hold_back(context, false);
}

static const ph_conn_callbacks on_conn = {.input = on_input, .drained = on_written, .failed = on_failed};

static stream *add(ph_nodera_tunnel *p, ph_peer *peer, const ph_hash *session, uint64_t id) {
    stream *s = ph_memdup(&(stream){.owner = p, .session = *session, .peer = peer, .id = id}, sizeof *s);
    LIST_INSERT_HEAD(&p->streams, s, entry);
    p->stream_count++;
    return s;
}

static stream *find(const ph_nodera_tunnel *p, const ph_peer *peer, uint64_t id) {
    stream *s;
    LIST_FOREACH (s, &p->streams, entry)
        if (s->peer == peer && s->id == id)
            break;
    return s;
}

static void on_open(void *context, ph_peer *peer, const ph_message *message) {
    ph_nodera_tunnel *p = context;
    const ph_tunnel_open *open = message->body;
    ph_hash session = ph_hash_from(open->session);
    ph_addr game = ph_addr_loopback(AF_INET, ph_lan_sessions_port(p->nodera->lan, &session));
    if (!ph_addr_port(&game)) {
        say_closed(peer, open->stream, "this peer is not sharing that world");
    } else if (p->stream_count >= MAX_STREAMS) {
        say_closed(peer, open->stream, "this peer has too many connections");
    } else if (!find(p, peer, open->stream)) {
        stream *s = add(p, peer, &session, open->stream);
        s->conn = ph_conn_connect(p->nodera->loop, &game, 1, NULL, &on_conn, s);
        ph_conn_limit(s->conn, PH_CONN_MAX_KEPT_BYTES, MAX_BACKLOG_BYTES);
    }
}

static void on_data(void *context, ph_peer *peer, const ph_message *message) {
    const ph_tunnel_data *data = message->body;
    stream *s = find(context, peer, data->stream);
    if (s && !ph_conn_write(s->conn, data->payload)) {
        ph_conn_reset(s->conn);
        s->conn = NULL;
        on_failed(s, UV_ENOBUFS);
    } else if (s && ph_conn_backlog(s->conn) >= HIGH_WATER_BYTES) {
        hold_back(s, true);
    }
}

static void on_close(void *context, ph_peer *peer, const ph_message *message) {
    stream *s = find(context, peer, ph_as_tunnel_close(message)->stream);
    if (s)
        drop(s);
}

static void on_drained(void *context, ph_peer *peer) {
    const ph_nodera_tunnel *p = context;
    stream *s;
    LIST_FOREACH (s, &p->streams, entry)
        if (s->peer == peer && !must_wait(s))
            ph_conn_resume(s->conn);
}

static void on_pace(void *context, ph_peer *peer, const ph_message *message) {
    stream *s = find(context, peer, ph_as_tunnel_pace(message)->stream);
    if (s)
        s->held_back = ph_as_tunnel_pace(message)->paused;
    on_drained(context, peer);
}

/* Those of a peer, of a session, or with neither all. */
static void drop_streams(ph_nodera_tunnel *p, const ph_peer *peer, const ph_hash *session) {
    for (stream *s = LIST_FIRST(&p->streams), *next; s; s = next) {
        next = LIST_NEXT(s, entry);
        if (peer ? s->peer == peer : !session || ph_hash_equal(&s->session, session))
            on_failed(s, UV_ECONNABORTED);
    }
}

static void on_down(void *context, ph_peer *peer) {
    drop_streams(context, peer, NULL);
}

static void on_accepted(void *context, int fd, const ph_addr *from PH_UNUSED) {
    gate *g = context;
    ph_nodera_tunnel *p = g->owner;
    ph_peer *peer = ph_mesh_find(p->nodera->mesh, &g->host.id);
    if (!peer || p->stream_count >= MAX_STREAMS) {
        ph_net_reach(p->nodera->net, g->session.bytes, &g->host);
        close(fd);
        return;
    }
    uint64_t id; /* random, since both directions share one space */
    randombytes_buf(&id, sizeof id);
    stream *s = add(p, peer, &g->session, id >> 1);
    s->conn = ph_conn_accept(p->nodera->loop, fd, &on_conn, s);
    ph_conn_limit(s->conn, PH_CONN_MAX_KEPT_BYTES, MAX_BACKLOG_BYTES);
    ph_peer_send_bulk(peer, &ph_kind_tunnel_open,
                      &(ph_tunnel_open){.session = ph_hash_bytes(&g->session), .stream = s->id});
}

static void close_gate(gate *g, const ph_error *error) {
    LIST_REMOVE(g, entry);
    g->owner->gate_count--;
    ph_outcome_tell(&g->outcome, NULL, error);
    ph_lookup_close(g->lookup);
    ph_timer_close(g->timer);
    ph_listener_close(g->listener);
    free(g);
}

static json_t *describe(const gate *g) {
    ph_addr addr = ph_listener_addr(g->listener);
    return json_pack("{si}", "port", ph_addr_port(&addr));
}

static void await_host(void *context) {
    gate *g = context;
    const ph_nodera_node *s = g->owner->nodera;
    ph_addr local = ph_addr_loopback(AF_INET, 0);
    ph_error error = {PH_ERR_NO_SUCH_WORLD, "nobody reachable is hosting that world right now"};
    bool is_here = ph_mesh_find(s->mesh, &g->host.id) != NULL;
    if (!is_here && ph_net_is_reaching(s->net, &g->host.id))
        ph_timer_after(g->timer, POLL_MS);
    else if (!is_here || ph_listener_new(s->loop, &local, on_accepted, g, &g->listener, &error))
        close_gate(g, &error);
    else
        ph_outcome_tell(&g->outcome, describe(g), NULL);
}

static void on_found(void *context, const ph_found_world *found) {
    gate *g = context;
    const ph_nodera_node *s = g->owner->nodera;
    g->lookup = NULL;
    g->host.id = s->id;
    for (size_t i = found->peer_count; i-- > 0;)
        if (!ph_node_id_equal(&found->peers[i].id, &s->id) && !(g->host.roles & PH_ROLE_FULL_ARCHIVE))
            g->host = found->peers[i];
    ph_net_reach(s->net, g->session.bytes, &g->host);
    await_host(g);
}

static gate *find_gate(const ph_nodera_tunnel *p, const ph_hash *session) {
    gate *g;
    LIST_FOREACH (g, &p->gates, entry)
        if (ph_hash_equal(&g->session, session))
            break;
    return g;
}

void ph_nodera_tunnel_connect(ph_nodera_tunnel *p, const ph_hash *session, ph_outcome outcome) {
    const ph_nodera_node *s = p->nodera;
    gate *g = find_gate(p, session);
    if (g && g->listener) {
        ph_net_reach(s->net, session->bytes, &g->host);
        ph_outcome_tell(&outcome, describe(g), NULL);
    } else if (g || p->gate_count >= MAX_GATES) {
        ph_outcome_tell(&outcome, NULL, &(ph_error){PH_ERR_BUSY, "too many connections are being opened"});
    } else {
        g = ph_memdup(&(gate){.owner = p, .session = *session, .outcome = outcome}, sizeof *g);
        g->timer = ph_timer_new(s->loop, await_host, g);
        g->lookup = ph_lookup_world(s->loop, ph_service_monitor_services(s->monitor), session->bytes, on_found, g);
        LIST_INSERT_HEAD(&p->gates, g, entry);
        p->gate_count++;
    }
}

bool ph_nodera_tunnel_disconnect(ph_nodera_tunnel *p, const ph_hash *session) {
    gate *g = find_gate(p, session);
    drop_streams(p, NULL, session);
    if (!g)
        return false;
    close_gate(g, &(ph_error){PH_ERR_CANCELLED, "disconnected meanwhile"});
    return true;
}

ph_nodera_tunnel *ph_nodera_tunnel_new(ph_nodera_node *nodera) {
    static const ph_handler handlers[] = {{&ph_kind_tunnel_open, on_open},
                                          {&ph_kind_tunnel_data, on_data},
                                          {&ph_kind_tunnel_close, on_close},
                                          {&ph_kind_tunnel_pace, on_pace},
                                          {0}};
    static const ph_mesh_observer observer = {.handlers = handlers, .down = on_down, .drained = on_drained};
    ph_nodera_tunnel *p = ph_memdup(&(ph_nodera_tunnel){.nodera = nodera}, sizeof *p);
    ph_mesh_observe(nodera->mesh, &observer, p);
    return p;
}

void ph_nodera_tunnel_close(ph_nodera_tunnel *p) {
    if (!p)
        return;
    drop_streams(p, NULL, NULL);
    for (gate *g = LIST_FIRST(&p->gates), *next; g; g = next) {
        next = LIST_NEXT(g, entry);
        close_gate(g, NULL);
    }
    ph_mesh_unobserve(p->nodera->mesh, p);
    free(p);
}
