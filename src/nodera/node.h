/* A full peer of Nodera's public network. Its parts, each a file of this folder, meet in this one struct.
 * Everything runs on the loop. Some messages are the control protocol's, and so in Nodera's words. */
#pragma once

#include "base/event.h"
#include "base/map.h"
#include "io/timer.h"
#include "nodera/announcer.h"
#include "nodera/net/net.h"
#include "nodera/reservations.h"
#include "nodera/service_monitor.h"
#include "swarm/swarm.h"
#include "world/worker.h"

#define PH_DEFAULT_SWEEP_S 300

/* What the pointers lead to must outlive it. */
typedef struct {
    const ph_keypair *keypair; /* the user's, for where Nodera has left no identity */
    ph_node_id id;
    const ph_events *events; /* gets Nodera's own: "lan.opened", "world.deleted" and so on */
    ph_path_options paths;
    ph_budget *budget;
    uint64_t replication_bytes; /* for strangers' worlds; 0 adopts none */
    bool passing;               /* for one command: any port, no sweeps, no LAN */
} ph_nodera_node_config;

typedef struct {
    uv_loop_t *loop;
    ph_nodera_node_config config;
    ph_keypair keypair;
    ph_node_id id;
    uint64_t started_ms, sweep_s;
    ph_services configured;
    ph_net *net;
    ph_mesh *mesh;
    ph_swarm *swarm;
    ph_service_monitor *monitor;
    ph_announcer *announcer;
    ph_reservations *reservations;
    ph_worker *quick_worker, *bulk_worker; /* for quick jobs, and for long ones */
    ph_map public_worlds;
    ph_timer *posting;
    size_t open_queries;
    struct ph_acquisition *acquisitions;
    struct ph_peer_refresh *rounds;
    struct ph_replicator *replicator;
    struct ph_nodera_tunnel *tunnel;
    struct ph_lan_sessions *lan;
} ph_nodera_node;

/* How work that takes time ends: exactly once, and with PH_ERR_CLOSED, perhaps after it is gone, if the Nodera node
 * closes first. `result` is borrowed, and NULL after an error. */
typedef struct {
    void (*done)(void *context, json_t *result, const ph_error *error);
    void *context;
    const ph_events *events; /* gets `progress`; may be NULL */
} ph_outcome;

/* Takes `result`. Only the first call does anything; with neither argument it says that the Nodera node has closed. */
void ph_outcome_tell(ph_outcome *outcome, json_t *result, const ph_error *error);

/* Reads Nodera's variables and files, and the store. Waits for no network. */
int ph_nodera_node_open(uv_loop_t *loop, const ph_nodera_node_config *config, ph_nodera_node **opened, ph_error *error);
/* Says goodbye to peers and services, which keeps the loop alive for at most 2 s. NULL is fine. */
void ph_nodera_node_close(ph_nodera_node *nodera);

/* Those that it was given stay, in front. */
void ph_nodera_node_add_trackers(ph_nodera_node *nodera, const ph_service_list *trackers);
/* Gives {"answers", "worlds": [{world, name, players, pieces, health, retention_deadline, kept}]}. */
void ph_nodera_node_catalog(ph_nodera_node *nodera, ph_outcome outcome);
