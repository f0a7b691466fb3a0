/* What to do about an event, in the command line's terms. The page has its own table, web/remedy.js. */
#pragma once

#include <jansson.h>

/* The event's message and then its remedy; NULL if it has no message. The caller frees it. The remedy is found by the
 * event's `cause`, else its `reason`, else its name. Works on a room's conditions too. */
char *ph_remedy_message(const json_t *event);
