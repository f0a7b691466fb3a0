#include "io/http.h"

#include "base/bytes.h"
#include "io/timer.h"
#include "os/poll.h"

#include <curl/curl.h>
#include <sys/queue.h>

#define MAX_REDIRECTS 5L /* to https, to www, and to another site, with some to spare */
#define MAX_ANSWER_BYTES (64 << 10)

typedef struct watched_socket {
    uv_poll_t poll;
    ph_http_request *request;
    curl_socket_t socket;
    LIST_ENTRY(watched_socket) entry;
} watched_socket;

struct ph_http_request {
    uv_loop_t *loop;
    ph_http_done_fn *done;
    void *context;
    CURLM *multi;
    CURL *easy;
    struct curl_slist *headers;
    ph_timer *timer;
    LIST_HEAD(, watched_socket) sockets;
    ph_buf answer;
};

static size_t on_data(char *data, size_t size, size_t count, void *context) {
    ph_buf *answer = context;
    if (answer->len + size * count > MAX_ANSWER_BYTES)
        return 0;
    ph_buf_put(answer, data, size * count);
    return size * count;
}

static void on_unwatched(uv_handle_t *handle) {
    free(handle->data);
}

static void unwatch(watched_socket *watched) {
    LIST_REMOVE(watched, entry);
    uv_close((uv_handle_t *)&watched->poll, on_unwatched);
}

void ph_http_request_close(ph_http_request *request) {
    if (!request)
        return;
    while (!LIST_EMPTY(&request->sockets))
        unwatch(LIST_FIRST(&request->sockets));
    if (request->multi) {
        curl_multi_setopt(request->multi, CURLMOPT_SOCKETFUNCTION, NULL);
        curl_multi_remove_handle(request->multi, request->easy);
    }
    curl_easy_cleanup(request->easy);
    curl_multi_cleanup(request->multi);
    curl_slist_free_all(request->headers);
    ph_timer_close(request->timer);
    ph_buf_free(&request->answer);
    free(request);
}

char *ph_http_request_host(const ph_http_request *request) {
    char *url = NULL, *host = NULL;
    CURLU *parts = ph_must_have(curl_url());
    if (curl_easy_getinfo(request->easy, CURLINFO_EFFECTIVE_URL, &url) == CURLE_OK && url &&
        !curl_url_set(parts, CURLUPART_URL, url, 0))
        curl_url_get(parts, CURLUPART_HOST, &host, 0);
    char *copy = ph_strdup_or_null(host);
    curl_free(host);
    curl_url_cleanup(parts);
    return copy;
}

static void conclude(ph_http_request *request, CURLcode result) {
    long status = 0;
    if (result == CURLE_OK)
        curl_easy_getinfo(request->easy, CURLINFO_RESPONSE_CODE, &status);
    json_t *body = status ? json_loadb((const char *)request->answer.data, request->answer.len, 0, NULL) : NULL;
    request->done(request->context, (int)status, body, status ? NULL : curl_easy_strerror(result));
    json_decref(body);
    ph_http_request_close(request);
}

static void advance(ph_http_request *request, curl_socket_t socket, int events) {
    int running = 0, left;
    if (request->multi && curl_multi_socket_action(request->multi, socket, events, &running) == CURLM_OK && running)
        return;
    const CURLMsg *message = request->multi ? curl_multi_info_read(request->multi, &left) : NULL;
    conclude(request, message ? message->data.result : CURLE_FAILED_INIT);
}

static void on_ready(uv_poll_t *poll, int status, int events) {
    const watched_socket *watched = poll->data;
    advance(watched->request, watched->socket,
            status ? CURL_CSELECT_ERR
                   : (events & UV_READABLE ? CURL_CSELECT_IN : 0) | (events & UV_WRITABLE ? CURL_CSELECT_OUT : 0));
}

static void on_due(void *context) {
    advance(context, CURL_SOCKET_TIMEOUT, 0);
}

static int set_watch(CURL *easy PH_UNUSED, curl_socket_t socket, int what, void *context, void *unused PH_UNUSED) {
    ph_http_request *request = context;
    watched_socket *watched;
    LIST_FOREACH (watched, &request->sockets, entry)
        if (watched->socket == socket)
            break;
    if (what == CURL_POLL_REMOVE) {
        if (watched)
            unwatch(watched);
        return 0;
    }
    if (!watched) {
        watched = ph_alloc(sizeof *watched);
        *watched = (watched_socket){.request = request, .socket = socket};
        LIST_INSERT_HEAD(&request->sockets, watched, entry);
        ph_poll_init(request->loop, &watched->poll, socket, watched);
    }
    uv_poll_start(&watched->poll, (what & CURL_POLL_IN ? UV_READABLE : 0) | (what & CURL_POLL_OUT ? UV_WRITABLE : 0),
                  on_ready);
    return 0;
}

static int set_timer(CURLM *multi PH_UNUSED, long timeout_ms, void *context) {
    const ph_http_request *request = context;
    if (timeout_ms < 0)
        ph_timer_at(request->timer, PH_NEVER);
    else
        ph_timer_after(request->timer, (uint64_t)timeout_ms + (timeout_ms > 0)); /* the loop's clock runs behind */
    return 0;
}

static void start_library(void) {
    curl_global_init(CURL_GLOBAL_DEFAULT);
}

static void prepare(ph_http_request *request, const char *method, const char *url, const json_t *body,
                    long timeout_ms) {
    CURL *easy = request->easy;
    curl_easy_setopt(easy, CURLOPT_URL, url);
    curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, method);
    curl_easy_setopt(easy, CURLOPT_FOLLOWLOCATION, 1L);
    curl_easy_setopt(easy, CURLOPT_MAXREDIRS, MAX_REDIRECTS);
    curl_easy_setopt(easy, CURLOPT_POSTREDIR, (long)CURL_REDIR_POST_ALL);
    curl_easy_setopt(easy, CURLOPT_REDIR_PROTOCOLS_STR,
                     strncmp(url, "https:", strlen("https:")) == 0 ? "https" : "http,https");
    curl_easy_setopt(easy, CURLOPT_USERAGENT, "porthole/" PORTHOLE_VERSION);
    curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS, timeout_ms);
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_QUICK_EXIT, 1L); /* or giving up would wait for a name's look-up */
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_data);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, &request->answer);
    if (body) {
        char *text = json_dumps(body, JSON_COMPACT);
        request->headers = ph_must_have(curl_slist_append(NULL, "Content-Type: application/json"));
        curl_easy_setopt(easy, CURLOPT_HTTPHEADER, request->headers);
        curl_easy_setopt(easy, CURLOPT_COPYPOSTFIELDS, text);
        free(text);
    }
    curl_multi_setopt(request->multi, CURLMOPT_SOCKETFUNCTION, set_watch);
    curl_multi_setopt(request->multi, CURLMOPT_SOCKETDATA, request);
    curl_multi_setopt(request->multi, CURLMOPT_TIMERFUNCTION, set_timer);
    curl_multi_setopt(request->multi, CURLMOPT_TIMERDATA, request);
    curl_multi_add_handle(request->multi, easy);
}

ph_http_request *ph_http_request_new(uv_loop_t *loop, const char *method, const char *url, json_t *body,
                                     long timeout_ms, ph_http_done_fn *done, void *context) {
    static uv_once_t once = UV_ONCE_INIT;
    uv_once(&once, start_library);
    ph_http_request *request = ph_alloc(sizeof *request);
    *request =
        (ph_http_request){.loop = loop, .done = done, .context = context, .timer = ph_timer_new(loop, on_due, request)};
    request->easy = curl_easy_init(); /* both of these can fail for want of descriptors */
    if (request->easy && (request->multi = curl_multi_init()))
        prepare(request, method, url, body, timeout_ms);
    json_decref(body);
    ph_timer_after(request->timer, 0);
    return request;
}
