/* Warns somebody who hosts a copy that may be stale: because others who could host were still there when they last
 * left, or because the room's record names a newer version. */
#pragma once

#include "hosting/machine.h"
#include "wire/version_note.h"

#include <uv.h>

typedef struct ph_stale_warning ph_stale_warning;

/* `conditions` must outlive it. */
ph_stale_warning *ph_stale_warning_new(uv_loop_t *loop, const ph_hash *world, ph_conditions *conditions);
/* Stores who is still there. NULL is fine. */
void ph_stale_warning_close(ph_stale_warning *warning);

/* After each update of the machine. `newest` and `note` may be NULL. */
void ph_stale_warning_update(ph_stale_warning *warning, const ph_machine *machine, const ph_room_view *room,
                             const ph_head *newest, const ph_version_note *note);
/* It has left before us, so whatever it played, we have seen. */
void ph_stale_warning_goodbye(ph_stale_warning *warning, const ph_node_id *id);
