/* Notices that stay true until a later event says otherwise, kept as conditions of their room. No I/O. */
#pragma once

#include <jansson.h>

/* `standing` is an object, empty at first, which these two look after. */
void ph_standing_notices_take(json_t *standing, json_t *event);
/* Appends those that still hold to the `conditions` of the room's description. */
void ph_standing_notices_describe(json_t *standing, json_t *room);
