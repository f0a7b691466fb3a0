/* The sockets of punching toward one member: carries out what path/punch decides. For path/ alone. */
#pragma once

#include "path/attachment.h"
#include "path/punch.h"

typedef struct ph_puncher ph_puncher;

typedef struct {
    void (*signal)(void *context, const ph_signal *signal);
    /* A TTL of 0 is the system's. */
    void (*ping)(void *context, ph_udp *socket, const ph_addr *to, int ttl);
    bool (*is_used)(void *context, const ph_udp *socket);
    /* The core has a new deadline. */
    void (*stirred)(void *context);
} ph_puncher_callbacks;

/* What its sockets receive goes to the attachment. */
ph_puncher *ph_puncher_new(uv_loop_t *loop, ph_endpoint *endpoint, ph_attachment *attachment, bool leads,
                           const ph_puncher_callbacks *callbacks, void *context);
void ph_puncher_close(ph_puncher *puncher);

ph_punch *ph_puncher_core(ph_puncher *puncher);
/* Closes the sockets of past rounds that are used no more. */
void ph_puncher_sweep(ph_puncher *puncher);
