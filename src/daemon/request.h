/* One run of an operation, from its start until it has answered. */
#pragma once

#include "base/completion.h"
#include "config/arguments.h"
#include "world/worker.h"

#include <sys/queue.h>

typedef struct ph_daemon ph_daemon;
typedef struct ph_operation ph_operation;
typedef struct ph_request ph_request;

struct ph_request {
    uv_loop_t *loop;
    ph_daemon *daemon;
    const ph_operation *operation;
    ph_args args; /* checked, and with the settings and defaults filled in */
    const ph_events *events;
    ph_completion completion;

    /* For the operation: each of these lets it be cut short. */
    ph_progress *progress;
    void (*cancel)(ph_request *request); /* must see to it that the request finishes */
    void *pending;                       /* what `cancel` works on */

    ph_hash world; /* the operation's own */
    ph_worker *worker;
    LIST_ENTRY(ph_request) entry;
};

typedef LIST_HEAD(ph_requests, ph_request) ph_requests;

/* Takes `result`, which may be NULL, and frees the request. */
void ph_request_finish(ph_request *request, json_t *result, const ph_error *error);
/* For work that is handed on: its events are the request's, and its end finishes the request. */
ph_completion ph_request_completion(ph_request *request);
/* One of its own, which closes with it. */
ph_worker *ph_request_worker(ph_request *request);
/* Asks each to end soon. */
void ph_requests_cancel(ph_requests *requests);
