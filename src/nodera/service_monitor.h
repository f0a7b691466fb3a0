/* Watches a node's services: times a connection to each, chooses relays from the trackers' directories by their score,
 * and reports what it has seen. */
#pragma once

#include "nodera/services.h"

typedef struct ph_service_monitor ph_service_monitor;

/* `keypair` must outlive it. It adds up to `relays` to the configured ones. `changed` comes from the loop. */
ph_service_monitor *ph_service_monitor_new(uv_loop_t *loop, const ph_keypair *keypair, const ph_node_id *id,
                                           const ph_services *configured, size_t relays, void (*changed)(void *context),
                                           void *context);
/* NULL is fine. */
void ph_service_monitor_close(ph_service_monitor *monitor);

/* The configured ones, and then the chosen relays. It stays in one place. */
const ph_services *ph_service_monitor_services(const ph_service_monitor *monitor);
/* False if they are the ones that it has. */
bool ph_service_monitor_configure(ph_service_monitor *monitor, const ph_services *configured);
/* A relay is draining: its replacements are taken on, as far as they are signed. */
void ph_service_monitor_take_drain(ph_service_monitor *monitor, const ph_service_addr *relay, const ph_addr *address,
                                   const ph_drain_notice *notice);
/* How long the last connection took; -1 if it failed or has not been tried. */
int ph_service_monitor_latency_ms(const ph_service_monitor *monitor, const ph_service_addr *service);
