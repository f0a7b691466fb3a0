/* From a SERVER to the addresses of its room port. */
#pragma once

#include "base/addr.h"
#include "base/error.h"

#include <uv.h>

typedef struct ph_locate ph_locate;

/* Called once, from the loop, and the request is then gone: with at least one address, or with an error. */
typedef void ph_locate_done_fn(void *context, const ph_addr *addrs, size_t count, const ph_error *error);

/* With `ask`, a URL is asked `GET /porthole` where the port is; otherwise its own host and port are taken. */
ph_locate *ph_locate_new(uv_loop_t *loop, const char *server, bool ask, ph_locate_done_fn *done, void *context);
/* Gives up before `done`. NULL is fine. */
void ph_locate_close(ph_locate *locate);
