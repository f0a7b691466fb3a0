/* How a user's running processes ask each other for things. Each has a local socket, listed in a folder of the user's
 * own. A request is one JSON object, and its reply is events and then a result or an error. */
#pragma once

#include "base/completion.h"

#include <uv.h>

typedef struct ph_local_socket ph_local_socket;

/* `request` is borrowed. The completion and its events stay good after the asker or the socket has gone. */
typedef void ph_local_handler(void *context, const json_t *request, ph_completion reply);

/* One for each process. */
int ph_local_socket_open(uv_loop_t *loop, ph_local_handler *handle, void *context, ph_local_socket **opened,
                         ph_error *error);
/* Replies that are under way are still sent. NULL is fine. */
void ph_local_socket_close(ph_local_socket *local);

typedef struct ph_local_call ph_local_call;

/* Asks the process `pid`, and takes `request`. Completes from the loop: with PH_ERR_CLOSED if that process is not
 * there or ends first, and with PH_ERR_TIMED_OUT if it has said nothing after `patience_ms`, which may be PH_NEVER.
 * The call is valid until then. */
ph_local_call *ph_local_ask(uv_loop_t *loop, int pid, json_t *request, uint64_t patience_ms, ph_completion completion);
/* Stops waiting, and completes with PH_ERR_CANCELLED. */
void ph_local_call_cancel(ph_local_call *call);

/* Asks every other process, and takes `request`. The result is a list of their results, each with its `pid`. For one
 * that is alive and did not answer in time it has {pid, silent: true}. */
void ph_local_ask_all(uv_loop_t *loop, json_t *request, uint64_t patience_ms, ph_completion completion);
