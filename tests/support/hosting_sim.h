/* A group on a simulated clock. Each member runs the real hosting machine over a real store with the real history
 * code. The network, the game and the save folder's files are modelled on the real ones' timings. */
#pragma once

#include "hosting/machine.h"

#define SIM_MEMBERS 6
#define SIM_STEP_MS 250
#define SIM_MARKS 192
/* For the long runs. The sanitizers make each seed several times as slow. */
#ifdef TEST_IS_SANITIZED
#define SIM_SEEDS 100
#else
#define SIM_SEEDS 1000
#endif

/* What a save holds. It takes the place of a head's hash of the pieces, so every version shows which play it has. */
typedef struct {
    uint64_t marks[SIM_MARKS / 64]; /* a bit for each thing that was ever built */
    uint64_t noise;                 /* what a game writes by itself */
} sim_save;

typedef struct {
    sim_save save;
    ph_head base; /* the marker's; all zero before the first version */
    ph_hash restored;
    uint64_t written_ms; /* by its owner's wall clock */
} sim_folder;

typedef struct {
    bool up;
    uint64_t heard_ms;
    ph_member_view view;
} sim_link;

/* What ends with the process. */
typedef struct {
    enum { SIM_OFF, SIM_ENTERING, SIM_RUNNING } state;
    ph_machine machine;
    ph_conditions conditions;
    ph_status declared;
    ph_node_id trusted;
    bool is_open, has_server;
    uint64_t server_contact_ms, looked_ms;
    size_t listed;
    sim_link links[SIM_MEMBERS];

    /* What the machine has asked for, and when the answer comes. */
    uint64_t prepared_ms, game_up_ms, game_ended_ms, saved_ms, chosen_ms;
    ph_hash version;
    ph_save_order order;
    bool game_runs, game_is_killed;
    sim_save memory; /* the game's */
} sim_process;

typedef struct sim_group sim_group;

typedef struct {
    sim_group *group;
    char name[8];
    ph_keypair keypair;
    ph_node_id id;
    ph_events events;

    /* For the test to set. */
    ph_offer offer;
    bool game_fails, disk_is_full, is_playing, is_banned_from_hosting;
    int network; /* members reach those on the same one; the server is on 0 */
    uint64_t clock_offset_ms, clock_percent, wall_offset_ms;

    ph_store *store;
    ph_head newest;
    ph_buf tips;                  /* heads */
    bool has_open_fork, has_news; /* of a line that was set aside */
    sim_folder folder;
    ph_seen seen; /* by the server */
    sim_process process;

    sim_save told;   /* every mark in a version that it was told is set aside */
    json_t *notices; /* the last of each reason */
    unsigned forks_told, games_killed, replies;
    int exit_code, reply_code;
} sim_member;

struct sim_group {
    uint64_t seed, now_ms;
    size_t count;
    sim_member members[SIM_MEMBERS];
    ph_world world;
    bool server_up;
    unsigned elections;
    size_t marks;
    sim_save written; /* every mark that has reached a disk */
};

#define SIM_EACH(member, group)                                                                                        \
    for (sim_member * (member) = (group)->members; (member) < (group)->members + (group)->count; (member)++)

/* For cmocka's group: the stores are opened once, and emptied for each sim_init. With SIM_LOG set, every decision is
 * printed. */
int sim_setup(void **state);
int sim_teardown(void **state);

/* Member 0 has a save and comes to host; the rest stand by. Nobody has been started. There is one group at a time. */
sim_group *sim_init(size_t count, uint64_t seed);
/* Starts everybody, and runs until member 0 hosts and all hold a version. */
sim_group *sim_open(size_t count, uint64_t seed);
void sim_run(sim_group *group, uint64_t ms);
uint64_t sim_below(sim_group *group, uint64_t bound);

void sim_start(sim_member *member);
/* As a power cut: the game goes too. */
void sim_kill(sim_member *member);
void sim_stop(sim_member *member, ph_stop_level level);
/* The game's own command to save and end. */
void sim_stop_game(sim_member *member);
int sim_use(sim_member *member, const ph_hash *version);
int sim_hand_over(sim_member *member, const char *person);
int sim_close_world(sim_member *member);

/* Plays for that long in whichever game its ports lead to, and builds one thing there. Returns the mark, or -1 if it
 * got into no game. */
int sim_play(sim_member *member, uint64_t ms);
/* Builds one thing in its own folder, with Porthole off. */
int sim_play_offline(sim_member *member);
/* Puts an earlier copy of its folder back, with Porthole off. */
void sim_put_back(sim_member *member, const sim_folder *backup);

sim_save sim_save_of(const ph_head *head);
bool sim_has(const sim_save *save, int mark);
/* Whether `save` has a mark that neither `a` nor `b`, which may be NULL, has. */
bool sim_has_more(const sim_save *save, const sim_save *a, const sim_save *b);
ph_phase sim_phase(const sim_member *member);
size_t sim_claimants(sim_group *group);
/* Fails the test unless exactly one member claims to host, and is serving. */
sim_member *sim_host(sim_group *group);
bool sim_was_told(const sim_member *member, const char *reason);
