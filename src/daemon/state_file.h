/* What the daemon notes for its next start: a JSON object in the state folder. Nothing but convenience is lost with one
 * that cannot be read or written. */
#pragma once

#include "world/worker.h"

/* NULL unless it is there, and of this format. */
json_t *ph_state_file_read(const char *name, int format);
/* Takes `content`, and adds the format. `name` must last. The worker's jobs keep their order, so the last one holds. */
void ph_state_file_write(ph_worker *worker, const char *name, int format, json_t *content);
