#include "control/dashboard.h"

#include "base/json.h"
#include "base/text.h"
#include "control/overview.h"
#include "daemon/operations.h"
#include "io/httpd.h"
#include "io/listener.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/home.h"

#include <sodium.h>
#include <stdio.h>
#include <sys/queue.h>

enum { TOKEN_BYTES = 16, STATE_MS = 1000, KEPT_LOG = 200, MAX_BODY_BYTES = 65536, MAX_CONNECTIONS = 64, IDLE_S = 3600 };

static const struct {
    const char *path, *content;
} files[] = {
#include "web_files.h"
};

/* One request to the API, whose answer is a line for each event. */
typedef struct reply {
    ph_events events;
    ph_httpd_stream *stream; /* NULL once the page or the dashboard has gone */
    bool watches;
    LIST_ENTRY(reply) entry;
} reply;

struct ph_dashboard {
    ph_daemon *daemon;
    ph_listener *listener;
    ph_httpd *httpd;
    ph_timer *timer;
    ph_tasks *tasks;
    ph_overview *overview;
    LIST_HEAD(, reply) replies;
    json_t *log;
    char token[2 * TOKEN_BYTES + 1], url[80];
    uint16_t port;
};

static void say(void *context, json_t *event) {
    const reply *r = context;
    char *text = json_dumps(event, JSON_COMPACT | JSON_REAL_PRECISION(6)), *line = ph_format("%s\n", text);
    if (r->stream)
        ph_httpd_stream_write(r->stream, ph_text_bytes(line));
    free(line);
    free(text);
}

static void on_gone(void *context) {
    reply *r = context;
    LIST_REMOVE(r, entry);
    r->stream = NULL;
    if (r->watches)
        free(r);
}

static void on_done(void *context, json_t *result PH_UNUSED, const ph_error *error) {
    reply *r = context;
    if (error)
        ph_emit_error(&r->events, error);
    else
        ph_emit(&r->events, "done", NULL, NULL);
    if (r->stream) {
        ph_httpd_stream_end(r->stream);
        LIST_REMOVE(r, entry);
    }
    free(r);
}

static void tell_watchers(void *context, json_t *event) {
    const ph_dashboard *d = context;
    reply *r;
    LIST_FOREACH (r, &d->replies, entry)
        if (r->watches)
            say(r, event);
}

static void tell_state(void *context, json_t *state, const ph_error *error) {
    ph_dashboard *d = context;
    if (error) /* it has been closed */
        return;
    ph_emit(&(ph_events){tell_watchers, d}, "state", json_incref(state), NULL);
    ph_timer_after(d->timer, STATE_MS);
}

static void send_state(void *context) {
    ph_dashboard *d = context;
    const reply *r;
    LIST_FOREACH (r, &d->replies, entry)
        if (r->watches)
            break;
    if (r)
        ph_overview_get(d->overview, (ph_completion){.done = tell_state, .context = d});
}

void ph_dashboard_tell(ph_dashboard *d, json_t *event) {
    if (!d || !json_object_get(event, "message"))
        return;
    json_t *dated = json_copy(event);
    json_object_set_new(dated, "at", json_integer((json_int_t)ph_unix_ms()));
    if (json_array_size(d->log) == KEPT_LOG)
        json_array_remove(d->log, 0);
    json_array_append_new(d->log, dated);
    tell_watchers(d, dated);
    ph_overview_outdate(d->overview);
    ph_timer_after(d->timer, 0);
}

static void on_state(void *context, json_t *state, const ph_error *error) {
    reply *r = context;
    if (state)
        ph_emit(&r->events, "state", json_incref(state), NULL);
    on_done(r, NULL, error);
}

static void dismiss(ph_dashboard *d, const json_t *arguments) {
    ph_tasks_dismiss(d->tasks, ph_field_text(arguments, "task"));
    ph_played_rooms_dismiss(ph_daemon_played_rooms(d->daemon), ph_field_number(arguments, "outcome"));
}

static void start_task(ph_dashboard *d, const char *name, const json_t *arguments, reply *r) {
    ph_completion completion;
    ph_error error;
    int status = ph_tasks_begin(d->tasks, ph_field_text(arguments, "task"), name, &completion, &error);
    if (!status)
        ph_operation_call(d->daemon, name, arguments, completion);
    on_done(r, NULL, status ? &error : NULL);
}

static void run(ph_dashboard *d, const char *name, const json_t *arguments, reply *r) {
    if (strcmp(name, "state") == 0) {
        ph_overview_get(d->overview, (ph_completion){.done = on_state, .context = r});
        return;
    }
    ph_timer_after(d->timer, 0);
    if (strcmp(name, "watch") == 0 || strcmp(name, "recent") == 0) {
        r->watches = strcmp(name, "watch") == 0;
        ph_emit(&r->events, "log", json_pack("{sO}", "events", d->log), NULL);
        if (!r->watches)
            on_done(r, NULL, NULL);
    } else if (strcmp(name, "dismiss") == 0) {
        dismiss(d, arguments);
        on_done(r, NULL, NULL);
    } else if (*ph_field_text(arguments, "task")) {
        start_task(d, name, arguments, r);
    } else {
        ph_operation_call(d->daemon, name, arguments, (ph_completion){on_done, r, &r->events});
    }
}

static void refuse(ph_httpd_request *request, unsigned status, const char *why) {
    ph_httpd_respond(request, status, "text/plain; charset=utf-8", ph_text_bytes(why));
}

static bool has_token(const ph_dashboard *d, const ph_httpd_request *request) {
    const char *given = ph_httpd_header(request, "Authorization");
    return given && strlen(given) == 7 + strlen(d->token) && strncmp(given, "Bearer ", 7) == 0 &&
           sodium_memcmp(given + 7, d->token, strlen(d->token)) == 0;
}

static void serve_api(ph_dashboard *d, ph_httpd_request *request, const char *name) {
    if (!has_token(d, request)) {
        refuse(request, 401, "Open this page from Porthole itself, which gives it the key.\n");
        return;
    }
    json_t *args =
        request->body.len ? json_loadb((const char *)request->body.data, request->body.len, 0, NULL) : json_object();
    if (strcmp(request->method, "POST") != 0 || request->too_large || !json_is_object(args)) {
        json_decref(args);
        refuse(request, 400, "POST a JSON object of at most 64 KiB.\n");
        return;
    }
    reply *r = ph_alloc(sizeof *r);
    r->events = (ph_events){say, r};
    r->stream = ph_httpd_stream_new(request, "application/x-ndjson", on_gone, r);
    LIST_INSERT_HEAD(&d->replies, r, entry);
    run(d, name, args, r);
    json_decref(args);
}

static void serve_file(ph_httpd_request *request) {
    const char *path = strcmp(request->path, "/") == 0 ? "/index.html" : request->path;
    for (size_t i = 0; i < PH_COUNT(files); i++) {
        if (strcmp(files[i].path, path) != 0)
            continue;
        const char *type = strstr(path, ".js")    ? "text/javascript; charset=utf-8"
                           : strstr(path, ".css") ? "text/css; charset=utf-8"
                           : strstr(path, ".svg") ? "image/svg+xml"
                                                  : "text/html; charset=utf-8";
        ph_httpd_respond(request, 200, type, ph_text_bytes(files[i].content));
        return;
    }
    refuse(request, 404, "There is no such page.\n");
}

/* A name that merely resolves to loopback belongs to someone else's page. */
static bool is_our_own(const ph_dashboard *d, const char *scheme, const char *text) {
    char by_number[32], by_name[32];
    snprintf(by_number, sizeof by_number, "%s127.0.0.1:%u", scheme, d->port);
    snprintf(by_name, sizeof by_name, "%slocalhost:%u", scheme, d->port);
    return text && (strcmp(text, by_number) == 0 || strcmp(text, by_name) == 0);
}

static void handle(void *context, ph_httpd_request *request) {
    ph_dashboard *d = context;
    const char *origin = ph_httpd_header(request, "Origin");
    if (!is_our_own(d, "", ph_httpd_header(request, "Host")) || (origin && !is_our_own(d, "http://", origin)))
        refuse(request, 403, "Only the dashboard's own page may ask this.\n");
    else if (strncmp(request->path, "/api/", 5) == 0)
        serve_api(d, request, request->path + 5);
    else
        serve_file(request);
}

/* The token passes through a browser's command line, which other users can read. */
static void on_accepted(void *context, ph_tcp *tcp, const ph_addr *peer) {
    if (ph_tcp_peer_is_ours(tcp))
        ph_httpd_adopt(((ph_dashboard *)context)->httpd, tcp, peer);
    else
        ph_tcp_close(tcp);
}

/* It lasts, so that an open page works again after a restart. */
static int load_token(ph_dashboard *d, ph_error *error) {
    char *path = ph_home_path(PH_HOME_STATE, "dashboard-token");
    uint8_t token[TOKEN_BYTES];
    ph_buf file = {0};
    bool is_kept =
        !ph_file_read(path, sizeof d->token, &file, NULL) && ph_unhex(token, sizeof token, (char *)file.data);
    if (!is_kept)
        randombytes_buf(token, sizeof token);
    ph_hex(d->token, token, sizeof token);
    int status = is_kept ? 0 : ph_file_replace(path, ph_text_bytes(d->token), error);
    ph_buf_free(&file);
    free(path);
    return status;
}

static int listen_on(ph_dashboard *d, uv_loop_t *loop, uint16_t port, ph_error *error) {
    ph_addr addr = ph_addr_loopback(AF_INET, port);
    return ph_listener_open(loop, &addr, on_accepted, d, &d->listener, error);
}

int ph_dashboard_open(uv_loop_t *loop, ph_daemon *daemon, uint16_t port, ph_dashboard **opened, ph_error *error) {
    static const char policy[] =
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; connect-src "
        "'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'";
    static const char *const headers[] = {"Content-Security-Policy",
                                          policy,
                                          "X-Content-Type-Options",
                                          "nosniff",
                                          "Referrer-Policy",
                                          "no-referrer",
                                          "Cross-Origin-Resource-Policy",
                                          "same-origin",
                                          "Cache-Control",
                                          "no-store",
                                          NULL};
    ph_dashboard *d = ph_alloc(sizeof *d);
    *d = (ph_dashboard){.daemon = daemon, .timer = ph_timer_new(loop, send_state, d), .log = json_array()};
    d->tasks = ph_tasks_new(loop);
    d->overview = ph_overview_new(loop, daemon, d->tasks);
    d->httpd = ph_httpd_new(loop, &(ph_httpd_config){MAX_BODY_BYTES, MAX_CONNECTIONS, 0, IDLE_S, headers, handle, d});
    int status = d->httpd ? load_token(d, error) : ph_fail(error, PH_ERR_BUSY, "Too many files are open.");
    if (!status)
        status = listen_on(d, loop, port ? port : PH_DASHBOARD_PORT, error);
    if (status == PH_ERR_PORT_IN_USE && !port)
        status = listen_on(d, loop, 0, error);
    if (status) {
        ph_dashboard_close(d);
        return status;
    }
    ph_addr addr = ph_listener_addr(d->listener);
    d->port = ph_addr_port(&addr);
    snprintf(d->url, sizeof d->url, "http://127.0.0.1:%u/#%s", d->port, d->token);
    *opened = d;
    return 0;
}

void ph_dashboard_close(ph_dashboard *d) {
    if (!d)
        return;
    ph_overview_close(d->overview);
    ph_tasks_free(d->tasks);
    for (reply *r = LIST_FIRST(&d->replies), *next; r; r = next) {
        next = LIST_NEXT(r, entry);
        ph_httpd_stream_end(r->stream);
        on_gone(r);
    }
    ph_listener_close(d->listener);
    ph_httpd_close(d->httpd);
    ph_timer_close(d->timer);
    json_decref(d->log);
    free(d);
}

const char *ph_dashboard_url(const ph_dashboard *d) {
    return d->url;
}
