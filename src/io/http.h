/* One HTTP request with a JSON answer. It follows redirects, but none from https to http. */
#pragma once

#include <jansson.h>
#include <uv.h>

typedef struct ph_http_request ph_http_request;

/* Called once, from the loop, and the request is then gone. `status` is HTTP's, or 0 with `failure` saying why there
 * was none. `body` is borrowed, and NULL unless the answer is JSON of at most 64 KiB. */
typedef void ph_http_done_fn(void *context, int status, json_t *body, const char *failure);

/* Takes `body`, which may be NULL. */
ph_http_request *ph_http_request_new(uv_loop_t *loop, const char *method, const char *url, json_t *body,
                                     long timeout_ms, ph_http_done_fn *done, void *context);
/* Within `done`: the host that answered, after any redirects, or NULL. The caller frees it. */
char *ph_http_request_host(const ph_http_request *request);
/* Gives up before `done`, at once. NULL is fine. */
void ph_http_request_close(ph_http_request *request);
