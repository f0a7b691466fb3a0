/* A member's part in keeping a room's world alive: it holds a copy, follows whoever hosts, and hosts when its turn
 * comes. */
#pragma once

#include "hosting/host_run.h"
#include "room/server_finder.h"
#include "session/room_record.h"
#include "swarm/sync.h"

typedef struct ph_keeper ph_keeper;

/* What the player has said about keeping a copy. */
typedef struct {
    bool copies;
    uint64_t max_bytes, history_bytes;
    ph_budget *budget;
} ph_copy_options;

/* What the pointers lead to must outlive it. */
typedef struct {
    const ph_self *self;
    const ph_events *events;
    ph_venue *venue;
    ph_room *room;
    ph_play *play;
    ph_mesh *mesh;
    const ph_hosting_options *hosting; /* its folder may be NULL, for one of our choosing */
    const ph_shares *shares;           /* of a `host` command, or NULL */
    ph_copy_options copy;
    /* The room's server has turned out not to be inside a member, so it is worth remembering. */
    void (*lasting_server)(void *context);
    /* Once, from the loop: close it. `error` is NULL after a stop, or when the game has ended well. */
    void (*ended)(void *context, const ph_error *error);
    void *context;
} ph_keeper_config;

/* Takes papers->grants. */
ph_keeper *ph_keeper_new(uv_loop_t *loop, const ph_keeper_config *config, ph_papers *papers);
/* After `ended`, or before the room has been entered. NULL is fine. */
void ph_keeper_close(ph_keeper *keeper);
/* Hands over, if it hosts; a second call hurries that. `ended` follows. */
void ph_keeper_stop(ph_keeper *keeper);

/* For the room's observer, and the venue's. */
void ph_keeper_stir(ph_keeper *keeper);
void ph_keeper_on_goodbye(ph_keeper *keeper, const ph_node_id *id);
bool ph_keeper_admits(const ph_keeper *keeper, const uint8_t key[PH_KEY_BYTES]);
bool ph_keeper_is_serving(const ph_keeper *keeper);

/* {world, name, number, fetching, holders} */
json_t *ph_keeper_describe(const ph_keeper *keeper);
