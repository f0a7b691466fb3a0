/* One NDR2 request to a tracker or a rendezvous, and its reply. */
#pragma once

#include "base/addr.h"
#include "wire/kinds.h"

#include <uv.h>

/* Unused bytes are zero, so two compare with memcmp. */
typedef struct {
    char host[PH_HOST_BYTES];
    uint16_t port;
    bool udp; /* try UDP first */
} ph_service_addr;

#define PH_SERVICE_ADDR_TEXT_BYTES (PH_HOST_BYTES + 16)

/* "host", "host:port", "tcp://host:port" or "udp://host:port", in any case and with spaces around it. */
bool ph_service_addr_parse(ph_service_addr *addr, ph_bytes text, uint16_t default_port);
/* "host:port"; returns `out`. */
char *ph_service_addr_text(char out[PH_SERVICE_ADDR_TEXT_BYTES], const ph_service_addr *addr);

typedef struct ph_exchange ph_exchange;

typedef struct {
    int status;              /* libuv's; UV_EOF where the service hung up, which is how it refuses */
    const ph_message *reply; /* of any kind. NULL if there is a status, or there was no request */
    ph_addr server;          /* who answered */
} ph_exchange_result;

/* Called once, from the loop, and the exchange is then gone. */
typedef void ph_exchange_done_fn(void *context, const ph_exchange_result *result);

/* `request` is a frame, and is copied; an empty one only tries to connect. UDP gets a second, and then TCP is used. */
ph_exchange *ph_exchange_new(uv_loop_t *loop, const ph_service_addr *service, ph_bytes request, uint64_t timeout_ms,
                             ph_exchange_done_fn *done, void *context);
/* Gives up before `done`. NULL is fine. */
void ph_exchange_close(ph_exchange *exchange);
