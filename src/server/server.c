#include "server/server.h"

#include "io/httpd.h"
#include "io/listener.h"
#include "io/timer.h"
#include "os/clock.h"
#include "server/frp/relay.h"
#include "server/metrics.h"
#include "server/protocol_sniffer.h"
#include "server/rooms.h"

enum {
    FREE_PORT_TRIES = 20,
    SPARE_CONNECTIONS = 16, /* past an address's limit this many more are told so; the rest are just closed */
    HTTP_BODY_BYTES = 4096,
    HTTP_CONNECTIONS = 2048,
    HTTP_IDLE_S = 10,  /* frp-sh's host asks four times a second */
    EXPIRY_MS = 10000, /* it only frees memory */
};

/* One port number, by TCP and by UDP. */
typedef struct {
    ph_listener *tcp;
    ph_relay *udp;
} port;

struct ph_server {
    ph_server_config config; /* its pointers to a key and a password are void after the start */
    ph_address_counts connections;
    port main, second;
    ph_protocol_sniffer *sniffer;
    ph_rooms *rooms;
    ph_httpd *httpd; /* it, and what follows, is NULL in an embedded server */
    ph_frp_rooms *frp_rooms;
    ph_frp_relay *frp_relay;
    ph_timer *expiry_timer;
};

static uint16_t number_of(const port *p) {
    ph_addr addr = p->tcp ? ph_listener_addr(p->tcp) : (ph_addr){0};
    return ph_addr_port(&addr);
}

static void respond_json(ph_httpd_request *request, unsigned status, json_t *body) {
    char *text = body ? json_dumps(body, JSON_COMPACT) : NULL;
    ph_httpd_respond(request, status, "application/json", ph_text_bytes(text ? text : ""));
    free(text);
    json_decref(body);
}

static void respond_metrics(const ph_server *server, ph_httpd_request *request) {
    ph_buf out = {0};
    ph_rooms_metrics(server->rooms, &out);
    ph_relay_metrics(server->main.udp, &out);
    ph_metrics_gauge(&out, "porthole_frp_rooms", "Rooms of frp-sh's kind.", ph_frp_rooms_count(server->frp_rooms));
    ph_frp_relay_metrics(server->frp_relay, &out);
    if (server->config.more_metrics)
        server->config.more_metrics(server->config.context, &out);
    ph_httpd_respond(request, 200, "text/plain; version=0.0.4", ph_buf_bytes(&out));
    ph_buf_free(&out);
}

static void route(void *context, ph_httpd_request *request) {
    ph_server *server = context;
    const char *path = request->path;
    json_t *reply = NULL;
    unsigned status = 404;
    if (request->too_large) {
        status = 413;
    } else if (strcmp(path, "/room/create") == 0 && server->config.password) {
        status = 403; /* frp-sh's protocol has no place for one */
    } else if (strncmp(path, "/room/", strlen("/room/")) == 0) {
        status = ph_frp_rooms_serve(server->frp_rooms, request->method, path, request->body, &request->peer,
                                    ph_unix_ms() / 1000, &reply);
    } else if (strcmp(path, "/porthole") == 0) {
        status = 200;
        reply = json_pack("{si si si}", "protocol", PH_ROOM_VERSION, "port", number_of(&server->main), "relay_port",
                          number_of(&server->second));
    } else if (strcmp(path, "/health") == 0) {
        ph_httpd_respond(request, 200, "text/plain", ph_text_bytes("ok"));
        return;
    } else if (strcmp(path, "/metrics") == 0) {
        respond_metrics(server, request);
        return;
    }
    respond_json(request, status, reply);
}

static void on_spoke(void *context, ph_tcp *tcp, const ph_addr *peer, uint8_t first_byte) {
    ph_server *server = context;
    if (first_byte == (uint8_t)PH_ROOM_MAGIC[0])
        ph_rooms_adopt(server->rooms, tcp);
    else if (server->httpd)
        ph_httpd_adopt(server->httpd, tcp, peer);
    else
        ph_tcp_close(tcp);
}

static bool has_too_many(const ph_server *server, const ph_addr *peer, uint64_t spare) {
    uint64_t limit = server->config.limits.address_connections;
    return limit && ph_address_counts_get(&server->connections, peer) >= limit + spare;
}

static void on_main_accepted(void *context, ph_tcp *tcp, const ph_addr *peer) {
    ph_server *server = context;
    if (has_too_many(server, peer, SPARE_CONNECTIONS))
        ph_tcp_close(tcp);
    else
        ph_protocol_sniffer_adopt(server->sniffer, tcp, peer);
}

static void on_second_accepted(void *context, ph_tcp *tcp, const ph_addr *peer) {
    ph_server *server = context;
    if (has_too_many(server, peer, 0))
        ph_tcp_close(tcp);
    else
        ph_frp_relay_adopt(server->frp_relay, tcp, peer);
}

static int open_port(uv_loop_t *loop, ph_server *server, const ph_addr *addr, ph_listener_fn *accepted, port *p,
                     ph_error *error) {
    for (int tries = ph_addr_port(addr) ? 1 : FREE_PORT_TRIES;;) {
        int status = ph_listener_open(loop, addr, accepted, server, &p->tcp, error);
        if (status)
            return status;
        ph_addr bound = ph_listener_addr(p->tcp);
        status = ph_relay_open(loop, &bound, server->config.limits.room_relay_bytes_per_second, &p->udp, error);
        if (status != PH_ERR_PORT_IN_USE || --tries == 0)
            return status;
        ph_listener_close(p->tcp);
    }
}

static void expire(void *context) {
    ph_server *server = context;
    ph_frp_rooms_prune(server->frp_rooms, ph_unix_ms() / 1000);
}

static int open_public_parts(uv_loop_t *loop, ph_server *server, ph_error *error) {
    const ph_server_limits *limits = &server->config.limits;
    server->frp_rooms = ph_frp_rooms_new(limits);
    server->frp_relay =
        ph_frp_relay_new(loop, server->frp_rooms, &server->connections, limits->room_relay_bytes_per_second);
    server->expiry_timer = ph_timer_new(loop, expire, server);
    ph_timer_every(server->expiry_timer, EXPIRY_MS);
    server->httpd = ph_httpd_new(loop, &(ph_httpd_config){.max_body_bytes = HTTP_BODY_BYTES,
                                                          .max_connections = HTTP_CONNECTIONS,
                                                          .max_address_connections = limits->address_connections,
                                                          .idle_s = HTTP_IDLE_S,
                                                          .handle = route,
                                                          .context = server});
    if (!server->httpd)
        return ph_fail(error, PH_ERR_IO, "Cannot start the HTTP server. Raise the limit on open files.");
    return ph_addr_is_set(&server->config.relay_addr)
               ? open_port(loop, server, &server->config.relay_addr, on_second_accepted, &server->second, error)
               : 0;
}

int ph_server_new(uv_loop_t *loop, const ph_server_config *config, ph_server **made, ph_error *error) {
    ph_server *server = ph_alloc(sizeof *server);
    server->config = *config;
    server->connections = ph_address_counts_make();
    if (config->only_room_key)
        server->config.limits = (ph_server_limits){
            .rooms = 1, .room_members = PH_MAX_ROOM_MEMBERS, .address_connections = 2 * PH_MAX_ROOM_MEMBERS};
    int status = open_port(loop, server, &config->addr, on_main_accepted, &server->main, error);
    if (!status && !config->only_room_key)
        status = open_public_parts(loop, server, error);
    if (status) {
        ph_server_close(server);
        return status;
    }
    server->sniffer = ph_protocol_sniffer_new(loop, &server->connections, on_spoke, server);
    server->rooms =
        ph_rooms_new(loop, &server->config, server->main.udp, number_of(&server->second), &server->connections);
    *made = server;
    return 0;
}

void ph_server_close(ph_server *server) {
    if (!server)
        return;
    ph_listener_close(server->main.tcp);
    ph_listener_close(server->second.tcp);
    ph_protocol_sniffer_close(server->sniffer);
    ph_rooms_close(server->rooms);
    ph_relay_close(server->main.udp);
    ph_relay_close(server->second.udp);
    ph_httpd_close(server->httpd);
    ph_frp_relay_close(server->frp_relay);
    ph_frp_rooms_free(server->frp_rooms);
    ph_timer_close(server->expiry_timer);
    ph_address_counts_free(&server->connections);
    free(server);
}

uint16_t ph_server_port(const ph_server *server) {
    return number_of(&server->main);
}

uint16_t ph_server_relay_port(const ph_server *server) {
    return number_of(&server->second);
}
