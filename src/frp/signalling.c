#include "frp/signalling.h"

#include "base/text.h"
#include "directory/server_name.h"
#include "io/http.h"
#include "io/resolve.h"
#include "io/timer.h"
#include "wire/probe.h"

#include <curl/curl.h>
#include <sodium.h>
#include <stdio.h>

enum { PROBE_GAP_MS = 250, PROBES = 8, POLL_MS = 250, HTTP_MS = 6000, DELETE_MS = 1000, ROOM_ID_BYTES = 96 };

struct ph_frp_signalling {
    uv_loop_t *loop;
    const ph_frp_config *config;
    ph_udp *socket;
    ph_resolve *resolve;
    ph_http_request *request;
    ph_timer *timer;
    ph_addr probe, ours;
    int probes; /* PROBES once that is over */
    char token[PH_PROBE_TOKEN_BYTES], room_id[ROOM_ID_BYTES];
    ph_frp_met_fn *met;
    void *context;
};

static ph_http_request *ask(const ph_frp_signalling *signalling, const char *method, const char *suffix, json_t *body,
                            long timeout_ms, ph_http_done_fn *done, void *context) {
    char *id = ph_must_have(curl_easy_escape(NULL, *signalling->room_id ? signalling->room_id : "create", 0));
    char *route = ph_format("/room/%s%s", id, suffix), *url = ph_server_url(signalling->config->server, route);
    ph_http_request *request = ph_http_request_new(signalling->loop, method, url, body, timeout_ms, done, context);
    curl_free(id);
    free(route);
    free(url);
    return request;
}

static void fail(ph_frp_signalling *signalling, int status, const char *failure) {
    const char *server = signalling->config->server;
    ph_error error;
    if (failure)
        ph_error_set(&error, PH_ERR_SERVER_UNREACHABLE,
                     "Cannot reach the server %s: %s. Check its address, and that it is running.", server, failure);
    else if (status == 404 && *signalling->room_id)
        ph_error_set(&error, PH_ERR_NO_SUCH_ROOM, "There is no room %s on %s, or it has expired. Ask for a new one.",
                     signalling->room_id, server);
    else
        ph_error_set_because(&error, PH_ERR_REFUSED,
                             status == 403   ? "frp_password"
                             : status == 429 ? ""
                                             : "frp_prefix",
                             "%s refused (HTTP status %d). %s", server, status,
                             status == 403   ? "It wants a password."
                             : status == 429 ? "It has too many rooms; try later."
                                             : "Check its address.");
    signalling->met(signalling->context, NULL, NULL, &error);
}

static void on_room(void *context, int status, json_t *body, const char *failure) {
    ph_frp_signalling *signalling = context;
    bool hosts = !signalling->config->room_id;
    const char *text = json_string_value(json_object_get(body, hosts ? "guest_addr" : "host_addr"));
    ph_addr theirs;
    signalling->request = NULL;
    if (status == 200 && text && ph_addr_parse(&theirs, text, 0))
        signalling->met(signalling->context, &signalling->ours, &theirs, NULL);
    else if (hosts && status != 404)
        ph_timer_after(signalling->timer, POLL_MS);
    else
        fail(signalling, status, failure);
}

static void on_created(void *context, int status, json_t *body, const char *failure) {
    ph_frp_signalling *signalling = context;
    const char *id = json_string_value(json_object_get(body, "room_id"));
    signalling->request = NULL;
    if (status != 200 || !id || !*id) {
        fail(signalling, status, failure);
        return;
    }
    ph_text_clean(signalling->room_id, sizeof signalling->room_id, ph_text_bytes(id));
    ph_emit(signalling->config->events, "hosting",
            json_pack("{ss ss ss}", "code", signalling->room_id, "server", signalling->config->server, "cause",
                      "frp_hosting"),
            "The room is open.");
    ph_timer_after(signalling->timer, POLL_MS);
}

static void register_address(ph_frp_signalling *signalling) {
    const ph_frp_config *config = signalling->config;
    char text[PH_ADDR_TEXT_BYTES];
    snprintf(text, sizeof text, "0.0.0.0:%u", ph_udp_port(signalling->socket)); /* with no UDP, the relay still works */
    if (ph_addr_is_set(&signalling->ours))
        ph_addr_text(text, &signalling->ours);
    signalling->probes = PROBES;
    ph_timer_at(signalling->timer, PH_NEVER);
    if (config->room_id)
        signalling->request =
            ask(signalling, "POST", "/join", json_pack("{ss}", "addr", text), HTTP_MS, on_room, signalling);
    else
        signalling->request = ask(signalling, "POST", "",
                                  json_pack("{so sI ss}", "prefix", ph_json_text(config->prefix), "ttl",
                                            (json_int_t)config->ttl_s, "addr", text),
                                  HTTP_MS, on_created, signalling);
}

static void on_timer(void *context) {
    ph_frp_signalling *signalling = context;
    uint8_t echo[PH_PROBE_MAX_BYTES];
    if (signalling->probes == PROBES) {
        signalling->request = ask(signalling, "GET", "", NULL, HTTP_MS, on_room, signalling);
    } else if (++signalling->probes == PROBES) {
        register_address(signalling);
    } else {
        ph_udp_send_to(signalling->socket, &signalling->probe, ph_probe_put_echo(echo, signalling->token));
        ph_timer_after(signalling->timer, PROBE_GAP_MS);
    }
}

void ph_frp_signalling_on_datagram(ph_frp_signalling *signalling, ph_bytes datagram) {
    char token[PH_PROBE_TOKEN_BYTES];
    ph_addr seen;
    if (signalling->probes < PROBES && ph_probe_parse_addr(datagram, token, &seen) &&
        strcmp(token, signalling->token) == 0) {
        signalling->ours = seen;
        register_address(signalling);
    }
}

static void on_resolved(void *context, const ph_addr *addrs, size_t count, int status) {
    ph_frp_signalling *signalling = context;
    signalling->resolve = NULL;
    if (status) {
        fail(signalling, 0, uv_strerror(status));
        return;
    }
    /* Each side has one address, so both must choose the same family. */
    signalling->probe = addrs[count > 1 && addrs[0].any.sa_family != AF_INET];
    on_timer(signalling);
}

ph_frp_signalling *ph_frp_signalling_new(uv_loop_t *loop, const ph_frp_config *config, ph_udp *socket,
                                         ph_frp_met_fn *met, void *context) {
    ph_frp_signalling *signalling = ph_alloc(sizeof *signalling);
    *signalling = (ph_frp_signalling){.loop = loop, .config = config, .socket = socket, .met = met, .context = context};
    signalling->timer = ph_timer_new(loop, on_timer, signalling);
    snprintf(signalling->token, sizeof signalling->token, "%08x", randombytes_random());
    snprintf(signalling->room_id, sizeof signalling->room_id, "%s", config->room_id ? config->room_id : "");
    ph_server_name name;
    ph_server_name_split(&name, config->server);
    if (config->probe)
        ph_host_port_split(config->probe, name.host, &name.port);
    signalling->resolve = ph_resolve_new(loop, name.host, name.port, on_resolved, signalling);
    return signalling;
}

static void on_deleted(void *context PH_UNUSED, int status PH_UNUSED, json_t *body PH_UNUSED,
                       const char *failure PH_UNUSED) {}

void ph_frp_signalling_close(ph_frp_signalling *signalling) {
    if (!signalling->config->room_id && *signalling->room_id)
        ask(signalling, "DELETE", "", NULL, DELETE_MS, on_deleted, NULL);
    ph_resolve_close(signalling->resolve);
    ph_http_request_close(signalling->request);
    ph_timer_close(signalling->timer);
    free(signalling);
}

const char *ph_frp_signalling_room(const ph_frp_signalling *signalling) {
    return signalling->room_id;
}
