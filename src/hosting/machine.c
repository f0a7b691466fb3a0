#include "hosting/internal.h"

#include "base/log.h"
#include "world/wording.h"

enum {
    BUSY_TICK_MS = 100, /* while something is waited for that only time brings */
    CALM_TICK_MS = 1000,
    CATCH_UP_MS = 35000,    /* with no piece coming: past one retry of a failed fetch */
    PASSED_ON_MS = 45000,   /* past the 40 s that an election gives its winner to step up */
    NO_COPY_MS = 30000,     /* as long as a failed fetch rests */
    FOLDER_RETRY_MS = 3000, /* soon after the player has closed the game, or decided */
};

#define FOR_GOOD UINT64_MAX

ph_tip ph_tip_of(const ph_head *head) {
    ph_tip tip = {0};
    if (head) {
        tip = (ph_tip){.rank = head->rank, .number = head->number};
        memcpy(tip.id, &head->id, sizeof tip.id);
    }
    return tip;
}

static ph_claim claim_of(const ph_status *status) {
    if (status->phase == PH_PHASE_GUEST || status->phase == PH_PHASE_DONE || status->ending == PH_ENDING_NOT_HOST)
        return PH_CLAIM_NONE;
    return status->sitting ? PH_CLAIM_HOST : PH_CLAIM_STARTING;
}

static void enter(ph_machine *machine, ph_phase phase, const char *why) {
    ph_log("hosting: %s -> %s: %s", ph_phase_name(machine->status.phase), ph_phase_name(phase), why);
    machine->status.phase = phase;
    machine->status.claim = claim_of(&machine->status);
    machine->phase_since_ms = 0;
}

static void hold_back(ph_machine *machine, ph_holdback why, uint64_t until_ms) {
    machine->holdback = why;
    machine->holdback_until_ms = until_ms;
    machine->status.offer = PH_OFFER_NONE;
}

static void forget_sitting(ph_machine *machine) {
    ph_status *status = &machine->status;
    machine->clock = (ph_play_clock){0};
    status->ending = PH_ENDING_NONE;
    status->lack = PH_LACK_NONE;
    status->heir = (ph_node_id){0};
    status->sitting = 0;
}

static void end(ph_machine *machine, const char *why) {
    enter(machine, PH_PHASE_DONE, why);
    if (machine->status.wish > PH_WISH_VERSION) {
        ph_error error;
        ph_error_set(&error, PH_ERR_CLOSED, "Porthole left the room before that had taken effect.");
        ph_machine_do(machine, (ph_machine_action){PH_DO_REPLY, .error = &error});
    }
    ph_machine_do(machine, (ph_machine_action){PH_DO_END, .error = machine->error.code ? &machine->error : NULL});
}

/* Gives up the claim. */
static void retire(ph_machine *machine, const char *why) {
    if (machine->status.claim != PH_CLAIM_NONE)
        ph_takeover_resign(&machine->takeover, &machine->status.heir);
    forget_sitting(machine);
    if (machine->stop) {
        end(machine, why);
        return;
    }
    enter(machine, PH_PHASE_GUEST, why);
    machine->followed = (ph_node_id){0};
    ph_machine_do(machine, (ph_machine_action){PH_DO_FOLLOW, .host = NULL});
}

static void fail(ph_machine *machine, const ph_error *error) {
    hold_back(machine, PH_HOLDBACK_FAILED, FOR_GOOD);
    if (machine->config.came_to_host) {
        machine->error = *error;
        machine->stop = PH_MAX(machine->stop, PH_STOP_GENTLY);
    } else {
        ph_conditions_raise_because(machine->config.conditions, "cannot_host", error->cause,
                                    "You cannot host, so the next in line will. %s", error->message);
    }
}

void ph_machine_wind_down(ph_machine *machine, ph_ending ending, const char *why) {
    ph_status *status = &machine->status;
    bool was_ending = status->ending != PH_ENDING_NONE;
    status->ending = ending;
    /* Guests stay connected while the game stops, so that it can say goodbye, unless its line is not the one to play.
     */
    if (ending == PH_ENDING_NOT_HOST || ending == PH_ENDING_GIVE_WAY)
        ph_machine_do(machine, (ph_machine_action){.verb = PH_DO_SHUT});
    if (status->phase == PH_PHASE_CATCHING_UP) {
        retire(machine, why);
    } else if (status->phase == PH_PHASE_PREPARING && !was_ending) {
        ph_log("hosting: giving up on preparing: %s", why);
        ph_machine_do(machine, (ph_machine_action){.verb = PH_DO_CANCEL});
    } else if (status->phase == PH_PHASE_STARTING || status->phase == PH_PHASE_SERVING) {
        enter(machine, PH_PHASE_STOPPING_GAME, why);
        ph_machine_note_sitting(machine); /* a shutdown may not wait for the game */
        ph_machine_do(machine, (ph_machine_action){.verb = PH_DO_STOP_GAME});
    }
    status->claim = claim_of(status);
}

void ph_machine_stop(ph_machine *machine, ph_stop_level level) {
    ph_status *status = &machine->status;
    if (level <= machine->stop || status->phase == PH_PHASE_DONE)
        return;
    machine->stop = level;
    if (machine->folder == PH_FOLDER_BEING_STORED)
        ph_machine_do(machine, (ph_machine_action){.verb = PH_DO_CANCEL});
    else if (status->claim != PH_CLAIM_NONE && status->ending != PH_ENDING_CLOSE)
        ph_machine_wind_down(machine, PH_ENDING_HAND_OVER, "the user is leaving");
    if (level == PH_STOP_NOW && status->phase == PH_PHASE_STOPPING_GAME)
        ph_machine_do(machine, (ph_machine_action){.verb = PH_DO_KILL_GAME});
}

/* Towards serving. */

static void start_game(ph_machine *machine, const char *why) {
    enter(machine, PH_PHASE_STARTING, why);
    ph_machine_note_sitting(machine);
    ph_machine_do(machine, (ph_machine_action){.verb = PH_DO_START_GAME});
}

static void warn_if_behind(ph_machine *machine) {
    const ph_tip *best = &machine->best_heard, *ours = &machine->status.tip;
    char label[PH_LABEL_BYTES], length[PH_TIME_TEXT_BYTES];
    ph_hash id = ph_tip_id(best);
    if (ph_rank_compare(&best->rank, &ours->rank) <= 0)
        return;
    uint64_t more_s = best->rank.played_s - ours->rank.played_s;
    ph_conditions_raise(machine->config.conditions, "behind", NULL,
                        "A friend has a newer version, %s%s%s%s, which did not reach you. You are hosting without it; "
                        "it is not lost, and everyone is told when the two meet.",
                        ph_version_label(label, best->number, &id), more_s ? ", with " : "",
                        more_s ? ph_duration_text(length, more_s) : "", more_s ? " more play" : "");
}

static void prepare(ph_machine *machine, const char *why) {
    warn_if_behind(machine);
    machine->given_up = machine->takeover.newest;
    enter(machine, PH_PHASE_PREPARING, why);
    ph_machine_do(machine, (ph_machine_action){PH_DO_PREPARE, .version = ph_tip_id(&machine->status.tip)});
}

static void catch_up(ph_machine *machine, const ph_machine_view *view, uint64_t now_ms) {
    const ph_takeover *takeover = &machine->takeover;
    if (ph_machine_wished_by(machine, &view->room, PH_WISH_SWITCH)) {
        machine->moved_ms = now_ms;
        return;
    }
    if (ph_tip_compare(&takeover->newest, &machine->status.tip) <= 0) {
        prepare(machine, "no member in reach holds a newer version");
        return;
    }
    const ph_member_view *other = ph_takeover_best_candidate(takeover, &view->room);
    bool other_can = other && ph_tip_equal(&other->status.tip, &takeover->newest);
    if (now_ms - PH_MAX(machine->moved_ms, machine->phase_since_ms) < CATCH_UP_MS && (view->copies || !other_can))
        return;
    if (!other_can && (machine->status.tip.number || machine->config.came_to_host)) {
        prepare(machine, "the newest version does not come, and nobody who holds it can host");
        return;
    }
    ph_conditions_raise(machine->config.conditions, "cannot_host", NULL,
                        "You cannot host for now, since you could not get the newest version of the world.");
    hold_back(machine, PH_HOLDBACK_NO_COPY, now_ms + NO_COPY_MS);
    retire(machine, "the newest version does not come");
}

void ph_machine_prepared(ph_machine *machine, ph_prepared outcome, const ph_head *base, const ph_error *error,
                         uint64_t now_ms) {
    ph_conditions *conditions = machine->config.conditions;
    machine->status.line = ph_tip_of(base);
    if (ph_tip_compare(&machine->status.line, &machine->made) > 0)
        machine->made = machine->status.line;
    if (machine->status.ending) {
        retire(machine, "hosting ended before the game was started");
    } else if (outcome == PH_PREPARED_READY || outcome == PH_PREPARED_UNSTORED) {
        machine->clock.origin = outcome == PH_PREPARED_READY ? PH_ORIGIN_IDLE : PH_ORIGIN_BY_HAND;
        ph_conditions_clear(conditions, "folder_open");
        ph_conditions_clear(conditions, "folder_undecided");
        ph_conditions_clear(conditions, "cannot_host");
        start_game(machine, "the folder is ready");
    } else if (outcome == PH_PREPARED_FOLDER_OPEN) {
        ph_conditions_raise(
            conditions, "folder_open", NULL,
            "The group has a newer version than your save, which is open in a game. Close the game: the "
            "save is then brought up to date, and what it holds now is kept.");
        hold_back(machine, PH_HOLDBACK_FOLDER_OPEN, now_ms + FOLDER_RETRY_MS);
        retire(machine, "the folder is behind, and in use");
    } else if (outcome == PH_PREPARED_UNDECIDED) {
        ph_conditions_raise(conditions, "folder_undecided", NULL,
                            "Your save holds play that was set aside. It is left as it is, and you do not host, until "
                            "somebody decides which line goes on.");
        hold_back(machine, PH_HOLDBACK_UNDECIDED, now_ms + FOLDER_RETRY_MS);
        retire(machine, "the folder holds a line that nobody has decided against");
    } else {
        fail(machine, error);
        retire(machine, error->message);
    }
}

void ph_machine_game_up(ph_machine *machine, uint64_t unix_ms, uint64_t now_ms) {
    if (machine->status.sitting ||
        (machine->status.phase != PH_PHASE_STARTING && machine->status.phase != PH_PHASE_STOPPING_GAME))
        return;
    ph_origin origin = PH_MAX(machine->clock.origin, PH_ORIGIN_IDLE);
    machine->clock = ph_play_clock_start(unix_ms, now_ms);
    machine->clock.origin = origin;
    machine->status.sitting = unix_ms;
    machine->saved_ms = 0;
    if (machine->status.phase == PH_PHASE_STOPPING_GAME) /* but it may have been entered, so what it saves is stored */
        return;
    enter(machine, PH_PHASE_SERVING, "the game is up");
    ph_machine_do(machine, (ph_machine_action){.verb = PH_DO_OPEN});
}

/* Away from serving. */

static void save_last(ph_machine *machine) {
    ph_machine_save(machine, (ph_save_order){.when = PH_SAVE_LAST});
}

void ph_machine_game_ended(ph_machine *machine, ph_lack lack, const ph_error *error) {
    ph_status *status = &machine->status;
    if (error)
        fail(machine, error);
    else if (!status->ending) /* the game's own way to stop means that the user is leaving */
        machine->stop = PH_MAX(machine->stop, PH_STOP_GENTLY);
    if (!status->ending || (error && status->ending == PH_ENDING_SWITCH))
        status->ending = PH_ENDING_HAND_OVER;
    ph_machine_do(machine, (ph_machine_action){.verb = PH_DO_SHUT});
    if (!status->sitting || machine->folder == PH_FOLDER_UNSEEN) {
        retire(machine, "the game has ended, and there is nothing to store");
        return;
    }
    if (lack == PH_LACK_GAME_OPEN || machine->clock.origin != PH_ORIGIN_IDLE)
        status->lack = lack;
    enter(machine, PH_PHASE_SAVING, "the game has ended");
    ph_machine_note_sitting(machine);
    /* A snapshot that is under way may have begun before the game saved, so another follows it. */
    if (!ph_status_is_saving(status))
        save_last(machine);
}

static void after_last_save(ph_machine *machine, const ph_error *error, uint64_t now_ms) {
    ph_status *status = &machine->status;
    if (error) {
        status->lack = PH_LACK_UNSTORED;
        if (machine->stop)
            machine->error = *error;
    } else {
        ph_machine_do(machine, (ph_machine_action){PH_DO_NOTE_SITTING, .sitting = NULL});
    }
    if (!status->lack)
        ph_conditions_clear(machine->config.conditions, "play_missing");
    else
        ph_conditions_raise(machine->config.conditions, "play_missing", NULL, "The last version may lack play: %s. %s",
                            ph_lack_text(status->lack),
                            status->lack == PH_LACK_GAME_KILLED
                                ? "It has what the game had saved until then."
                                : "That play stays in your save, and counts when you next start Porthole there.");
    if (status->ending == PH_ENDING_SWITCH) {
        forget_sitting(machine);
        enter(machine, PH_PHASE_CATCHING_UP, "the game is saved, and another version is being chosen");
    } else if (status->ending == PH_ENDING_HAND_OVER || status->ending == PH_ENDING_CLOSE) {
        machine->handover = ph_handover_start(now_ms);
        enter(machine, PH_PHASE_HANDING_OVER, error ? "the last snapshot failed" : "the last version is stored");
    } else {
        retire(machine, "what was played here is stored");
    }
}

void ph_machine_saved(ph_machine *machine, const ph_save_result *result, uint64_t now_ms) {
    ph_status *status = &machine->status;
    ph_machine_record_save(machine, result, now_ms);
    if (machine->folder == PH_FOLDER_BEING_STORED) {
        machine->folder = PH_FOLDER_SEEN;
        retire(machine, "what the folder held is stored");
    } else if (machine->saving == PH_SAVE_LAST) {
        if (result->error)
            ph_machine_note_sitting(machine);
        after_last_save(machine, result->error, now_ms);
    } else {
        ph_machine_note_sitting(machine);
        if (status->phase == PH_PHASE_SAVING)
            save_last(machine);
        else if (machine->idleness == PH_IDLE_IN_DOUBT) /* a crash before the next look would leave it as idle */
            ph_machine_do(machine, (ph_machine_action){.verb = PH_DO_LOOK});
    }
}

static void hand_over(ph_machine *machine, const ph_machine_view *view, uint64_t now_ms) {
    if (!ph_handover_poll(&machine->handover, &view->room, &machine->config.id, &machine->status,
                          machine->stop == PH_STOP_NOW, ph_machine_events(machine), now_ms))
        return;
    if (machine->holdback != PH_HOLDBACK_FAILED && ph_node_id_is_set(&machine->status.heir))
        hold_back(machine, PH_HOLDBACK_PASSED_ON, now_ms + PASSED_ON_MS);
    retire(machine, "the hand-over is done");
}

/* As a guest. */

static void hear_host(ph_machine *machine, const ph_member_view *host) {
    ph_conditions *conditions = machine->config.conditions;
    const ph_status *theirs = &host->status;
    machine->status.heard_ending = theirs->phase == PH_PHASE_HANDING_OVER;
    if (!theirs->lack && machine->status.heard_ending)
        ph_conditions_clear(conditions, "play_missing");
    else if (machine->status.heard_ending)
        ph_conditions_raise(conditions, "play_missing", NULL, "The last version from %s may lack play: %s.%s",
                            host->name, ph_lack_text(theirs->lack),
                            theirs->lack == PH_LACK_GAME_KILLED ? "" : " That play is still on their computer.");
    if (theirs->has_open_fork && !machine->status.copies)
        ph_conditions_raise(conditions, "fork_elsewhere", NULL,
                            "This world went on in two places, and some play was set aside. You keep no copy, so %s "
                            "can tell you whose.",
                            host->name);
    else
        ph_conditions_clear(conditions, "fork_elsewhere");
    if (theirs->ending == PH_ENDING_SWITCH || theirs->ending == PH_ENDING_GIVE_WAY)
        ph_conditions_raise(conditions, "restarting", NULL,
                            "%s's game is stopping, so that the world can go on from another version.", host->name);
    else
        ph_conditions_clear(conditions, "restarting");
    if (theirs->ending == PH_ENDING_CLOSE) {
        ph_conditions_raise(conditions, "world_closed", NULL, "%s has ended the evening, so nobody takes over.",
                            host->name);
        if (machine->holdback != PH_HOLDBACK_FAILED)
            hold_back(machine, PH_HOLDBACK_CLOSED, FOR_GOOD);
    } else if (theirs->claim == PH_CLAIM_HOST && !theirs->ending) {
        ph_conditions_clear(conditions, "world_closed");
        ph_conditions_clear(conditions, "behind");
        if (machine->holdback == PH_HOLDBACK_CLOSED || machine->holdback == PH_HOLDBACK_PASSED_ON)
            machine->holdback = PH_HOLDBACK_NONE;
    }
}

static void follow(ph_machine *machine, const ph_member_view *host) {
    if (ph_node_id_equal(&machine->followed, &host->id))
        return;
    if (machine->config.came_to_host)
        ph_emit_notice(ph_machine_events(machine), "joining", "%s is hosting this world, so you join as a guest.",
                       host->name);
    machine->followed = host->id;
    ph_machine_do(machine, (ph_machine_action){PH_DO_FOLLOW, .host = &host->id});
}

static void take_over(ph_machine *machine) {
    ph_conditions *conditions = machine->config.conditions;
    bool is_retry = ph_conditions_hold(conditions, "folder_open") || ph_conditions_hold(conditions, "folder_undecided");
    if (!machine->config.came_to_host && !is_retry)
        ph_emit_notice(ph_machine_events(machine), "taking_over", "Nobody is hosting, so you are taking over.");
    machine->status.term = machine->takeover.highest_term;
    machine->status.heard_ending = false;
    enter(machine, PH_PHASE_CATCHING_UP, "elected");
}

static void step_down(ph_machine *machine, const char *why) {
    ph_ending ending = machine->status.ending;
    if (ending == PH_ENDING_HAND_OVER || ending == PH_ENDING_CLOSE || machine->status.claim == PH_CLAIM_NONE)
        return;
    if (machine->status.phase != PH_PHASE_CATCHING_UP)
        ph_emit_notice(ph_machine_events(machine), "stepping_down", "%s, so you stop hosting.%s", why,
                       machine->clock.origin > PH_ORIGIN_IDLE ? " What was played here is kept." : "");
    ph_machine_wind_down(machine, PH_ENDING_NOT_HOST, why);
}

/* Each update. */

static void take_in(ph_machine *machine, const ph_machine_view *view, uint64_t now_ms) {
    ph_status *status = &machine->status;
    /* What the store says holds from when it has caught up with what we made: a version can turn out to be damaged. */
    if (view->world == PH_WORLD_READY)
        machine->made = (ph_tip){0};
    if (view->world == PH_WORLD_READY || ph_tip_compare(&machine->made, &status->tip) > 0)
        status->tip = view->world == PH_WORLD_READY ? view->tip : machine->made;
    status->copies = view->copies;
    status->has_open_fork = view->has_open_fork;
    if (view->fetched_bytes != status->fetched_bytes)
        machine->moved_ms = now_ms;
    status->fetched_bytes = view->fetched_bytes;
    status->fetching_bytes = view->fetching_bytes;
    if (machine->holdback && now_ms >= machine->holdback_until_ms)
        machine->holdback = PH_HOLDBACK_NONE;
    /* Opening a save to LAN is a new decision, whatever was said or went wrong before it. */
    if (view->offer == PH_OFFER_EAGER && machine->willing == PH_OFFER_NONE) {
        machine->holdback = PH_HOLDBACK_NONE;
        ph_conditions_clear(machine->config.conditions, "world_closed");
    }
    machine->willing = view->offer;
    bool is_free = !machine->holdback && !machine->stop && status->ending != PH_ENDING_NOT_HOST;
    status->offer = is_free && view->may_host ? view->offer : PH_OFFER_NONE;
    PH_EACH_MEMBER (member, &view->room)
        if (member->has_status && member->may_host && ph_tip_compare(&member->status.tip, &machine->best_heard) > 0)
            machine->best_heard = member->status.tip;
    if (ph_rank_compare(&machine->best_heard.rank, &status->tip.rank) <= 0)
        ph_conditions_clear(machine->config.conditions, "behind");
    if (!view->has_open_fork)
        ph_conditions_clear(machine->config.conditions, "folder_undecided");
}

static void settle_who_hosts(ph_machine *machine, const ph_machine_view *view, uint64_t now_ms) {
    ph_status *status = &machine->status;
    ph_takeover_verdict verdict = ph_takeover_update(&machine->takeover, &view->room, status, now_ms);
    if (verdict == PH_TAKEOVER_ELECTED)
        take_over(machine);
    else if (verdict == PH_TAKEOVER_OUTRANKED)
        step_down(machine, "Somebody else is hosting this world");
    else if (!view->may_host)
        step_down(machine, "The world's owner no longer lets you host");
    else if (view->offer == PH_OFFER_NONE && status->claim != PH_CLAIM_NONE && !status->ending)
        ph_machine_wind_down(machine, PH_ENDING_HAND_OVER, "we no longer offer to host");
    status->hearing = status->claim == PH_CLAIM_NONE ? machine->takeover.hearing : PH_HEARING_LOST;
    if (status->claim == PH_CLAIM_NONE)
        status->term = machine->takeover.highest_term;
    const ph_member_view *host = ph_takeover_host(&machine->takeover, &view->room);
    if (host && status->claim == PH_CLAIM_NONE)
        hear_host(machine, host);
    else
        ph_conditions_clear(machine->config.conditions, "restarting");
    if (host && status->phase == PH_PHASE_GUEST && !machine->stop)
        follow(machine, host);
}

/* The status is sent to the others and compared with theirs, so it carries what they need of the play clock. */
static void show_play(ph_machine *machine) {
    machine->status.has_players = machine->clock.has_players && !machine->status.ending;
    machine->status.unsaved_s = ph_play_clock_unsaved_s(&machine->clock);
}

static void update_with_world(ph_machine *machine, const ph_machine_view *view, uint64_t now_ms) {
    ph_status *status = &machine->status;
    take_in(machine, view, now_ms);
    settle_who_hosts(machine, view, now_ms);
    if (!machine->phase_since_ms)
        machine->phase_since_ms = now_ms;
    if (status->phase == PH_PHASE_GUEST && machine->stop && !status->wish)
        ph_machine_wish_version(machine, view, now_ms);
    if (view->world == PH_WORLD_READY || machine->stop == PH_STOP_NOW)
        ph_machine_pursue_wish(machine, view, now_ms);
    if (status->phase == PH_PHASE_GUEST && machine->stop && status->wish != PH_WISH_VERSION)
        end(machine, "the user is leaving");
    else if (status->phase == PH_PHASE_HANDING_OVER)
        hand_over(machine, view, now_ms);
    else if (status->phase == PH_PHASE_CATCHING_UP && view->world == PH_WORLD_READY)
        catch_up(machine, view, now_ms);
    else if (status->phase == PH_PHASE_SERVING && view->world == PH_WORLD_READY)
        ph_machine_serve(machine, view, now_ms);
}

uint64_t ph_machine_update(ph_machine *machine, const ph_machine_view *view, uint64_t now_ms) {
    ph_status *status = &machine->status;
    if (status->phase == PH_PHASE_DONE || machine->folder == PH_FOLDER_BEING_STORED)
        return CALM_TICK_MS;
    if (machine->folder == PH_FOLDER_SEEN) {
        status->knows_play |= view->world == PH_WORLD_READY;
        show_play(machine);
        if (status->knows_play)
            update_with_world(machine, view, now_ms);
        else if (machine->stop)
            end(machine, "the user is leaving");
        show_play(machine);
    } else if (status->phase != PH_PHASE_GUEST) {
        return CALM_TICK_MS;
    } else if (machine->stop) {
        end(machine, "the user is leaving");
    } else if (view->world != PH_WORLD_NONE) {
        /* Play that was never stored gets its place in history before anybody is told what we hold. */
        machine->folder = PH_FOLDER_BEING_STORED;
        status->ending = PH_ENDING_NOT_HOST;
        enter(machine, PH_PHASE_SAVING, "the folder may hold play that no version has");
        ph_machine_save(machine, (ph_save_order){.when = PH_SAVE_FIRST});
    } else if (machine->config.came_to_host) {
        start_game(machine, "a room with no world has no election");
    }
    bool is_waiting = status->phase == PH_PHASE_HANDING_OVER || status->wish ||
                      (status->phase == PH_PHASE_GUEST && machine->takeover.hearing != PH_HEARING_WELL &&
                       (status->offer || machine->takeover.host_state == PH_HOST_KNOWN));
    return is_waiting ? BUSY_TICK_MS : CALM_TICK_MS;
}

void ph_machine_init(ph_machine *machine, const ph_machine_config *config) {
    *machine = (ph_machine){.config = *config, .takeover.id = config->id};
}

void ph_machine_goodbye(ph_machine *machine, const ph_node_id *id) {
    ph_takeover_goodbye(&machine->takeover, id);
}

bool ph_machine_line_is_known(const ph_machine *machine, const ph_room_view *room, const ph_head *newest) {
    const ph_member_view *other = ph_takeover_host(&machine->takeover, room);
    const ph_status *host = other ? &other->status : &machine->status;
    ph_tip tip = ph_tip_of(newest);
    if (!host->sitting || !host->knows_play) /* no game runs, so the newest of all goes on */
        return machine->status.knows_play && ph_tip_compare(&machine->takeover.newest, &tip) <= 0;
    return ph_tip_equal(&host->line, &tip) || newest->play.sitting.began_ms == host->sitting;
}
