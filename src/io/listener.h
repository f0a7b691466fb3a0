/* A listening socket. While descriptors are exhausted it rests, and newcomers wait in the kernel's queue. */
#pragma once

#include "base/error.h"
#include "io/tcp.h"

typedef struct ph_listener ph_listener;

/* `tcp` is the callee's. May close the listener. */
typedef void ph_listener_fn(void *context, ph_tcp *tcp, const ph_addr *peer);

/* Either wildcard address means both families. Port 0 takes a free one. PH_ERR_PORT_IN_USE, or PH_ERR_REFUSED for an
 * address that this machine or user cannot have; *listener is then NULL. */
int ph_listener_open(uv_loop_t *loop, const ph_addr *addr, ph_listener_fn *accepted, void *context,
                     ph_listener **listener, ph_error *error);
/* The port is free on return. NULL is fine. */
void ph_listener_close(ph_listener *listener);

/* The address that was asked for, with the port that it got. */
ph_addr ph_listener_addr(const ph_listener *listener);
/* While paused, newcomers wait in the kernel's queue. */
void ph_listener_pause(ph_listener *listener, bool paused);
