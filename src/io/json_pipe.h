/* One connection between two of a user's processes, which carries a JSON object a line. */
#pragma once

#include <jansson.h>
#include <uv.h>

/* A longer line ends the connection, and so does a reader that falls this far behind. */
#define PH_JSON_PIPE_MAX_BYTES (4 << 20)

typedef struct ph_json_pipe ph_json_pipe;

/* `object` is borrowed. NULL says that the connection has failed or ended: close it. It may be closed in any call. */
typedef void ph_json_pipe_fn(void *context, json_t *object);

ph_json_pipe *ph_json_pipe_accept(uv_stream_t *listener, ph_json_pipe_fn *receive, void *context);
/* Takes `first`, and sends it once connected. `name` is libuv's. */
ph_json_pipe *ph_json_pipe_connect(uv_loop_t *loop, const char *name, json_t *first, ph_json_pipe_fn *receive,
                                   void *context);
void ph_json_pipe_send(ph_json_pipe *pipe, const json_t *object);
/* What was sent is still written, for a short while. NULL is fine. */
void ph_json_pipe_close(ph_json_pipe *pipe);
