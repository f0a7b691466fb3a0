#include "directory/locate.h"

#include "directory/server_name.h"
#include "io/http.h"
#include "io/resolve.h"

#define ASK_TIMEOUT_MS 6000

struct ph_locate {
    uv_loop_t *loop;
    ph_locate_done_fn *done;
    void *context;
    ph_server_name name;
    ph_http_request *request;
    ph_resolve *resolve;
};

static void conclude(ph_locate *locate, const ph_addr *addrs, size_t count, const ph_error *error) {
    locate->done(locate->context, addrs, count, error);
    free(locate);
}

static void on_resolved(void *context, const ph_addr *addrs, size_t count, int status) {
    ph_locate *locate = context;
    ph_error error;
    if (status)
        ph_error_set(&error, PH_ERR_SERVER_UNREACHABLE,
                     "Cannot find the server %s: %s. Check its spelling, and that you are online.", locate->name.host,
                     uv_strerror(status));
    conclude(locate, addrs, count, status ? &error : NULL);
}

static void resolve(ph_locate *locate) {
    locate->resolve = ph_resolve_new(locate->loop, locate->name.host, locate->name.port, on_resolved, locate);
}

static void on_answer(void *context, int status, json_t *body, const char *failure) {
    ph_locate *locate = context;
    char *answered_by = status ? ph_http_request_host(locate->request) : NULL;
    locate->request = NULL;
    json_int_t port = json_integer_value(json_object_get(body, "port"));
    const char *host = json_string_value(json_object_get(body, "host"));
    ph_server_name direct = locate->name;
    bool has_host = (host || answered_by) && ph_server_name_split(&direct, host ? host : answered_by);
    free(answered_by);
    if (status == 200 && port > 0 && port <= UINT16_MAX && has_host) {
        locate->name = direct;
        locate->name.port = (uint16_t)port;
        resolve(locate);
        return;
    }
    ph_error error;
    if (failure)
        ph_error_set(&error, PH_ERR_SERVER_UNREACHABLE,
                     "Cannot reach the server %s: %s. Check its URL, and that you are online.", locate->name.host,
                     failure);
    else
        ph_error_set_because(&error, PH_ERR_SERVER_UNREACHABLE, "frp_server",
                             "%s is not a Porthole server, or is down (HTTP status %d). Check its URL.",
                             locate->name.host, status);
    conclude(locate, NULL, 0, &error);
}

ph_locate *ph_locate_new(uv_loop_t *loop, const char *server, bool ask, ph_locate_done_fn *done, void *context) {
    ph_locate *locate = ph_alloc(sizeof *locate);
    *locate = (ph_locate){.loop = loop, .done = done, .context = context};
    if (ph_server_name_split(&locate->name, server) && ask) {
        char *url = ph_server_url(server, "/porthole");
        locate->request = ph_http_request_new(loop, "GET", url, NULL, ASK_TIMEOUT_MS, on_answer, locate);
        free(url);
    } else {
        resolve(locate);
    }
    return locate;
}

void ph_locate_close(ph_locate *locate) {
    if (!locate)
        return;
    ph_http_request_close(locate->request);
    ph_resolve_close(locate->resolve);
    free(locate);
}
