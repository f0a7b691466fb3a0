/* Several requests to services at once, and one call when all have been answered or have failed. */
#pragma once

#include "nodera/services.h"

typedef struct ph_multi_request ph_multi_request;

typedef struct {
    /* May be NULL, and may ask more; it may not close the multi-request. */
    void (*answered)(void *context, const ph_service_addr *service, const ph_exchange_result *result);
    /* From the loop, even if nothing was asked. The multi-request is then gone. May be NULL. */
    void (*done)(void *context);
} ph_multi_request_callbacks;

ph_multi_request *ph_multi_request_new(uv_loop_t *loop, uint64_t timeout_ms,
                                       const ph_multi_request_callbacks *callbacks, void *context);
/* Both take a frame, or nothing to only connect. The second frees the buffer. */
void ph_multi_request_ask(ph_multi_request *multi, const ph_service_addr *service, ph_bytes request);
void ph_multi_request_ask_all(ph_multi_request *multi, const ph_service_list *services, ph_buf *request);
/* Gives up before `done`. NULL is fine. */
void ph_multi_request_close(ph_multi_request *multi);
