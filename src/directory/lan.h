/* Finding a room's server from a bare code, on the LAN and on this machine. */
#pragma once

#include "directory/invite.h"

#include <uv.h>

typedef struct ph_lan_answer ph_lan_answer;
typedef struct ph_lan_search ph_lan_search;

/* Answers searches for the room with `server`; or, where that is on loopback, with its port at whichever of this
 * machine's addresses was asked. Everything is copied. It never fails: it keeps trying interfaces as they come and go.
 */
ph_lan_answer *ph_lan_answer_new(uv_loop_t *loop, const char *room_id, const ph_room_keys *keys, const char *server);
/* NULL is fine. */
void ph_lan_answer_close(ph_lan_answer *answer);

/* Called once, from the loop, within 1.5 s: with a SERVER, or with NULL and PH_ERR_NO_SUCH_ROOM or PH_ERR_WRONG_CODE.
 * The search must still be closed, which this may do. */
typedef void ph_lan_search_done_fn(void *context, const char *server, const ph_error *error);

ph_lan_search *ph_lan_search_new(uv_loop_t *loop, const char *room_id, const ph_room_keys *keys,
                                 ph_lan_search_done_fn *done, void *context);
/* No callback follows. NULL is fine. */
void ph_lan_search_close(ph_lan_search *search);
