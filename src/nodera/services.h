/* Which trackers and rendezvous a node uses. */
#pragma once

#include "directory/exchange.h"

/* Any further ones are left out. */
#define PH_MAX_SERVICES 16

typedef struct {
    ph_service_addr items[PH_MAX_SERVICES];
    size_t count;
} ph_service_list;

typedef struct {
    ph_service_list trackers, rendezvous;
} ph_services;

/* The same host and port. */
bool ph_service_addr_equal(const ph_service_addr *a, const ph_service_addr *b);
/* Appends it, unless that host and port are there. */
void ph_service_list_add(ph_service_list *list, const ph_service_addr *addr);
/* Appends the addresses between commas, and returns how many of them were not addresses. */
size_t ph_service_list_parse(ph_service_list *list, ph_bytes text, uint16_t default_port);
/* Appends what a services file names: lines of "tracker ADDRESS" and "rendezvous ADDRESS". */
void ph_services_parse(ph_services *services, ph_bytes file);
/* Each list comes from the first of these that has any: `trackers`, the user's setting, which names no rendezvous;
 * NODERA_TRACKER_ENDPOINTS or NODERA_RENDEZVOUS_ENDPOINTS; the services file; this machine if NODERA_DEV is set; the
 * host of `server`, a SERVER; and the packager's list. Both texts may be NULL. */
void ph_services_find(ph_services *services, const char *trackers, const char *server);
