/* The hosting state machine: one member's way from guest to host and back. It does no I/O. The caller reports what has
 * happened, calls ph_machine_update with the room as it is now, carries out the actions, and sends `status` to the
 * others whenever that has changed. docs/architecture.md draws it. */
#pragma once

#include "base/conditions.h"
#include "base/stop.h"
#include "hosting/handover.h"
#include "hosting/play_clock.h"
#include "hosting/takeover.h"
#include "world/lineage.h"

typedef enum {
    PH_DO_FOLLOW,     /* be a guest: the local ports lead to `host`, or to nobody. The folder is free again */
    PH_DO_PREPARE,    /* take the folder, and bring it up to `version`. Answer: ph_machine_prepared */
    PH_DO_CANCEL,     /* hurry the answer to PH_DO_PREPARE or to the first PH_DO_SAVE, which may then be a failure */
    PH_DO_START_GAME, /* answers: perhaps ph_machine_game_up, and in the end ph_machine_game_ended */
    PH_DO_STOP_GAME,
    PH_DO_KILL_GAME,
    PH_DO_OPEN,         /* let guests through to the game */
    PH_DO_SHUT,         /* and no longer */
    PH_DO_LOOK,         /* call ph_machine_players just before the next update, and have that soon */
    PH_DO_SAVE,         /* as in `save`. Answer: ph_machine_saved */
    PH_DO_NOTE_SITTING, /* store `sitting`, for after a crash; NULL clears it */
    PH_DO_CHOOSE,       /* ph_lineage_choose `version`, or the newest for none. Answer: ph_machine_chosen */
    PH_DO_REPLY,        /* the user's choice of a version has taken effect, or has failed with `error` */
    PH_DO_END,          /* the last action. `error` is NULL after a clean stop */
} ph_machine_verb;

typedef enum {
    PH_SAVE_FIRST, /* whatever the folder holds at the start, if it is this world's. The rest of the order is unset */
    PH_SAVE_RUNNING,
    PH_SAVE_LAST,
} ph_save_time;

typedef struct {
    ph_save_time when;
    ph_play play;
    ph_rank above; /* with `goes_above`; these as in ph_version_facts */
    bool goes_above, settles, even_if_unchanged;
} ph_save_order;

/* What the pointers lead to is borrowed. */
typedef struct {
    ph_machine_verb verb;
    const ph_node_id *host;
    ph_hash version;
    const ph_save_order *save;
    const ph_open_sitting *sitting;
    const ph_error *error;
} ph_machine_action;

/* What the pointers lead to must outlive it. */
typedef struct {
    ph_node_id id;
    const char *name;
    bool came_to_host; /* so that failing to is the end, where a guest would stay on */
    bool takes_along;  /* a fresh version, when it leaves as a guest */
    uint64_t every_ms; /* between snapshots */
    bool may_hasten;   /* take them sooner during play, where they are cheap */
    ph_conditions *conditions;
    /* Must not call the machine: answers come later. */
    void (*act)(void *context, const ph_machine_action *action);
    void *context;
} ph_machine_config;

/* This member and its room at this moment. */
typedef struct {
    enum {
        PH_WORLD_NONE,    /* the room has none, or we have not heard of it */
        PH_WORLD_READING, /* the store is being read, so the fields below are not to be trusted */
        PH_WORLD_READY,
    } world;
    ph_room_view room;
    ph_offer offer; /* what the user is willing to do now. A host whose offer ends hands over */
    bool may_host;
    ph_tip tip; /* the newest version that is whole here */
    bool copies;
    uint64_t fetched_bytes, fetching_bytes;
    bool has_open_fork;
} ph_machine_view;

/* Why a member that is willing to host does not offer to. */
typedef enum {
    PH_HOLDBACK_NONE,
    PH_HOLDBACK_PASSED_ON,   /* it has just asked somebody else to */
    PH_HOLDBACK_NO_COPY,     /* it could not get the newest version */
    PH_HOLDBACK_FOLDER_OPEN, /* its folder is behind, and a game has that open */
    PH_HOLDBACK_UNDECIDED,   /* its folder holds a line that may not be replaced until somebody decides */
    PH_HOLDBACK_CLOSED,      /* the host ended the evening */
    PH_HOLDBACK_FAILED,      /* its game did not run */
} ph_holdback;

/* Read `status`, `takeover` and `clock`; the rest is the machine's own. It owns no memory. */
typedef struct {
    ph_machine_config config;
    ph_status status; /* with the phase */
    ph_takeover takeover;
    ph_play_clock clock;
    ph_stop_level stop;
    ph_error error;
    uint64_t phase_since_ms;
    enum { PH_FOLDER_UNSEEN, PH_FOLDER_BEING_STORED, PH_FOLDER_SEEN } folder;

    ph_holdback holdback;
    uint64_t holdback_until_ms;
    ph_offer willing; /* as the last view had it */
    ph_node_id followed;
    ph_tip made;       /* by us, so that it counts before the store has been read again */
    ph_tip best_heard; /* from anybody who may host, even if they have gone since */
    ph_tip given_up;   /* we started without it, so hearing of it again is no reason to stop */
    ph_tip checked;    /* a snapshot has shown that it did not come from our own folder */
    uint64_t moved_ms; /* when a piece last came */

    uint64_t saved_ms, save_gap_ms; /* when the last snapshot ended, and how soon a hastened one may follow */
    uint32_t saving_s;              /* the play that the one under way takes in */
    ph_save_time saving;            /* and which one that is */
    enum {
        PH_IDLE_CONFIRMED,
        PH_IDLE_IN_DOUBT, /* a version has been called idle since the last look; somebody may have come meanwhile */
        PH_IDLE_REFUTED,  /* somebody had, so the next version is made even if nothing has changed */
    } idleness;
    ph_handover handover;

    ph_hash wanted; /* by our PH_WISH_SWITCH */
    ph_node_id wished_of;
    uint64_t wish_since_ms;
    bool is_choosing;
} ph_machine;

void ph_machine_init(ph_machine *machine, const ph_machine_config *config);
/* Call it after every other call and every change, and again within the time that it returns. */
uint64_t ph_machine_update(ph_machine *machine, const ph_machine_view *view, uint64_t now_ms);

/* What the user asks. */
void ph_machine_stop(ph_machine *machine, ph_stop_level level);
/* `person` is a member's name, or NULL for the next in line. */
int ph_machine_hand_over(ph_machine *machine, const ph_machine_view *view, const char *person, ph_error *error);
int ph_machine_close_world(ph_machine *machine, const ph_machine_view *view, ph_error *error);
/* `version` is NULL for the line that goes on. After 0, PH_DO_REPLY follows. */
int ph_machine_use(ph_machine *machine, const ph_machine_view *view, const ph_hash *version, uint64_t now_ms,
                   ph_error *error);

/* What the room and the game show. */
void ph_machine_goodbye(ph_machine *machine, const ph_node_id *id);
void ph_machine_players(ph_machine *machine, const ph_play_sample *sample, uint64_t now_ms);

/* Answers to actions. Each `error` is NULL after success, and each `base` is what the folder now goes on from. */
typedef enum {
    PH_PREPARED_READY,
    PH_PREPARED_UNSTORED, /* ready, but what it held could not be stored first */
    PH_PREPARED_FOLDER_OPEN,
    PH_PREPARED_UNDECIDED,
    PH_PREPARED_FAILED
} ph_prepared;
void ph_machine_prepared(ph_machine *machine, ph_prepared outcome, const ph_head *base, const ph_error *error,
                         uint64_t now_ms);
void ph_machine_game_up(ph_machine *machine, uint64_t unix_ms, uint64_t now_ms);
void ph_machine_game_ended(ph_machine *machine, ph_lack lack, const ph_error *error);

typedef struct {
    const ph_head *base; /* NULL after a failure, or where there was nothing to store */
    bool created, paused_game;
    uint64_t cost_ms, new_bytes;
    const ph_error *error;
} ph_save_result;
void ph_machine_saved(ph_machine *machine, const ph_save_result *result, uint64_t now_ms);
void ph_machine_chosen(ph_machine *machine, const ph_head *made, const ph_error *error);

/* Whether `newest`, the newest version here, is on the line that goes on, so that forks can be told truthfully. A host
 * with players in its game is about to put its own line first. */
bool ph_machine_line_is_known(const ph_machine *machine, const ph_room_view *room, const ph_head *newest);

ph_tip ph_tip_of(const ph_head *head);
