/* frp-sh's rooms, and their HTTP routes. */
#pragma once

#include "server/server.h"

#include <jansson.h>

/* A prefix of 32 characters, a dash, six digits and a NUL. */
#define PH_FRP_ROOM_ID_BYTES 40

typedef struct ph_frp_rooms ph_frp_rooms;

ph_frp_rooms *ph_frp_rooms_new(const ph_server_limits *limits);
/* NULL is fine. */
void ph_frp_rooms_free(ph_frp_rooms *rooms);

/* Serves a path under /room/. Returns HTTP's status; *reply is then the caller's, and may be NULL. */
unsigned ph_frp_rooms_serve(ph_frp_rooms *rooms, const char *method, const char *path, ph_bytes body,
                            const ph_addr *from, uint64_t now_s, json_t **reply);
bool ph_frp_rooms_has(ph_frp_rooms *rooms, const char *id, uint64_t now_s);
/* Removes those that have expired untouched. */
void ph_frp_rooms_prune(ph_frp_rooms *rooms, uint64_t now_s);
size_t ph_frp_rooms_count(const ph_frp_rooms *rooms);
