/* How work that takes time reports back. */
#pragma once

#include "base/event.h"

/* Whoever is given one copies it, and completes it exactly once: perhaps at once, and with PH_ERR_CLOSED, perhaps after
 * its own end, if it is closed first. */
typedef struct {
    /* `result` is borrowed. It is NULL after an error, and where the work has nothing to return. May be NULL. */
    void (*done)(void *context, json_t *result, const ph_error *error);
    void *context;
    const ph_events *events; /* gets what happens meanwhile, such as `progress`; may be NULL */
} ph_completion;

/* Takes `result`, which may be NULL. `error` is NULL after success. Only the first call does anything. */
void ph_complete(ph_completion *completion, json_t *result, const ph_error *error);
/* Completes it with PH_ERR_CLOSED, unless it is complete. */
void ph_completion_abandon(ph_completion *completion);
