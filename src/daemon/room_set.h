/* The rooms that this process is in, each under a number that is not used again. */
#pragma once

#include "daemon/room_args.h"

#define PH_MAX_PLAYED_ROOMS 16

typedef struct ph_room_set ph_room_set;

/* What the pointers lead to must outlive it. */
typedef struct {
    /* Two members, so that the user can play in a room that is also followed. */
    const ph_local_node *player, *follower;
    const ph_args *settings; /* for what a room's own arguments leave open */
    ph_budget *budget;
    bool terminal, can_ask; /* as in ph_hosting_options */
    int output_fd;
    /* A room has ended, and its observer has been told. */
    void (*left)(void *context);
    void *context;
} ph_room_set_config;

/* Whoever entered a room. Each call comes from the loop, and may enter and leave rooms. */
typedef struct {
    void (*event)(void *context, int room, json_t *event);
    /* The room has turned out to keep a world. May be NULL. */
    void (*world_known)(void *context, int room);
    /* Once. `error` is NULL after a clean stop. */
    void (*ended)(void *context, int room, const ph_error *error);
    void *context;
} ph_room_set_observer;

ph_room_set *ph_room_set_new(uv_loop_t *loop, const ph_room_set_config *config);
/* Once it is empty. NULL is fine. */
void ph_room_set_free(ph_room_set *rooms);
bool ph_room_set_is_empty(const ph_room_set *rooms);

/* Returns the room's number, or an error. A followed room takes the arguments of `join`. */
int ph_room_set_enter(ph_room_set *rooms, ph_room_purpose purpose, const ph_args *args,
                      const ph_room_set_observer *observer, ph_error *error);
/* False if there is no such room. */
bool ph_room_set_leave(ph_room_set *rooms, int room, ph_stop_level level);
void ph_room_set_leave_all(ph_room_set *rooms, ph_stop_level level);

/* Brings the copy limit of each room into line with the settings. */
void ph_room_set_apply_settings(ph_room_set *rooms);

/* NULL if there is no such room. */
ph_session *ph_room_set_session(const ph_room_set *rooms, int room);
/* Each as in the `room` event, with `room`, `purpose`, `keeps` and `leaving`; the newest first. */
json_t *ph_room_set_describe(const ph_room_set *rooms);
