/* What happened, told once for both audiences: JSON fields for scripts and the dashboard, a sentence for people. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"

#include <jansson.h>

/* `event` has an "event" key, and a "message" key where there is something to tell a person. It is borrowed. */
typedef struct {
    void (*receive)(void *context, json_t *event);
    void *context;
} ph_events;

/* Takes `fields`, an object, which may be NULL. So may `format`, for an event that people need not see. */
void ph_emit(const ph_events *events, const char *name, json_t *fields, const char *format, ...) PH_PRINTF(4, 5);

/* Something that a player should know, and that is no failure of the command. */
#define ph_emit_notice(events, reason, ...) ph_emit(events, "notice", json_pack("{ss}", "reason", reason), __VA_ARGS__)

/* The same, where `reason` alone does not say which remedy fits. `cause` may be empty, as that of an error may. */
#define ph_emit_notice_because(events, reason, cause, ...)                                                             \
    ph_emit(events, "notice", ph_json_reason(reason, cause), __VA_ARGS__)

void ph_emit_error(const ph_events *events, const ph_error *error);

/* Long work, in bytes. Call it as often as is convenient, from the loop's thread, and with done == total at the end. */
void ph_emit_progress(const ph_events *events, const char *task, uint64_t done, uint64_t total);

/* {reason, cause}, without a cause that is empty. */
json_t *ph_json_reason(const char *reason, const char *cause);
/* JSON strings that cannot fail. Text that is not UTF-8, such as some file names, is cleaned. */
json_t *ph_json_text(const char *text);
json_t *ph_json_hex(const void *bytes, size_t len);
