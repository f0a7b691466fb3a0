/* A full peer of Nodera's public network. Everything runs on the loop. Messages that the control protocol passes on are
 * in Nodera's words. */
#pragma once

#include "base/completion.h"
#include "io/timer.h"
#include "nodera/net/net.h"
#include "nodera/registry.h"
#include "swarm/swarm.h"

typedef struct ph_nodera_node ph_nodera_node;

/* The user's. The texts are copied, and each may be NULL or empty. */
typedef struct {
    const char *trackers;        /* between commas; see ph_services_find */
    const char *server;          /* a SERVER, whose tracker and rendezvous are used where nothing names others */
    uint64_t replication_bytes;  /* for strangers' worlds */
    bool replication_is_default; /* a 0 that the user has not asked for adopts no world, and drops none either */
} ph_nodera_settings;

/* What the pointers lead to must outlive it. */
typedef struct {
    const ph_keypair *keypair; /* the user's, for where Nodera has left no identity */
    ph_node_id id;
    const ph_events *events; /* gets notices, and Nodera's own events: "lan.opened", "world.deleted" and so on */
    ph_path_options paths;
    ph_budget *budget;
    ph_nodera_settings settings;
    bool passing; /* for one command: it takes any port, announces nothing and does nothing by itself */
} ph_nodera_node_config;

/* Reads Nodera's variables and files, and the store. Waits for no network. */
int ph_nodera_node_open(uv_loop_t *loop, const ph_nodera_node_config *config, ph_nodera_node **opened, ph_error *error);
/* Says goodbye to peers and services, which keeps the loop alive for at most 2 s. NULL is fine. */
void ph_nodera_node_close(ph_nodera_node *node);

/* Takes effect at once. A smaller replication budget drops strangers' worlds until the rest fit. */
void ph_nodera_node_change(ph_nodera_node *node, const ph_nodera_settings *settings);
/* Uses these too, after those that the settings give, in place of any that were added before. */
void ph_nodera_node_add_trackers(ph_nodera_node *node, const ph_service_list *trackers);

/* What Nodera's app can change until the node closes. 0 asks for the default, which for the budget is the user's. */
typedef struct {
    uint64_t max_peers, replication_bytes, replication_period_s;
} ph_nodera_limits;

ph_nodera_limits ph_nodera_node_limits(const ph_nodera_node *node);
void ph_nodera_node_set_limits(ph_nodera_node *node, ph_nodera_limits limits);
ph_budget *ph_nodera_node_budget(const ph_nodera_node *node);

const ph_node_id *ph_nodera_node_id(const ph_nodera_node *node);
const ph_keypair *ph_nodera_node_keypair(const ph_nodera_node *node);
const ph_registry *ph_nodera_node_registry(const ph_nodera_node *node);
const ph_services *ph_nodera_node_services(const ph_nodera_node *node);
const ph_net *ph_nodera_node_net(const ph_nodera_node *node);
/* As ph_service_monitor_latency_ms and ph_announcer_result. */
int ph_nodera_node_latency_ms(const ph_nodera_node *node, const ph_service_addr *service);
void ph_nodera_node_announced(const ph_nodera_node *node, const ph_hash *world, int *asked, int *accepted);

/* As ph_registry_describe. */
json_t *ph_nodera_node_worlds(const ph_nodera_node *node);
/* [{address, reachable}] */
json_t *ph_nodera_node_trackers(const ph_nodera_node *node);

/* As ph_net_join. */
int ph_nodera_node_join_mesh(ph_nodera_node *node, const char *route, ph_error *error);
/* Looks for the peers and the newest versions of its worlds now, and not in some minutes. */
void ph_nodera_node_refresh(ph_nodera_node *node);
