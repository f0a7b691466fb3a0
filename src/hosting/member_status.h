/* A room's members telling each other where they stand, so that each can work out who hosts. */
#pragma once

#include "hosting/takeover.h"
#include "mesh/mesh.h"
#include "room/room.h"

/* What a member says besides its stance. */
typedef struct {
    bool copies;                            /* it fetches new versions */
    uint64_t fetched_bytes, fetching_bytes; /* of the one that it is fetching */
    bool server_is_member;                  /* the room's server runs inside a member, and goes when that does */
} ph_standing;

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

/* Shows the room to the takeover's core. */
void ph_member_status_deliberate(const ph_member_status *statuses, ph_takeover *takeover, uint64_t now_ms);
/* Tells the others, if it is news. */
void ph_member_status_declare(ph_member_status *statuses, const ph_stance *stance, const ph_standing *standing);
/* False if the member has not spoken. */
bool ph_member_status_heard(const ph_member_status *statuses, const ph_node_id *id, ph_stance *stance,
                            ph_standing *standing);
