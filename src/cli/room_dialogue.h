/* A running `host` or `join`, as a person reads it: routine saves are mentioned only now and then, and the question
 * whether their own changes should go on is put to them. */
#pragma once

#include "daemon/daemon.h"

typedef struct ph_room_dialogue ph_room_dialogue;

/* Whether somebody is at the terminal to answer. */
bool ph_room_dialogue_can_ask(void);

/* *daemon is read only once there are events. What is to be shown goes to `output`. */
ph_room_dialogue *ph_room_dialogue_new(uv_loop_t *loop, ph_daemon *const *daemon, const ph_events *output);
/* Give the room's events to this. */
const ph_events *ph_room_dialogue_events(const ph_room_dialogue *dialogue);
/* From now on it asks nothing, and shows every save. NULL is fine in both. */
void ph_room_dialogue_stop(ph_room_dialogue *dialogue);
/* Once it has stopped and the loop has ended. */
void ph_room_dialogue_free(ph_room_dialogue *dialogue);
