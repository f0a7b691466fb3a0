/* The rooms that the user entered through the daemon. They are entered again after a restart, and what came of each is
 * kept until it is dismissed. */
#pragma once

#include "daemon/room_set.h"

/* Past this many, the oldest outcome goes. */
#define PH_MAX_OUTCOMES 32

typedef struct ph_played_rooms ph_played_rooms;

/* Enters those that were left open. `events` gets those of the rooms, each with its number as `room`. */
ph_played_rooms *ph_played_rooms_new(uv_loop_t *loop, ph_room_set *rooms, const ph_events *events);
/* Rooms that end from now on, unless the user had left them, are entered again next time. NULL is fine in all three. */
void ph_played_rooms_suspend(ph_played_rooms *played);
/* Once its rooms have ended. The file is still written. */
void ph_played_rooms_close(ph_played_rooms *played);
/* The user has left this room, so it stays closed whatever happens to the daemon. */
void ph_played_rooms_note_leaving(ph_played_rooms *played, int room);

/* As ph_room_set_enter. */
int ph_played_rooms_enter(ph_played_rooms *played, ph_room_purpose purpose, const ph_args *args, ph_error *error);

bool ph_played_rooms_are_closed(const ph_played_rooms *played);
/* Gives a notice that is about no room, and keeps it among the outcomes. */
void ph_played_rooms_tell(ph_played_rooms *played, const char *reason, const char *message);

/* Adds `arguments` to the description of a room that is one of these. */
void ph_played_rooms_annotate(const ph_played_rooms *played, json_t *room);
/* What the user should still see, the oldest first: events, each with `outcome` (its number), `at`, `room`, `purpose`,
 * `arguments` and, where known, `world` and `world_name`. A room that failed has left an `error`. */
json_t *ph_played_rooms_outcomes(const ph_played_rooms *played);
void ph_played_rooms_dismiss(ph_played_rooms *played, int64_t outcome);
