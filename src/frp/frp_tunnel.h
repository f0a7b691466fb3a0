/* frp-sh's tunnel: one local TCP connection at a time, framed over a byte stream. */
#pragma once

#include "base/addr.h"
#include "base/error.h"

#include <uv.h>

typedef struct ph_frp_tunnel ph_frp_tunnel;

/* None may close the tunnel. */
typedef struct {
    /* Takes all of it, and says whether it wants more. After false, it calls ph_frp_tunnel_writable. */
    bool (*write)(void *context, ph_bytes bytes);
    /* Offer the input that was not used again, from the loop. */
    void (*wants_input)(void *context);
    /* The session is over: in good order, or because the other side sent nonsense. */
    void (*ended)(void *context, bool in_order);
    void (*refused)(void *context);
} ph_frp_tunnel_callbacks;

/* A host dials `address`; a guest listens there, and lets connections wait until ph_frp_tunnel_start. */
int ph_frp_tunnel_new(uv_loop_t *loop, bool hosts, const ph_addr *address, uint64_t max_connections,
                      const ph_frp_tunnel_callbacks *callbacks, void *context, ph_frp_tunnel **made, ph_error *error);
/* NULL is fine. */
void ph_frp_tunnel_close(ph_frp_tunnel *tunnel);
ph_addr ph_frp_tunnel_address(const ph_frp_tunnel *tunnel);

void ph_frp_tunnel_start(ph_frp_tunnel *tunnel);
/* Returns how many bytes it used. */
size_t ph_frp_tunnel_input(ph_frp_tunnel *tunnel, ph_bytes bytes);
void ph_frp_tunnel_writable(ph_frp_tunnel *tunnel);
