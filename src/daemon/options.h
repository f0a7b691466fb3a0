/* The settings, and the other options that several operations and commands share. */
#pragma once

#include "config/arguments.h"
#include "session/session.h"

extern const ph_option ph_option_server, ph_option_server_password, ph_option_relay, ph_option_name, ph_option_stun,
    ph_option_port_mapping, ph_option_port_search, ph_option_dht;

extern const ph_option ph_option_world, ph_option_run, ph_option_stop_with, ph_option_every, ph_option_before_snapshot,
    ph_option_after_snapshot;

extern const ph_option ph_option_copy, ph_option_copy_limit, ph_option_history, ph_option_upload_rate,
    ph_option_download_rate, ph_option_replicate, ph_option_trackers;

#define PH_NETWORK_OPTIONS                                                                                             \
    &ph_option_server, &ph_option_relay, &ph_option_name, &ph_option_server_password, &ph_option_stun,                 \
        &ph_option_port_mapping, &ph_option_port_search, &ph_option_dht
#define PH_COPY_OPTIONS &ph_option_copy_limit, &ph_option_history, &ph_option_upload_rate, &ph_option_download_rate
#define PH_DAEMON_OPTIONS                                                                                              \
    PH_NETWORK_OPTIONS, &ph_option_every, &ph_option_copy, PH_COPY_OPTIONS, &ph_option_replicate, &ph_option_trackers

/* The daemon's settings, and then NULL. */
extern const ph_option *const ph_daemon_options[];

/* `out`, with the server in its canonical spelling; NULL if there is none. */
const char *ph_args_server(const ph_args *args, char out[PH_SERVER_BYTES]);
/* It points into `args`. */
ph_path_options ph_args_paths(const ph_args *args);
