/* What the files of the control protocol share. For those alone. */
#pragma once

#include "control/control.h"
#include "io/listener.h"
#include "io/timer.h"
#include "wire/control_line.h"

#include <sys/queue.h>

#define PH_CONTROL_CLIENT "Porthole " PORTHOLE_VERSION

typedef struct ph_control_request ph_control_request;

struct ph_control {
    uv_loop_t *loop;
    ph_nodera_node *node;
    const char *test_role;
    ph_listener *listener;
    LIST_HEAD(, ph_control_request) requests;
    size_t request_count;
    json_t *events; /* the last ones */
    uint64_t sequence;
    uint64_t started_ms;
};

struct ph_control_request {
    ph_control *control; /* NULL once that has closed */
    ph_nodera_node *node;
    ph_conn *conn; /* NULL once the caller has left */
    ph_timer *timer;
    ph_control_line line;
    ph_buf input, decoded[PH_CONTROL_MAX_ARGS];
    ph_hash world;
    bool working; /* the node has its completion */
    void (*then)(ph_control_request *request, json_t *result);
    void (*stream)(ph_control_request *request);
    ph_events progress;
    uint64_t said_ms, said;
    LIST_ENTRY(ph_control_request) entry;
};

/* A verb answers exactly once, at once or from `then`; or it returns an error, which is the answer; or it streams. */
typedef struct {
    const char *name;
    int (*run)(ph_control_request *request, ph_error *error);
} ph_verb;

/* Each ends with a NULL name. */
extern const ph_verb ph_world_verbs[], ph_key_verbs[], ph_content_verbs[], ph_state_verbs[], ph_setting_verbs[],
    ph_stream_verbs[];

/* Hangs up, and frees it unless the node is still at work for it. */
void ph_control_release(ph_control_request *request);
/* These four do that too, and return 0. The first starts with NODERA-OK. The last takes `object`. */
int ph_reply(ph_control_request *request, const char *format, ...) PH_PRINTF(2, 3);
int ph_reply_error(ph_control_request *request, const char *message);
int ph_reply_ok(ph_control_request *request);
int ph_reply_json(ph_control_request *request, json_t *object);
/* A line that more follow. A caller that does not read is dropped. */
void ph_control_say(ph_control_request *request, const char *line);
void ph_control_say_json(ph_control_request *request, const json_t *object);
/* For work that takes time. A failure is the answer, and otherwise `then` gives it. */
ph_completion ph_control_await(ph_control_request *request, void (*then)(ph_control_request *request, json_t *result));

/* The argument from base64, with a NUL after it; empty if it is not that. */
ph_bytes ph_arg_bytes(ph_control_request *request, size_t index);
int64_t ph_arg_number(const ph_control_request *request, size_t index, int64_t fallback);
/* Sets request->world from the first argument. */
int ph_arg_world(ph_control_request *request, ph_error *error);
/* The same, and finds that world. NULL if it is malformed or not known. */
const ph_public_world *ph_arg_known_world(ph_control_request *request);
#define ph_refuse(error, ...) ph_fail(error, PH_ERR_REFUSED, __VA_ARGS__)

json_t *ph_json_base64(ph_bytes bytes);
json_t *ph_control_state(const ph_control *control);
json_t *ph_control_telemetry(void);
