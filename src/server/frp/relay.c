#include "server/frp/relay.h"

#include "io/timer.h"
#include "os/clock.h"
#include "server/metrics.h"
#include "server/splice.h"

#include <stdio.h>
#include <sys/queue.h>

enum {
    MAX_HELLO_BYTES = 128,
    HELLO_MS = 10000,       /* a client sends it at once */
    WAIT_MS = 600000,       /* frp-sh's */
    LINGER_MS = 500,        /* for a refusal to leave */
    EARLY_BYTES = 64 << 10, /* a waiter is read up to here, so that its leaving is noticed */
    IDLE_MS = 86400000,     /* the protocol has no keep-alive, so only a very long silence means a dead pair */
};

typedef struct caller {
    char room_id[PH_FRP_ROOM_ID_BYTES];
    ph_frp_relay *relay;
    ph_conn *conn; /* NULL once it is spliced */
    ph_addr peer;
    ph_timer *deadline;
    bool is_host, waiting;
    ph_splice *splice; /* on the one that came first, which then also owns its partner */
    struct caller *partner;
    LIST_ENTRY(caller) entry;
} caller;

struct ph_frp_relay {
    uv_loop_t *loop;
    ph_frp_rooms *rooms;
    ph_address_counts *connections;
    uint64_t bytes_per_second, pairs, bytes;
    ph_map waiters;
    LIST_HEAD(, caller) callers;
};

static void release(caller *c) {
    ph_address_counts_add(c->relay->connections, &c->peer, -1);
    ph_timer_close(c->deadline);
    free(c);
}

static void drop(caller *c) {
    if (c->waiting)
        ph_map_remove(&c->relay->waiters, c->room_id);
    if (c->splice) {
        c->relay->bytes += ph_splice_bytes(c->splice);
        ph_splice_close(c->splice);
        release(c->partner);
    }
    ph_conn_finish(c->conn, LINGER_MS);
    LIST_REMOVE(c, entry);
    release(c);
}

static void refuse(caller *c, const char *line) {
    ph_conn_write(c->conn, ph_text_bytes(line));
    drop(c);
}

static void on_spliced_end(void *context, const char *why PH_UNUSED) {
    drop(context);
}

static void pair(caller *first, caller *second) {
    ph_frp_relay *relay = first->relay;
    ph_conn_write(second->conn, ph_text_bytes("OK\r\n"));
    ph_map_remove(&relay->waiters, first->room_id);
    LIST_REMOVE(second, entry);
    relay->pairs++;
    first->waiting = false;
    first->partner = second;
    first->splice = ph_splice_new(relay->loop, first->conn, second->conn,
                                  &(ph_splice_limits){.idle_ms = IDLE_MS, .bytes_per_second = relay->bytes_per_second},
                                  on_spliced_end, first);
    first->conn = second->conn = NULL;
    ph_timer_at(first->deadline, PH_NEVER);
    ph_timer_at(second->deadline, PH_NEVER);
}

/* The refusal's line, or NULL. */
static const char *take_hello(caller *c, char *line) {
    char *rest;
    const char *verb = strtok_r(line, " \r", &rest), *id = strtok_r(NULL, " \r", &rest);
    const char *role = strtok_r(NULL, " \r", &rest);
    if (!role || strcmp(verb, "HELLO") != 0 || strtok_r(NULL, " \r", &rest))
        return "ERROR BAD_HELLO\r\n";
    c->is_host = strcmp(role, "HOST") == 0;
    if (!c->is_host && strcmp(role, "GUEST") != 0)
        return "ERROR BAD_ROLE\r\n";
    if (!ph_frp_rooms_has(c->relay->rooms, id, ph_unix_ms() / 1000))
        return "ERROR ROOM_EXPIRED\r\n";
    snprintf(c->room_id, sizeof c->room_id, "%s", id);
    caller *waiter = ph_map_get(&c->relay->waiters, c->room_id);
    if (waiter && waiter->is_host == c->is_host)
        return "ERROR ALREADY_CONNECTED\r\n";
    if (waiter) {
        pair(waiter, c);
        return NULL;
    }
    c->waiting = true;
    ph_map_add(&c->relay->waiters, c);
    ph_conn_write(c->conn, ph_text_bytes("WAIT\r\n"));
    ph_timer_after(c->deadline, WAIT_MS);
    return NULL;
}

static size_t on_input(void *context, ph_bytes bytes) {
    caller *c = context;
    if (c->waiting) {
        if (bytes.len >= EARLY_BYTES)
            ph_conn_pause(c->conn);
        return 0;
    }
    const uint8_t *end = memchr(bytes.data, '\n', PH_MIN(bytes.len, MAX_HELLO_BYTES));
    if (!end && bytes.len < MAX_HELLO_BYTES)
        return 0;
    char line[MAX_HELLO_BYTES] = {0};
    size_t len = end ? (size_t)(end - bytes.data) : 0;
    const char *refusal = take_hello(c, memcpy(line, bytes.data, len));
    if (refusal)
        refuse(c, refusal);
    return len + 1;
}

static void on_failed(void *context, int status PH_UNUSED) {
    drop(context);
}

static void on_deadline(void *context) {
    caller *c = context;
    refuse(c, c->waiting ? "ERROR NO_PEER\r\n" : "ERROR BAD_HELLO\r\n");
}

void ph_frp_relay_adopt(ph_frp_relay *relay, ph_tcp *tcp, const ph_addr *peer) {
    static const ph_conn_callbacks callbacks = {.input = on_input, .failed = on_failed};
    caller *c = ph_alloc(sizeof *c);
    c->relay = relay;
    c->peer = *peer;
    c->conn = ph_conn_adopt(tcp, &callbacks, c);
    c->deadline = ph_timer_new(relay->loop, on_deadline, c);
    ph_timer_after(c->deadline, HELLO_MS);
    ph_address_counts_add(relay->connections, peer, 1);
    LIST_INSERT_HEAD(&relay->callers, c, entry);
}

ph_frp_relay *ph_frp_relay_new(uv_loop_t *loop, ph_frp_rooms *rooms, ph_address_counts *connections,
                               uint64_t bytes_per_second) {
    ph_frp_relay *relay = ph_alloc(sizeof *relay);
    *relay = (ph_frp_relay){.loop = loop,
                            .rooms = rooms,
                            .connections = connections,
                            .bytes_per_second = bytes_per_second,
                            .waiters = PH_MAP(caller, room_id)};
    return relay;
}

void ph_frp_relay_close(ph_frp_relay *relay) {
    if (!relay)
        return;
    for (caller *c = LIST_FIRST(&relay->callers), *next; c; c = next) {
        next = LIST_NEXT(c, entry);
        drop(c);
    }
    ph_map_free(&relay->waiters);
    free(relay);
}

void ph_frp_relay_metrics(const ph_frp_relay *relay, ph_buf *out) {
    ph_metrics_counter(out, "porthole_frp_relay_pairs_total", "Pairs joined by frp-sh's relay.", relay->pairs);
    ph_metrics_counter(out, "porthole_frp_relay_bytes_total", "What pairs that have ended carried.", relay->bytes);
}
