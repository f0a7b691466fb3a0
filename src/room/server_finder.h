/* Where a party meets: finds the room's server, or runs one, and holds the room and the play in it. */
#pragma once

#include "room/forwarding.h"

typedef struct ph_venue ph_venue;

/* Everything is copied, but `self` and `events` must outlive it. */
typedef struct {
    const ph_self *self;
    ph_invite invite;        /* with no server: if `create`, this process runs one; else the LAN is searched */
    const char *home_server; /* also asked for a bare code, or NULL */
    bool create, patient;
    bool search_first; /* before it runs a server, it looks for the room on the LAN */
    const char *password;
    uint16_t own_server_port;
    ph_path_options paths;
    ph_play_config play; /* its code is filled in, and its `failed` also gets the venue's failures */
    /* The room and the play are there, so that they can be observed. Comes again, with new ones, only if the first have
     * not entered. May be called from within ph_venue_new. */
    void (*opened)(void *context, ph_room *room, ph_play *play);
    /* The two are about to be closed; may be NULL. */
    void (*closing)(void *context);
    /* The invite works, or is a new one. From the loop. */
    void (*invitable)(void *context);
} ph_venue_config;

/* *venue is set before any callback. */
int ph_venue_new(uv_loop_t *loop, const ph_venue_config *config, ph_venue **made, ph_error *error);
/* NULL is fine. */
void ph_venue_close(ph_venue *venue);

const ph_invite *ph_venue_invite(const ph_venue *venue);
bool ph_venue_is_invitable(const ph_venue *venue);
/* Emits `hosting`, and with a server of our own who can reach it. */
void ph_venue_tell_invite(const ph_venue *venue);

bool ph_venue_runs_server(const ph_venue *venue);
/* For when the server was inside a member who has gone: runs one here, or goes to another member's. */
int ph_venue_run_server(ph_venue *venue, ph_error *error);
void ph_venue_move(ph_venue *venue, const char *server);
