/* Takes an operation on a room to the process that is in it: this one, the daemon, or one in a terminal. */
#pragma once

#include "daemon/operation.h"

/* A room is named by its world; or by its number and, unless it is this one, its process. */
extern const ph_option ph_argument_room_world, ph_argument_room, ph_argument_pid;
#define PH_WHICH_ROOM &ph_argument_room_world, &ph_argument_room, &ph_argument_pid

/* A process that says nothing for this long is stopped or stuck; a healthy one answers from its loop at once. */
#define PH_PROCESS_PATIENCE_MS 3000

/* As ph_operation.run. */
int ph_route_to_room(ph_request *request, ph_error *error);

/* A request for the local socket. Takes `arguments`, which may be NULL. */
json_t *ph_local_request(const char *operation, json_t *arguments);
