/* A room's grants: kept in the store, passed on to every member, and asked who may enter and who may host. */
#pragma once

#include "mesh/mesh.h"
#include "world/grants.h"

#include <uv.h>

typedef struct ph_grant_sync ph_grant_sync;

/* Takes *grants. `changed` comes from the loop whenever anyone has written to the store, or a grant has come. */
ph_grant_sync *ph_grant_sync_new(uv_loop_t *loop, ph_mesh *mesh, ph_grants *grants, void (*changed)(void *context),
                                 void *context);
/* NULL is fine. */
void ph_grant_sync_close(ph_grant_sync *grant_sync);
/* A PH_GRANT_* role. */
uint8_t ph_grant_sync_role(const ph_grant_sync *grant_sync, const uint8_t key[PH_KEY_BYTES]);
/* Sends every grant, once the peer is known to have the world. */
void ph_grant_sync_show(const ph_grant_sync *grant_sync, ph_peer *peer);
/* Remembers a member's name, so that `world grant` can take it. */
void ph_grant_sync_note_person(ph_grant_sync *grant_sync, const uint8_t key[PH_KEY_BYTES], const char *name);
