/* What `host`, `join` and the commands near them share. */
#pragma once

#include "cli/world_action.h"
#include "session/session.h"

extern const ph_option ph_option_server, ph_option_server_password, ph_option_relay, ph_option_name, ph_option_stun,
    ph_option_port_mapping, ph_option_port_search, ph_option_qr;

extern const ph_option ph_option_world, ph_option_run, ph_option_stop_with, ph_option_every, ph_option_before_snapshot,
    ph_option_after_snapshot, ph_option_copy, ph_option_copy_limit, ph_option_upload_rate, ph_option_download_rate;

#define PH_COPY_OPTIONS &ph_option_copy_limit, &ph_option_history, &ph_option_upload_rate, &ph_option_download_rate
#define PH_WORLD_OPTIONS                                                                                               \
    &ph_option_world, &ph_option_run, &ph_option_stop_with, &ph_option_every, &ph_option_before_snapshot,              \
        &ph_option_after_snapshot, PH_COPY_OPTIONS
#define PH_SHARING_OPTIONS                                                                                             \
    &ph_option_server, &ph_option_relay, &ph_option_name, &ph_option_qr, &ph_option_server_password, &ph_option_stun,  \
        &ph_option_port_mapping, &ph_option_port_search

/* The `server` setting in its canonical spelling; empty if there is none. */
int ph_sharing_server(const ph_args *args, char server[PH_SERVER_BYTES], ph_error *error);
ph_path_options ph_sharing_paths(const ph_args *args);
/* Sets *budget too, and points to it. */
ph_copy_options ph_sharing_copy(const ph_args *args, ph_budget *budget);
/* Fills in what the shared options say, and runs the session until it ends. */
int ph_sharing_run(const ph_args *args, const ph_session_config *config, ph_error *error);
