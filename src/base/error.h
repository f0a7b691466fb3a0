/* Failures: a code for programs, and a message that says what happened. A front end adds what to do next.
 * As with errno, a ph_error means something only after a call that failed: one that succeeds may have written to it. */
#pragma once

#include "base/util.h"

/* The second column is the `reason` of the JSON `error` event, so it never changes. */
#define PH_ERRORS(ROW)                                                                                                 \
    ROW(FAILED, "failed")                                                                                              \
    ROW(USAGE, "usage")                                                                                                \
    ROW(BAD_CONFIG, "bad_config")                                                                                      \
    ROW(BAD_INVITE, "bad_invite")                                                                                      \
    ROW(SERVER_UNREACHABLE, "server_unreachable")                                                                      \
    ROW(NO_SUCH_ROOM, "no_such_room")                                                                                  \
    ROW(WRONG_CODE, "wrong_code")                                                                                      \
    ROW(WRONG_PASSWORD, "wrong_password")                                                                              \
    ROW(PORT_IN_USE, "port_in_use")                                                                                    \
    ROW(NO_SUCH_WORLD, "no_such_world")                                                                                \
    ROW(NO_SUCH_VERSION, "no_such_version")                                                                            \
    ROW(AMBIGUOUS, "ambiguous")                                                                                        \
    ROW(NOT_FOUND, "not_found")                                                                                        \
    ROW(NOT_EMPTY, "not_empty")                                                                                        \
    ROW(DAMAGED, "damaged")                                                                                            \
    ROW(DISK_FULL, "disk_full")                                                                                        \
    ROW(IO, "io")                                                                                                      \
    ROW(REFUSED, "refused")                                                                                            \
    ROW(MALFORMED, "malformed")                                                                                        \
    ROW(TOO_LARGE, "too_large")                                                                                        \
    ROW(TOO_NEW, "too_new")                                                                                            \
    ROW(BUSY, "busy")                                                                                                  \
    ROW(TIMED_OUT, "timed_out")                                                                                        \
    ROW(CANCELLED, "cancelled")                                                                                        \
    ROW(CLOSED, "closed")                                                                                              \
    ROW(GAME_FAILED, "game_failed")

enum {
    PH_ERR_FIRST = -100,
#define PH_ERROR_CODE(name, reason) PH_ERR_##name,
    PH_ERRORS(PH_ERROR_CODE)
#undef PH_ERROR_CODE
};

typedef struct {
    int code;
    char message[1024];
    char cause[32]; /* narrower than the code, for a front end to word the remedy by; may be empty */
} ph_error;

/* Fills *error, unless that is NULL. */
void ph_error_set(ph_error *error, int code, const char *format, ...) PH_PRINTF(3, 4);

/* The same, with the code as its value: `return ph_fail(error, PH_ERR_IO, ...)`. A macro, so that the compiler and the
 * analyser see that the value is not 0; `code` is evaluated twice. */
#define ph_fail(error, code, ...) (ph_error_set(error, code, __VA_ARGS__), (code))

/* Names the cause of *error, unless that is NULL. */
void ph_error_set_cause(ph_error *error, const char *cause);
#define ph_fail_because(error, code, cause, ...)                                                                       \
    (ph_error_set(error, code, __VA_ARGS__), ph_error_set_cause(error, cause), (code))
#define ph_error_set_because(error, code, cause, ...) ((void)ph_fail_because(error, code, cause, __VA_ARGS__))

const char *ph_error_reason(int code);
/* The reverse; PH_ERR_FAILED for a reason that is not known. */
int ph_error_code(const char *reason);
