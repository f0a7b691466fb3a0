/* A mesh whose carrier is a room's links. */
#pragma once

#include "mesh/mesh.h"
#include "room/room.h"

typedef struct ph_room_mesh ph_room_mesh;

/* Observes the room, which must have no members yet. `self` must outlive it. */
ph_room_mesh *ph_room_mesh_new(uv_loop_t *loop, ph_room *room, const ph_local_node *self, const ph_code *code,
                               bool always_on);
ph_mesh *ph_room_mesh_get(const ph_room_mesh *carrier);
/* Just before the room is closed, and not from a callback of the mesh. NULL is fine. */
void ph_room_mesh_close(ph_room_mesh *carrier);
