/* A room on a simulated clock: members that run the real takeover core, with links, a server, games and copying that
 * are modelled on the real ones' timings. */
#pragma once

#include "hosting/takeover.h"

#define SIM_MEMBERS 6
#define SIM_STEP_MS 250

typedef struct {
    bool up;
    uint64_t heard_ms, stance_due_ms;
    ph_takeover_peer peer;
} sim_link;

typedef struct {
    ph_takeover core;
    bool alive;
    ph_readiness offer; /* at each start */
    bool game_fails;    /* to start */
    int network;        /* members reach those on the same one; the server is on 0 */
    uint64_t clock_offset_ms, clock_percent;

    /* On disk. */
    uint64_t stored_epoch;
    ph_tip newest, base;
    bool unsaved;

    bool game_runs;
    uint64_t game_up_ms, snapshot_due_ms;
    bool has_server;
    uint64_t server_contact_ms;
    size_t listed;
    ph_seen_by_server seen;
    sim_link links[SIM_MEMBERS];
} sim_member;

/* Lets a test keep real versions beside the modelled ones. Each may be NULL. */
typedef struct {
    /* The member stores its folder, as `version`, whose id this may set. */
    void (*snapshot)(void *context, size_t member, ph_tip *version);
    void (*copy)(void *context, size_t from, size_t to, const ph_tip *version);
    void (*restore)(void *context, size_t member, const ph_tip *version);
    void *context;
} sim_storage;

typedef struct {
    uint64_t seed, now_ms;
    size_t count;
    sim_member members[SIM_MEMBERS];
    bool server_up;
    uint64_t snapshot_every_ms;
    unsigned elections;
    sim_storage storage;
} sim_room;

/* Member 0 will host and the rest stand by. Nobody has been started. */
void sim_init(sim_room *room, size_t count, uint64_t seed);
/* Starts everybody, and runs until member 0 hosts and all hold a version. */
void sim_open(sim_room *room);
void sim_run(sim_room *room, uint64_t ms);

void sim_start(sim_room *room, size_t index);
void sim_kill(sim_room *room, size_t index);
/* With a goodbye, and for a host a last version that those in reach get. */
void sim_quit(sim_room *room, size_t index);

/* Some minutes of crashes, restarts, partitions and server outages; then everything is mended and given time. */
void sim_storm(sim_room *room);

size_t sim_hosts(const sim_room *room);
