/* Joins one TCP socket to one stream of a link, with half-close, reset and back-pressure carried both ways. */
#pragma once

#include "io/tcp.h"
#include "link/stream.h"

#include <sys/queue.h>
#include <uv.h>

typedef struct ph_pipe ph_pipe;
/* A pipe removes itself when it ends. All zero is empty. */
typedef LIST_HEAD(, ph_pipe) ph_pipes;

/* Where a host's pipe connects: each target in turn, until one accepts. */
typedef struct {
    struct {
        ph_addr to, from; /* `from` may be none */
    } tries[3];
    size_t count;
} ph_pipe_route;

typedef struct {
    /* Fills in the way to the port that a guest asks for; with none, the guest's connection is reset. */
    void (*route)(void *context, uint16_t port, ph_pipe_route *route);
    void (*refused)(void *context, uint16_t port);
} ph_pipe_router;

/* On a guest: takes the accepted socket and a new stream, and asks the host for `port`. */
void ph_pipe_from_socket(ph_pipes *pipes, ph_tcp *tcp, ph_stream *stream, uint16_t port);
/* On the host: takes a guest's stream. */
void ph_pipe_from_stream(ph_pipes *pipes, uv_loop_t *loop, ph_stream *stream, const ph_pipe_router *router,
                         void *context);

/* Resets them all, after passing on what the sockets will take at once. */
void ph_pipes_reset(ph_pipes *pipes);
