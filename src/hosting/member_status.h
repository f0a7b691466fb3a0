/* Carries each member's status to the others, and shows the room as the hosting machine sees it. */
#pragma once

#include "hosting/status.h"
#include "mesh/mesh.h"
#include "room/room.h"

typedef struct ph_member_status ph_member_status;

typedef struct {
    /* A member has spoken for the first time, and so knows the world. */
    void (*met)(void *context, ph_peer *peer);
    void (*changed)(void *context);
    bool (*may_host)(void *context, const uint8_t key[PH_KEY_BYTES]);
} ph_member_status_callbacks;

ph_member_status *ph_member_status_new(ph_room *room, ph_mesh *mesh, const ph_member_status_callbacks *callbacks,
                                       void *context);
/* NULL is fine. */
void ph_member_status_close(ph_member_status *statuses);

/* Valid until the next call. */
ph_room_view ph_member_status_view(ph_member_status *statuses);
/* Who is in the game of that member, by its last word; NULL if it has not spoken. */
const ph_players *ph_member_status_players(const ph_member_status *statuses, const ph_node_id *id);
/* Tells the others, if it is news. `players` are those in our own game. */
void ph_member_status_declare(ph_member_status *statuses, const ph_status *status, const ph_players *players);
