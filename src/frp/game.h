/* frp-sh's `game create` and `game join`: one host, one guest, and that program's wire. */
#pragma once

#include "base/addr.h"
#include "base/event.h"

#include <uv.h>

typedef struct ph_frp_game ph_frp_game;

/* The texts and `events` must outlive the game. */
typedef struct {
    const ph_events *events;
    const char *server;  /* a valid SERVER */
    const char *probe;   /* "host:port", or NULL for the server's own */
    const char *relay;   /* "host:port", or NULL for the server's host at 8081 */
    const char *room_id; /* a guest's; NULL for the host */
    const char *prefix;
    uint64_t ttl_s, max_connections;
    ph_addr address; /* the service, or where to listen */
    const char *key; /* or NULL */
    unsigned spread;
    bool relay_only;
    /* Once, from the loop, and the game is then freed. `error` is NULL where it ended well. */
    void (*ended)(void *context, const ph_error *error);
    void *context;
} ph_frp_config;

int ph_frp_game_start(uv_loop_t *loop, const ph_frp_config *config, ph_frp_game **made, ph_error *error);
void ph_frp_game_stop(ph_frp_game *game);
