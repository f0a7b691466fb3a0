/* Operations that the page has started and does not wait for. The daemon holds how each is going, and then what came
 * of it, so that neither a reload nor its own restart loses that. */
#pragma once

#include "base/completion.h"

#include <uv.h>

/* Past this many, the oldest that has ended goes. */
#define PH_MAX_TASKS 64
/* Of a task's events the first this many are kept, which is a screen or two of search results. */
#define PH_MAX_TASK_EVENTS 200

typedef struct ph_tasks ph_tasks;

ph_tasks *ph_tasks_new(uv_loop_t *loop);
/* What comes of tasks that are still running is noted all the same. NULL is fine. */
void ph_tasks_free(ph_tasks *tasks);

/* `name` is the page's own, and says where the task is shown; an earlier one of that name is replaced. PH_ERR_BUSY if
 * that is still running. Give *completion to the operation. */
int ph_tasks_begin(ph_tasks *tasks, const char *name, const char *operation, ph_completion *completion,
                   ph_error *error);
/* Unless it is running. */
void ph_tasks_dismiss(ph_tasks *tasks, const char *name);
/* {NAME: {operation, state: running|done|failed, at, progress, events, error}} */
json_t *ph_tasks_describe(const ph_tasks *tasks);
/* How many have ended so far, by which a reader of the store can tell that it has changed. */
uint64_t ph_tasks_ended(const ph_tasks *tasks);
