/* A member's part in keeping a room's world alive: it holds a copy, follows whoever hosts, and hosts when its turn
 * comes. */
#pragma once

#include "base/stop.h"
#include "hosting/host_run.h"
#include "room/forwarding.h"
#include "session/room_record.h"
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
    const ph_events *events;
    ph_room *room;
    ph_forwarding *play;
    ph_mesh *mesh;
    const ph_hosting_options *hosting; /* its folder may be NULL, for one of our choosing */
    const ph_shares *shares;           /* of a `host` command, or NULL */
    ph_copy_options copy;
    /* Once, from the loop: close it. `error` is NULL after a stop, or when the game has ended well. */
    void (*ended)(void *context, const ph_error *error);
    void *context;
} ph_hosting_config;

/* Takes room record->grants. */
ph_hosting *ph_hosting_new(uv_loop_t *loop, const ph_hosting_config *config, ph_room_record *record);
/* After `ended`, or before the room has been entered. NULL is fine. */
void ph_hosting_close(ph_hosting *keeper);
/* Hands over, if it hosts. `ended` follows. */
void ph_hosting_stop(ph_hosting *keeper, ph_stop_level level);

/* For the room's observer. */
void ph_hosting_stir(ph_hosting *keeper);
void ph_hosting_on_goodbye(ph_hosting *keeper, const ph_node_id *id);
bool ph_hosting_admits(const ph_hosting *keeper, const uint8_t key[PH_KEY_BYTES]);

/* {world, name, number, fetching, holders} */
json_t *ph_hosting_describe(const ph_hosting *keeper);
