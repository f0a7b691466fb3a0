/* Runs the hosting machine in a real room: shows it the members and the store, and carries out what it asks. In a room
 * with a world it also keeps this member's copy. */
#pragma once

#include "hosting/host_run.h"
#include "room/forwarding.h"
#include "session/room_record.h"
#include "session/user_request.h"
#include "swarm/sync.h"

typedef struct ph_hosting ph_hosting;

/* What the player has said about keeping a copy. */
typedef struct {
    bool copies;
    uint64_t max_bytes, history_bytes;
    ph_budget *budget;
} ph_copy_options;

/* What the pointers lead to must outlive it. */
typedef struct {
    const ph_local_node *self;
    ph_conditions *conditions; /* and their events */
    ph_room *room;             /* which has been entered */
    ph_forwarding *forwarding;
    ph_mesh *mesh;
    const ph_hosting_options *options; /* a guest's may be filled in until ph_hosting_keep_world */
    const ph_shares *shares;           /* of somebody who came to host, or NULL */
    const uint8_t *seed;               /* of the code of such a one's room with no world */
    ph_copy_options copy;
    bool only_keeps;
    /* Once, from the loop: close it. `error` is NULL after a stop, or when the game has ended well. */
    void (*ended)(void *context, const ph_error *error);
    void *context;
} ph_hosting_config;

ph_hosting *ph_hosting_new(uv_loop_t *loop, const ph_hosting_config *config);
/* The room keeps this world. At most once, and for somebody who came to host it, before the loop runs. Takes
 * record->grants. */
void ph_hosting_keep_world(ph_hosting *hosting, ph_room_record *record);
/* After `ended`. NULL is fine. */
void ph_hosting_close(ph_hosting *hosting);

/* As in session/session.h. */
void ph_hosting_stop(ph_hosting *hosting, ph_stop_level level);
bool ph_hosting_type(ph_hosting *hosting, const char *line);
void ph_hosting_set_copy_limit(ph_hosting *hosting, bool copies, uint64_t max_bytes);

ph_user_request *ph_hosting_request(const ph_hosting *hosting);

/* For the room's observer. */
void ph_hosting_stir(ph_hosting *hosting);
void ph_hosting_on_goodbye(ph_hosting *hosting, const ph_node_id *id);
bool ph_hosting_admits(const ph_hosting *hosting, const uint8_t key[PH_KEY_BYTES]);

/* NULL until ph_hosting_keep_world. */
const ph_world *ph_hosting_world(const ph_hosting *hosting);
/* Sets its fields of the `room` event, and appends to `conditions` there. */
void ph_hosting_describe(const ph_hosting *hosting, json_t *room);
