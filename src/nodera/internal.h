/* The parts that a Nodera node owns. For nodera/ alone. */
#pragma once

#include "io/timer.h"
#include "nodera/announcer.h"
#include "nodera/node.h"
#include "nodera/reservations.h"
#include "nodera/service_monitor.h"
#include "world/worker.h"

#include <sys/queue.h>

struct ph_nodera_node {
    uv_loop_t *loop;
    ph_nodera_node_config config; /* less the settings' texts */
    ph_keypair keypair;
    ph_node_id id;
    ph_nodera_limits limits;
    ph_services configured;
    ph_service_list added_trackers;
    ph_registry registry;

    ph_net *net;
    ph_mesh *mesh;
    ph_swarm *swarm;
    ph_service_monitor *monitor;
    ph_announcer *announcer;
    ph_reservations *reservations;
    ph_worker *quick_worker, *bulk_worker; /* so that a query or a record never waits for a whole world */
    ph_timer *announce_timer;

    size_t open_queries;
    LIST_HEAD(, ph_archive_fetch) archive_fetches;
    LIST_HEAD(, ph_region_fetch) region_fetches;
    LIST_HEAD(, ph_catalog_request) catalog_requests;
    LIST_HEAD(, ph_key_derivation) key_derivations;
    struct ph_nodera_tunnel *tunnel;
    /* Each is NULL in a passing node. */
    struct ph_peer_refresh *peer_refresh;
    struct ph_replicator *replicator;
    struct ph_lan_sessions *lan;
};
