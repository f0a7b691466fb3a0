/* The room server inside a host that has no other, and the best address at which friends can reach it. */
#pragma once

#include "base/event.h"
#include "directory/invite.h"

#include <uv.h>

typedef struct ph_embedded_server ph_embedded_server;

/* `changed` comes from the loop, first within about 1.5 s, whenever the address is a new one. `port` may be 0, for
 * one that follows from the room, so that the invite stays the same from run to run. */
int ph_embedded_server_new(uv_loop_t *loop, const ph_room_keys *keys, uint16_t port, bool port_mapping,
                           void (*changed)(void *context), void *context, ph_embedded_server **made, ph_error *error);
/* NULL is fine. */
void ph_embedded_server_close(ph_embedded_server *own);

/* Each writes a SERVER: for this process; and for an invite, which is empty until the first `changed`. */
void ph_embedded_server_local(const ph_embedded_server *own, char out[PH_SERVER_BYTES]);
void ph_embedded_server_name(const ph_embedded_server *own, char out[PH_SERVER_BYTES]);
/* Says who can reach it, and what to do if that is not enough. */
void ph_embedded_server_tell_reach(const ph_embedded_server *own, const ph_events *events);
