/* What operations run on. The user's one resident daemon has every part of it: rooms, follows and a node of the public
 * network. A command that does its work itself opens only the parts that it needs. */
#pragma once

#include "daemon/follower.h"
#include "daemon/played_rooms.h"
#include "daemon/request.h"
#include "nodera/node.h"

/* Each includes those before it. */
typedef enum {
    PH_WITH_STORE,
    PH_WITH_ROOMS,       /* the user's key and settings, and a place in rooms */
    PH_WITH_PUBLIC_NODE, /* perhaps beside the resident daemon's */
    PH_WITH_EVERYTHING,  /* the resident daemon */
} ph_daemon_parts;

/* What the pointers lead to must outlive it. */
typedef struct {
    ph_daemon_parts parts;
    const ph_args *flags;    /* the command line's, which go before the settings; and the path of their file */
    const ph_events *events; /* in the resident daemon, those of a room have its number as `room` */
    bool terminal, can_ask;  /* as in ph_hosting_options */
    int output_fd;
    /* The settings of other commands, which the API can save too. May be NULL. */
    const ph_option *(*find_setting)(const char *key);
    /* A command's room has ended. `error` is NULL after a clean stop. Never called in the resident daemon. */
    void (*room_ended)(void *context, const ph_error *error);
    /* Once, from the loop, when it has been stopped and has left its last room. May be NULL. */
    void (*stopped)(void *context);
    /* The user's key has been replaced, and nobody plays through the resident daemon: stop it, and open another. */
    void (*outdated)(void *context);
    void *context;
} ph_daemon_config;

/* PH_ERR_BUSY for a second resident daemon. */
int ph_daemon_open(uv_loop_t *loop, const ph_daemon_config *config, ph_daemon **opened, ph_error *error);
/* Enters the rooms that are followed or were left open. For the resident daemon, once nothing else can fail. */
void ph_daemon_resume(ph_daemon *daemon);
/* Cuts its requests short, and leaves every room. */
void ph_daemon_stop(ph_daemon *daemon, ph_stop_level level);
/* When the loop has ended. NULL is fine. */
void ph_daemon_free(ph_daemon *daemon);

/* A new request, which the daemon cuts short when it stops. It has no arguments yet. */
ph_request *ph_daemon_request(ph_daemon *daemon, const ph_operation *operation, ph_completion completion);
/* PH_WITH_STORE once it has been told to stop. */
ph_daemon_parts ph_daemon_parts_of(const ph_daemon *daemon);

/* The user's, as it was when the daemon was opened. Needs PH_WITH_ROOMS. */
const uint8_t *ph_daemon_public_key(const ph_daemon *daemon);

/* Each is NULL where the daemon lacks that part. */
ph_room_set *ph_daemon_rooms(const ph_daemon *daemon);
ph_played_rooms *ph_daemon_played_rooms(const ph_daemon *daemon);
ph_follower *ph_daemon_follower(const ph_daemon *daemon);
ph_nodera_node *ph_daemon_nodera_node(const ph_daemon *daemon);

/* Returns the room's number, or an error. */
int ph_daemon_enter(ph_daemon *daemon, ph_room_purpose purpose, const ph_args *args, ph_error *error);
/* As ph_room_set_describe, and empty without that part. */
json_t *ph_daemon_describe_rooms(const ph_daemon *daemon);

/* The resident daemon notices a change of the file by itself within some seconds. The values are good until the loop
 * runs again. */
const ph_args *ph_daemon_settings(const ph_daemon *daemon);
/* NULL if there is no such setting. */
const ph_option *ph_daemon_find_setting(const ph_daemon *daemon, const char *key);
/* Reads them now. After a failure those that it had stay in force. */
int ph_daemon_reload_settings(ph_daemon *daemon, ph_error *error);
