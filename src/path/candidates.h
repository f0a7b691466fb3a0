/* Where this machine is on the network, kept up to date: the addresses at which a socket may be reached, whom to ask
 * about its NAT, and how far away the outside is. */
#pragma once

#include "path/endpoint.h"
#include "path/nat_probe.h"

typedef struct ph_candidates ph_candidates;

/* `changed` comes from the loop when the candidates have changed; `moved` if the machine's own addresses did. */
ph_candidates *ph_candidates_new(uv_loop_t *loop, uint16_t port, const ph_path_options *options,
                                 void (*changed)(void *context, bool moved), void *context);
/* NULL is fine. */
void ph_candidates_close(ph_candidates *candidates);

void ph_candidates_set_server(ph_candidates *candidates, const ph_room_entry *entry);
/* Something on the internet, toward which the routers are counted where there is no server. The first one stays. */
void ph_candidates_set_landmark(ph_candidates *candidates, const ph_addr *address);
/* Looks again within a second, rather than at its leisure. */
void ph_candidates_doubt(ph_candidates *candidates);

/* The likeliest to work come first. */
ph_signal ph_candidates_candidates(const ph_candidates *candidates);
ph_nat_probe_targets ph_candidates_nat_probe_targets(const ph_candidates *candidates);
int ph_candidates_opener_ttl(const ph_candidates *candidates);
