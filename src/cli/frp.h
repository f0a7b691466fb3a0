/* What `game create` and `game join` share. */
#pragma once

#include "cli/command.h"
#include "daemon/options.h"
#include "frp/game.h"

extern const ph_option ph_option_frp_key, ph_option_frp_max_conns, ph_option_frp_spread, ph_option_signaling_addr,
    ph_option_signaling_udp, ph_option_frp_relay_addr;

#define PH_FRP_OPTIONS                                                                                                 \
    &ph_option_relay, &ph_option_frp_key, &ph_option_frp_max_conns, &ph_option_frp_spread, &ph_option_server,          \
        &ph_option_signaling_addr, &ph_option_signaling_udp, &ph_option_frp_relay_addr

/* Fills in what the shared options say, with `address` as the service or the place to listen, and runs the game. */
int ph_frp_run(const ph_args *args, const ph_option *address, ph_frp_config config, ph_error *error);
