#include "io/http.h"

#include "base/bytes.h"

#include <curl/curl.h>
#include <stdatomic.h>

#define MAX_ANSWER_BYTES (64 << 10)

struct ph_http_request {
    uv_work_t work;
    ph_http_done_fn *done;
    void *context;
    CURLM *multi; /* only so that the wait can be interrupted */
    CURL *easy;
    struct curl_slist *headers;
    ph_buf answer;
    CURLcode result;
    atomic_bool closed;
};

static size_t on_data(char *data, size_t size, size_t count, void *context) {
    ph_buf *answer = context;
    if (answer->len + size * count > MAX_ANSWER_BYTES)
        return 0;
    ph_buf_put(answer, data, size * count);
    return size * count;
}

static void perform(uv_work_t *work) {
    ph_http_request *request = work->data;
    if (!request->multi)
        return;
    int running = 0, left;
    while (!request->closed && curl_multi_perform(request->multi, &running) == CURLM_OK && running)
        curl_multi_poll(request->multi, NULL, 0, 1000, NULL);
    const CURLMsg *message = curl_multi_info_read(request->multi, &left);
    request->result = message ? message->data.result : CURLE_FAILED_INIT;
    /* This may wait for a name lookup, so it is done here and not on the loop. */
    curl_multi_remove_handle(request->multi, request->easy);
}

static void conclude(uv_work_t *work, int unused PH_UNUSED) {
    ph_http_request *request = work->data;
    if (!request->closed) {
        long status = 0;
        if (request->result == CURLE_OK)
            curl_easy_getinfo(request->easy, CURLINFO_RESPONSE_CODE, &status);
        json_t *body = status ? json_loadb((const char *)request->answer.data, request->answer.len, 0, NULL) : NULL;
        request->done(request->context, (int)status, body, status ? NULL : curl_easy_strerror(request->result));
        json_decref(body);
    }
    curl_easy_cleanup(request->easy);
    curl_multi_cleanup(request->multi);
    curl_slist_free_all(request->headers);
    ph_buf_free(&request->answer);
    free(request);
}

static void start_library(void) {
    curl_global_init(CURL_GLOBAL_DEFAULT);
}

static void prepare(ph_http_request *request, const char *method, const char *url, const json_t *body,
                    long timeout_ms) {
    CURL *easy = request->easy;
    curl_easy_setopt(easy, CURLOPT_URL, url);
    curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, method);
    curl_easy_setopt(easy, CURLOPT_USERAGENT, "porthole/" PORTHOLE_VERSION);
    curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS, timeout_ms);
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_data);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, &request->answer);
    if (body) {
        char *text = json_dumps(body, JSON_COMPACT);
        request->headers = ph_must_have(curl_slist_append(NULL, "Content-Type: application/json"));
        curl_easy_setopt(easy, CURLOPT_HTTPHEADER, request->headers);
        curl_easy_setopt(easy, CURLOPT_COPYPOSTFIELDS, text);
        free(text);
    }
    curl_multi_add_handle(request->multi, easy);
}

ph_http_request *ph_http_request_new(uv_loop_t *loop, const char *method, const char *url, json_t *body,
                                     long timeout_ms, ph_http_done_fn *done, void *context) {
    static uv_once_t once = UV_ONCE_INIT;
    uv_once(&once, start_library);
    ph_http_request *request = ph_alloc(sizeof *request);
    request->work.data = request;
    request->done = done;
    request->context = context;
    request->result = CURLE_FAILED_INIT;
    request->easy = curl_easy_init(); /* both of these can fail for want of descriptors */
    if (request->easy && (request->multi = curl_multi_init()))
        prepare(request, method, url, body, timeout_ms);
    json_decref(body);
    uv_queue_work(loop, &request->work, perform, conclude);
    return request;
}

void ph_http_request_close(ph_http_request *request) {
    if (!request)
        return;
    request->closed = true;
    if (request->multi)
        curl_multi_wakeup(request->multi);
}
