/* Where a session meets: finds the room's server, or runs one, and holds the room and the play in it. */
#pragma once

#include "room/forwarding.h"

typedef struct ph_server_finder ph_server_finder;

/* Everything is copied, but `self` and `events` must outlive it. */
typedef struct {
    const ph_local_node *self;
    ph_invite invite;        /* with no server: if `create`, this process runs one; else the LAN is searched */
    const char *home_server; /* also asked for a bare code, or NULL */
    bool create, patient;
    bool search_first; /* before it runs a server, it looks for the room on the LAN */
    const char *password;
    uint16_t own_server_port;
    ph_path_options paths;
    ph_forwarding_config play; /* its code is filled in, and its `failed` also gets the server finder's failures */
    /* The room and the play are there, so that they can be observed. Comes again, with new ones, only if the first have
     * not entered. May be called from within ph_server_finder_new. */
    void (*opened)(void *context, ph_room *room, ph_forwarding *play);
    /* The two are about to be closed; may be NULL. */
    void (*closing)(void *context);
    /* The invite works, or is a new one. From the loop. */
    void (*invitable)(void *context);
} ph_server_finder_config;

/* *server finder is set before any callback. */
int ph_server_finder_new(uv_loop_t *loop, const ph_server_finder_config *config, ph_server_finder **made,
                         ph_error *error);
/* NULL is fine. */
void ph_server_finder_close(ph_server_finder *finder);

const ph_invite *ph_server_finder_invite(const ph_server_finder *finder);
bool ph_server_finder_is_invitable(const ph_server_finder *finder);
/* Emits `hosting`, and with a server of our own who can reach it. */
void ph_server_finder_tell_invite(const ph_server_finder *finder);

bool ph_server_finder_runs_server(const ph_server_finder *finder);
/* For when the server was inside a member who has gone: runs one here, or goes to another member's. */
int ph_server_finder_run_server(ph_server_finder *finder, ph_error *error);
void ph_server_finder_move(ph_server_finder *finder, const char *server);
