/* A listening socket. While descriptors are exhausted it rests, and newcomers wait in the kernel's queue. */
#pragma once

#include "base/addr.h"
#include "base/error.h"

#include <uv.h>

typedef struct ph_listener ph_listener;

/* `fd` is non-blocking and the callee's: give it to ph_conn_accept, or close() it. May close the listener. */
typedef void ph_listener_accept_fn(void *context, int fd, const ph_addr *peer);

/* Either wildcard address means both families. Port 0 takes a free one. PH_ERR_PORT_IN_USE, or PH_ERR_REFUSED for an
 * address that this machine or user cannot have; *listener is then NULL. */
int ph_listener_new(uv_loop_t *loop, const ph_addr *addr, ph_listener_accept_fn *accepted, void *context,
                    ph_listener **listener, ph_error *error);
/* Takes a non-blocking socket of any family that listens already. */
ph_listener *ph_listener_adopt(uv_loop_t *loop, int fd, ph_listener_accept_fn *accepted, void *context);
/* The port is free on return. NULL is fine. */
void ph_listener_close(ph_listener *listener);

/* The address that was asked for, with the port that it got. */
ph_addr ph_listener_addr(const ph_listener *listener);
/* While paused, newcomers wait in the kernel's queue. */
void ph_listener_pause(ph_listener *listener, bool paused);
