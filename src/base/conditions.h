/* Warnings that last as long as they are true: each is told once as a notice, and shown until it is cleared. No I/O. */
#pragma once

#include "base/event.h"

/* Set `events`; the rest is zero to begin with. */
typedef struct {
    const ph_events *events;
    json_t *by_reason;
} ph_conditions;

/* Takes `fields`, which may be NULL. The notice is not repeated while its words stay the same. */
void ph_conditions_raise(ph_conditions *conditions, const char *reason, json_t *fields, const char *format, ...)
    PH_PRINTF(4, 5);
/* The same, with a `cause` as in ph_emit_notice_because. */
#define ph_conditions_raise_because(conditions, reason, cause, ...)                                                    \
    ph_conditions_raise(conditions, reason, ph_json_reason(reason, cause), __VA_ARGS__)
void ph_conditions_clear(ph_conditions *conditions, const char *reason);
bool ph_conditions_hold(const ph_conditions *conditions, const char *reason);
/* [{reason, message, ...}] */
json_t *ph_conditions_json(const ph_conditions *conditions);
void ph_conditions_free(ph_conditions *conditions);
