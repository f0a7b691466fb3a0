/* How frp-sh's two sides learn each other's address: the probe, and a room over HTTP. */
#pragma once

#include "frp/game.h"
#include "os/udp.h"

typedef struct ph_frp_signalling ph_frp_signalling;

/* Once, from the loop: with the addresses, where ours is none if the probe got no answer; or with an error. */
typedef void ph_frp_met_fn(void *context, const ph_addr *ours, const ph_addr *theirs, const ph_error *error);

/* `config` and `socket` must outlive it. */
ph_frp_signalling *ph_frp_signalling_new(uv_loop_t *loop, const ph_frp_config *config, ph_udp *socket,
                                         ph_frp_met_fn *met, void *context);
/* A host's room is deleted, which keeps the loop alive for at most a second. */
void ph_frp_signalling_close(ph_frp_signalling *signalling);
void ph_frp_signalling_on_datagram(ph_frp_signalling *signalling, ph_bytes datagram);
const char *ph_frp_signalling_room(const ph_frp_signalling *signalling);
