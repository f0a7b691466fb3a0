/* The always-on node: the rooms that it follows, those that the dashboard has opened, and a public Nodera node. */
#pragma once

#include "nodera/node.h"
#include "session/session.h"

typedef struct ph_daemon ph_daemon;

/* The user's settings. */
typedef struct {
    char server[PH_SERVER_BYTES], password[256], name[PH_NAME_BYTES], stun[PH_HOST_BYTES]; /* each may be empty */
    ph_path_options paths;                                                                 /* without `stun` */
    ph_copy_options copy;                                                                  /* without `budget` */
    ph_budget budget;
    uint64_t every_ms, replication_bytes;
} ph_daemon_settings;

/* `events` must outlive it. */
typedef struct {
    const ph_events *events; /* those of a room have its number as `room` */
    ph_daemon_settings settings;
    bool passing; /* for one command: it follows nothing, and may run beside the real one */
} ph_daemon_config;

/* PH_ERR_BUSY if this user's daemon is running. */
int ph_daemon_open(uv_loop_t *loop, const ph_daemon_config *config, ph_daemon **opened, ph_error *error);
/* Leaves every room. Only this may be called afterwards. */
void ph_daemon_stop(ph_daemon *daemon, ph_stop_level level);
/* When the loop has ended. NULL is fine. */
void ph_daemon_free(ph_daemon *daemon);

/* NULL once it has been told to stop. */
ph_nodera_node *ph_daemon_nodera_node(const ph_daemon *daemon);
const ph_daemon_settings *ph_daemon_settings_of(const ph_daemon *daemon);
/* Rates and the replication budget hold at once, and the rest for rooms that are opened from now on. */
void ph_daemon_change(ph_daemon *daemon, const ph_daemon_settings *settings);

/* Fills in the rest of `config` from the settings. Returns the room's number, or an error. */
int ph_daemon_enter(ph_daemon *daemon, ph_session_config config, ph_error *error);
/* False if there is no such room. */
bool ph_daemon_leave(ph_daemon *daemon, int room, ph_stop_level level);
/* Reads the follows now, and not within some seconds. */
void ph_daemon_refollow(ph_daemon *daemon);
/* Each room as in the `room` event, with `room` and `keeps`. */
json_t *ph_daemon_rooms(const ph_daemon *daemon);
/* [{invite, world}] */
json_t *ph_daemon_follows(const ph_daemon *daemon);
