/* A running tracker or rendezvous. */
#pragma once

#include "base/event.h"
#include "server/service/settings.h"

typedef struct ph_service ph_service;

/* Takes over *settings, whether it starts or not. `events` gets Nodera's lines of output, and must outlive it.
 * *service is set to NULL when it has stopped, so it must stay where it is. */
int ph_service_start(uv_loop_t *loop, ph_service_settings *settings, const ph_events *events, ph_service **service,
                     ph_error *error);
/* Tells its trackers and its peers, lets circuits end within the grace, and frees itself. A second call cuts that
 * short. NULL is fine. */
void ph_service_stop(ph_service *service);

ph_addr ph_service_address(const ph_service *service);
/* Appends Prometheus text. NULL is fine. */
void ph_service_metrics(const ph_service *service, ph_buf *out);
