/* The command line's way to the daemon's operations. */
#pragma once

#include "cli/sharing.h"
#include "daemon/daemon.h"

extern const ph_option ph_option_replicate, ph_option_world_password;

#define PH_DAEMON_OPTIONS                                                                                              \
    &ph_option_server, &ph_option_name, &ph_option_relay, &ph_option_server_password, &ph_option_stun,                 \
        &ph_option_port_mapping, &ph_option_port_search, &ph_option_every, &ph_option_copy, PH_COPY_OPTIONS,           \
        &ph_option_replicate

/* The same, and then NULL. */
extern const ph_option *const ph_daemon_options[];

int ph_daemon_settings_read(const ph_args *args, ph_daemon_settings *settings, ph_error *error);
/* The dashboard's address if this user's daemon is running, or NULL. The caller frees it. */
char *ph_daemon_find(void);
/* Has the daemon run an operation, or with none running runs it here; prints its events. Takes `call_args`.
 * *was_running may be NULL. */
int ph_daemon_call(const ph_args *args, const char *operation, json_t *call_args, bool *was_running, ph_error *error);
/* A folder's path from the root, as a JSON string. */
json_t *ph_json_path(const char *folder);
