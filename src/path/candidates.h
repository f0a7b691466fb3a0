/* Where this machine is on the network, kept up to date: the addresses at which a socket may be reached, whom to ask
 * about its NAT, and how far away the outside is. */
#pragma once

#include "path/endpoint.h"
#include "path/nat_probe.h"

typedef struct ph_whereabouts ph_whereabouts;

/* `changed` comes from the loop when the candidates have changed; `moved` if the machine's own addresses did. */
ph_whereabouts *ph_whereabouts_new(uv_loop_t *loop, uint16_t port, const ph_path_options *options,
                                   void (*changed)(void *context, bool moved), void *context);
/* NULL is fine. */
void ph_whereabouts_close(ph_whereabouts *whereabouts);

void ph_whereabouts_set_server(ph_whereabouts *whereabouts, const ph_room_entry *entry);
/* Looks again within a second, rather than at its leisure. */
void ph_whereabouts_doubt(ph_whereabouts *whereabouts);

ph_signal ph_whereabouts_candidates(const ph_whereabouts *whereabouts);
ph_survey_targets ph_whereabouts_survey_targets(const ph_whereabouts *whereabouts);
int ph_whereabouts_opener_ttl(const ph_whereabouts *whereabouts);
