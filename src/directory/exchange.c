#include "directory/exchange.h"

#include "base/text.h"
#include "io/conn.h"
#include "io/resolve.h"
#include "io/timer.h"
#include "os/udp.h"
#include "wire/record.h"

#include <sodium.h>
#include <stdio.h>
#include <strings.h>

/* A tracker answers by UDP with at most four times the request, so the request fills a packet that any path carries. */
#define UDP_REQUEST_BYTES 1200
#define UDP_TRIES 2
#define UDP_WAIT_MS 500
#define REPLY_MAX_BYTES (4 << 20)

bool ph_service_addr_parse(ph_service_addr *addr, ph_bytes text, uint16_t default_port) {
    memset(addr, 0, sizeof *addr);
    if (text.len == 0 || text.len >= PH_SERVICE_ADDR_TEXT_BYTES || memchr(text.data, 0, text.len))
        return false;
    char copy[PH_SERVICE_ADDR_TEXT_BYTES] = {0}, host[PH_HOST_BYTES];
    char *rest = ph_text_trim(memcpy(copy, text.data, text.len));
    addr->udp = strncasecmp(rest, "udp://", 6) == 0;
    if (addr->udp || strncasecmp(rest, "tcp://", 6) == 0)
        rest += 6;
    addr->port = default_port;
    if (strchr(rest, '/') || !ph_host_port_split(rest, host, &addr->port) || addr->port == 0)
        return false;
    memcpy(addr->host, host, strlen(host));
    return true;
}

char *ph_service_addr_text(char out[PH_SERVICE_ADDR_TEXT_BYTES], const ph_service_addr *addr) {
    snprintf(out, PH_SERVICE_ADDR_TEXT_BYTES, strchr(addr->host, ':') ? "[%s]:%u" : "%s:%u", addr->host, addr->port);
    return out;
}

struct ph_exchange {
    uv_loop_t *loop;
    ph_exchange_done_fn *done;
    void *context;
    ph_buf request;
    uint64_t correlation;
    ph_timer *deadline, *udp_wait;
    ph_resolve *resolve;
    ph_addr addrs[PH_RESOLVE_MAX_ADDRS];
    size_t addr_count;
    bool by_udp;
    int udp_tries;
    ph_udp *udp;
    ph_conn *conn;
};

void ph_exchange_close(ph_exchange *exchange) {
    if (!exchange)
        return;
    ph_timer_close(exchange->deadline);
    ph_timer_close(exchange->udp_wait);
    ph_resolve_close(exchange->resolve);
    ph_udp_close(exchange->udp);
    ph_conn_close(exchange->conn);
    ph_buf_free(&exchange->request);
    free(exchange);
}

static void finish(ph_exchange *exchange, ph_exchange_result result) {
    exchange->done(exchange->context, &result);
    ph_exchange_close(exchange);
}

static void on_failed(void *context, int status) {
    finish(context, (ph_exchange_result){.status = status});
}

static void on_deadline(void *context) {
    on_failed(context, UV_ETIMEDOUT);
}

/* False if it is not a reply to this request. Nodera's services do not copy the correlation id. */
static bool finish_with(ph_exchange *exchange, ph_bytes bytes, ph_addr server) {
    ph_buf framed = {0};
    if (bytes.len >= 2 && ph_load_be(bytes.data, 2) == PH_KIND_WORLD_DELETION_GOSSIP) {
        /* Nodera's tracker leaves the frame off its notice of a deletion. */
        ph_put_world_deletion_gossip(&framed, &(ph_consensus){.payload = bytes});
        bytes = ph_buf_bytes(&framed);
    }
    ph_message reply;
    bool ours = ph_message_read(&reply, ph_nodera_kinds, bytes) &&
                (reply.frame.correlation == 0 || reply.frame.correlation == exchange->correlation);
    if (ours)
        finish(exchange, (ph_exchange_result){.reply = &reply, .server = server});
    ph_message_free(&reply);
    ph_buf_free(&framed);
    return ours;
}

static size_t on_input(void *context, ph_bytes input) {
    ph_exchange *exchange = context;
    size_t used = 0;
    ph_bytes frame;
    ph_record_state state = ph_record_take(input, &used, REPLY_MAX_BYTES, &frame);
    if (state == PH_RECORD_TOO_LARGE ||
        (state == PH_RECORD_WHOLE && !finish_with(exchange, frame, ph_conn_peer(exchange->conn))))
        on_failed(exchange, UV_EPROTO);
    return used;
}

static void on_connected(void *context) {
    ph_exchange *exchange = context;
    if (exchange->request.len == 0)
        finish(exchange, (ph_exchange_result){.server = ph_conn_peer(exchange->conn)});
}

static void ask_by_tcp(ph_exchange *exchange) {
    static const ph_conn_callbacks callbacks = {.connected = on_connected, .input = on_input, .failed = on_failed};
    exchange->conn = ph_conn_connect(exchange->loop, exchange->addrs, exchange->addr_count, NULL, &callbacks, exchange);
    ph_conn_limit(exchange->conn, PH_RECORD_PREFIX_BYTES + REPLY_MAX_BYTES, PH_CONN_MAX_BACKLOG_BYTES);
    ph_buf record = {0};
    if (exchange->request.len)
        ph_buf_put_sized(&record, PH_RECORD_PREFIX_BYTES, ph_buf_bytes(&exchange->request));
    ph_conn_write(exchange->conn, ph_buf_bytes(&record));
    ph_buf_free(&record);
}

static void on_datagram(void *context, ph_udp *udp PH_UNUSED, ph_udp_batch *batch) {
    ph_exchange *exchange = context;
    ph_bytes first = {0};
    if (ph_addr_equal(&batch->remote, &exchange->addrs[0]) && ph_udp_next(batch, &first))
        finish_with(exchange, first, batch->remote);
}

static void ask(void *context) {
    ph_exchange *exchange = context;
    if (!exchange->udp || exchange->udp_tries++ == UDP_TRIES) {
        ask_by_tcp(exchange);
        return;
    }
    ph_buf datagram = {0};
    ph_buf_put(&datagram, exchange->request.data, exchange->request.len);
    ph_frame_pad(&datagram, UDP_REQUEST_BYTES);
    ph_frame_stamp(datagram.data, PH_FLAG_EVENT, exchange->correlation);
    ph_udp_send_to(exchange->udp, &exchange->addrs[0], ph_buf_bytes(&datagram));
    ph_buf_free(&datagram);
    ph_timer_after(exchange->udp_wait, UDP_WAIT_MS);
}

static void on_resolved(void *context, const ph_addr *addrs, size_t count, int status) {
    static const ph_udp_callbacks callbacks = {.received = on_datagram};
    ph_exchange *exchange = context;
    exchange->resolve = NULL;
    if (status) {
        on_failed(exchange, status);
        return;
    }
    memcpy(exchange->addrs, addrs, count * sizeof *addrs);
    exchange->addr_count = count;
    if (exchange->by_udp) /* without a socket it goes straight to TCP */
        ph_udp_open(exchange->loop, &(ph_addr){0}, 0, &callbacks, exchange, &exchange->udp, NULL);
    ask(exchange);
}

ph_exchange *ph_exchange_new(uv_loop_t *loop, const ph_service_addr *service, ph_bytes request, uint64_t timeout_ms,
                             ph_exchange_done_fn *done, void *context) {
    ph_exchange *exchange = ph_alloc(sizeof *exchange);
    *exchange = (ph_exchange){.loop = loop,
                              .done = done,
                              .context = context,
                              .by_udp = service->udp && request.len && request.len <= UDP_REQUEST_BYTES};
    ph_buf_put(&exchange->request, request.data, request.len);
    randombytes_buf(&exchange->correlation, sizeof exchange->correlation);
    exchange->udp_wait = ph_timer_new(loop, ask, exchange);
    exchange->deadline = ph_timer_new(loop, on_deadline, exchange);
    ph_timer_after(exchange->deadline, timeout_ms);
    exchange->resolve = ph_resolve_new(loop, service->host, service->port, on_resolved, exchange);
    return exchange;
}
