/* Stays in the room of each invite that the store says to follow, and tries again where that fails. */
#pragma once

#include "daemon/room_set.h"

typedef struct ph_follower ph_follower;

/* `events` gets those of the rooms, each with its number as `room`. */
ph_follower *ph_follower_new(uv_loop_t *loop, ph_room_set *rooms, const ph_events *events);
/* It enters no room after this. NULL is fine in both. */
void ph_follower_stop(ph_follower *follower);
/* Once it has stopped and its rooms have ended. */
void ph_follower_free(ph_follower *follower);

/* Reads the store now, and not within some seconds. */
void ph_follower_refresh(ph_follower *follower);
/* [{invite, world, room, failure}]. `room` is 0 between two tries; `failure` says why the last one ended, until one
 * finds the world. */
json_t *ph_follower_describe(const ph_follower *follower);
