/* Changes to a node's registry, each of which is stored and told to the trackers and the rendezvous. */
#pragma once

#include "nodera/node.h"

/* What Nodera's mod says of a world while it is open. All of it lapses unless it is said again. */
typedef struct {
    ph_bytes name;    /* may be empty */
    const char *game; /* "host:port", or NULL */
    bool unlisted;
    int64_t players;
} ph_host_report;

int ph_worlds_host(ph_nodera_node *node, const ph_hash *id, const ph_host_report *report, ph_error *error);
/* With a lease of 0 the player has left, and with negative `players` their number is not known. */
int ph_worlds_join(ph_nodera_node *node, const ph_hash *id, ph_bytes name, uint64_t lease_ms, int64_t players,
                   ph_error *error);
/* Stops announcing it. Its versions stay. */
void ph_worlds_withdraw(ph_nodera_node *node, const ph_hash *id);
/* The same, and drops its versions. `completion` gets {freed_bytes}. */
void ph_worlds_drop(ph_nodera_node *node, const ph_hash *id, ph_completion completion);

/* For nodera/ alone. */

/* Blocks. */
int ph_worlds_open(ph_nodera_node *node, ph_error *error);
void ph_worlds_close(ph_nodera_node *node);
/* Call it after changing a world. */
void ph_worlds_save(ph_nodera_node *node, const ph_public_world *world);
void ph_worlds_announce_soon(ph_nodera_node *node);
/* Takes what a job has read from the store. NULL if the world has been deleted meanwhile, or there are too many. */
ph_public_world *ph_worlds_take_holdings(ph_nodera_node *node, const ph_hash *id, ph_holdings *holdings);
