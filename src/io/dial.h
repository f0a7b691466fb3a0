/* Connects to the first of several addresses that answers. Each gets a head start of 200 ms on the next, which starts
 * at once if it is refused. */
#pragma once

#include "io/tcp.h"

/* Any further addresses are left out. */
#define PH_DIAL_MAX_ADDRS 8

typedef struct ph_dial ph_dial;

/* Called once, from the loop, and the dial is then gone. `tcp` is the caller's to close; where it is NULL,
 * `status` is libuv's for the most telling failure. */
typedef void ph_dial_done_fn(void *context, ph_tcp *tcp, int status);

/* `source`, which may be NULL, is bound for addresses of its family. */
ph_dial *ph_dial_new(uv_loop_t *loop, const ph_addr *addrs, size_t count, const ph_addr *source, ph_dial_done_fn *done,
                     void *context);
/* Gives up before `done`. NULL is fine. */
void ph_dial_close(ph_dial *dial);
