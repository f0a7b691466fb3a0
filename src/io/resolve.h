/* A name's addresses, of both families. */
#pragma once

#include "base/addr.h"

#include <uv.h>

#define PH_RESOLVE_MAX_ADDRS 8

typedef struct ph_resolve ph_resolve;

/* Called once, from the loop, and the request is then gone. The families alternate, the system's favourite first.
 * `status` is libuv's; where it is 0 there is at least one address. */
typedef void ph_resolve_done_fn(void *context, const ph_addr *addrs, size_t count, int status);

/* A numeric address does not wait for a thread. */
ph_resolve *ph_resolve_new(uv_loop_t *loop, const char *host, uint16_t port, ph_resolve_done_fn *done, void *context);
/* Gives up before `done`. NULL is fine. */
void ph_resolve_close(ph_resolve *resolve);
