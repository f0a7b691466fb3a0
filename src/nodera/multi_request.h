/* Several requests to services at once, and one call when all have been answered or have failed. */
#pragma once

#include "nodera/services.h"

typedef struct ph_canvass ph_canvass;

typedef struct {
    /* May be NULL, and may ask more; it may not close the canvass. */
    void (*answered)(void *context, const ph_service_addr *service, const ph_exchange_result *result);
    /* From the loop, even if nothing was asked. The canvass is then gone. May be NULL. */
    void (*done)(void *context);
} ph_canvass_callbacks;

ph_canvass *ph_canvass_new(uv_loop_t *loop, uint64_t timeout_ms, const ph_canvass_callbacks *callbacks, void *context);
/* Both take a frame, or nothing to only connect. The second frees the buffer. */
void ph_canvass_ask(ph_canvass *canvass, const ph_service_addr *service, ph_bytes request);
void ph_canvass_ask_all(ph_canvass *canvass, const ph_service_list *services, ph_buf *request);
/* Gives up before `done`. NULL is fine. */
void ph_canvass_close(ph_canvass *canvass);
