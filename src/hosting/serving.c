/* The hosting machine while its game runs: when to take a snapshot, and what to do about a line that turns up. */
#include "hosting/internal.h"

#include "base/log.h"
#include "base/text.h"

enum {
    MIN_GAP_MS = 1000, /* however many members ask for a snapshot */
    /* With a cheap snapshot's own time and a copy's, this puts play on a friend's disk within 10 s. */
    HASTENED_GAP_MS = 7000,
    COST_FACTOR = 120,             /* so that hastened snapshots take under 1 % of a core */
    BYTES_PER_MS = 110,            /* of new pieces, whose patches then take about a quarter of a 1 Mbit/s uplink */
    HASTEN_AFTER_PLAY_MS = 120000, /* games write play down a while after the players have left */
};

void ph_machine_note_sitting(ph_machine *machine) {
    ph_open_sitting sitting = {.base = ph_tip_id(&machine->status.line),
                               .entered = machine->clock.origin > PH_ORIGIN_IDLE,
                               .unsaved_s = ph_play_clock_unsaved_s(&machine->clock)};
    if (machine->folder == PH_FOLDER_SEEN)
        ph_machine_do(machine, (ph_machine_action){PH_DO_NOTE_SITTING, .sitting = &sitting});
}

void ph_machine_players(ph_machine *machine, const ph_play_sample *sample, uint64_t now_ms) {
    ph_status *status = &machine->status;
    ph_origin before = machine->clock.origin;
    if (!status->sitting || status->phase > PH_PHASE_STOPPING_GAME)
        return;
    ph_play_clock_look(&machine->clock, sample, machine->config.name, now_ms);
    if (machine->idleness == PH_IDLE_IN_DOUBT && machine->clock.origin != PH_ORIGIN_IDLE)
        machine->idleness = PH_IDLE_REFUTED;
    else if (machine->idleness == PH_IDLE_IN_DOUBT && !ph_status_is_saving(status))
        machine->idleness = PH_IDLE_CONFIRMED;
    if (machine->clock.origin == before)
        return;
    ph_log("hosting: what the game writes counts from now on, since %s",
           machine->clock.has_players ? "somebody has entered it" : "play cannot be ruled out");
    ph_machine_note_sitting(machine);
}

void ph_machine_save(ph_machine *machine, ph_save_order order) {
    const ph_play_clock *clock = &machine->clock;
    machine->saving_s = ph_play_clock_unsaved_s(clock);
    order.play = (ph_play){.origin = clock->origin,
                           .lack = machine->status.lack,
                           .played_s = machine->saving_s,
                           .sitting = clock->sitting};
    ph_text_clean(order.play.author, sizeof order.play.author, ph_text_bytes(machine->config.name));
    order.even_if_unchanged |= machine->idleness == PH_IDLE_REFUTED;
    if (clock->origin == PH_ORIGIN_IDLE)
        machine->idleness = PH_IDLE_IN_DOUBT;
    machine->saving = order.when;
    machine->status.saves_begun++;
    ph_machine_do(machine, (ph_machine_action){PH_DO_SAVE, .save = &order});
}

void ph_machine_record_save(ph_machine *machine, const ph_save_result *result, uint64_t now_ms) {
    ph_status *status = &machine->status;
    status->saves_done++;
    machine->saved_ms = now_ms;
    machine->save_gap_ms =
        PH_MAX(HASTENED_GAP_MS, PH_MAX(result->cost_ms * COST_FACTOR, result->new_bytes / BYTES_PER_MS));
    if (result->base && result->base->number == 1) /* storing a whole world says nothing of its changes */
        machine->save_gap_ms = HASTENED_GAP_MS;
    if (result->paused_game)
        machine->save_gap_ms = machine->config.every_ms;
    if (result->error && result->error->code != PH_ERR_CANCELLED)
        ph_conditions_raise_because(machine->config.conditions, "snapshot_failed", result->error->cause,
                                    "The world was not saved. %s", result->error->message);
    if (!result->base)
        return;
    ph_conditions_clear(machine->config.conditions, "snapshot_failed");
    status->line = ph_tip_of(result->base);
    /* The snapshot under way was the one in doubt, or else the one that was owed. */
    if (!result->created || result->base->play.origin != PH_ORIGIN_IDLE)
        machine->idleness = PH_IDLE_CONFIRMED;
    if (!result->created)
        return;
    machine->made = status->line;
    machine->clock.saved_s += machine->saving_s;
}

static bool is_due(const ph_machine *machine, const ph_room_view *room, uint64_t now_ms) {
    const ph_play_clock *clock = &machine->clock;
    bool is_lively = clock->sitting.played_s && now_ms - clock->last_played_ms < HASTEN_AFTER_PLAY_MS;
    uint64_t since_ms = now_ms - machine->saved_ms;
    if (!machine->saved_ms || since_ms >= machine->config.every_ms ||
        (machine->config.may_hasten && is_lively && since_ms >= machine->save_gap_ms))
        return true;
    PH_EACH_MEMBER (member, room)
        if (member->status.wish == PH_WISH_VERSION && member->status.wish_after == machine->status.saves_begun)
            return true;
    return false;
}

/* The best line that is not ours: one that is held here, or one that a member who may host says it holds. Our own
 * user's other processes share this store. */
static ph_tip rival_line(const ph_machine *machine, const ph_machine_view *view) {
    ph_tip rival = view->tip;
    PH_EACH_MEMBER (member, &view->room) {
        const ph_tip *theirs = &member->status.tip;
        if (member->may_host && ph_member_is_heard(member) && !ph_same_user(&member->id, &machine->config.id) &&
            ph_tip_compare(theirs, &rival) > 0 && ph_tip_compare(theirs, &machine->given_up) > 0)
            rival = *theirs;
    }
    return rival;
}

/* Nothing is stored as idle, or stopped as empty, on the word of an old look. */
static bool has_just_looked(ph_machine *machine, uint64_t now_ms) {
    if (machine->clock.looked_ms != now_ms)
        ph_machine_do(machine, (ph_machine_action){.verb = PH_DO_LOOK});
    return machine->clock.looked_ms == now_ms;
}

static void give_way(ph_machine *machine) {
    ph_emit_notice(ph_machine_events(machine), "giving_way",
                   "A friend has brought a version with more play than this one. Nobody can be seen in the game, so it "
                   "is stopped, and the world goes on from that version.");
    ph_machine_wind_down(machine, PH_ENDING_GIVE_WAY, "a line with more play has turned up, and nobody is in the game");
}

void ph_machine_serve(ph_machine *machine, const ph_machine_view *view, uint64_t now_ms) {
    ph_status *status = &machine->status;
    const char *chooser = ph_machine_wished_by(machine, &view->room, PH_WISH_SWITCH);
    if (chooser) {
        ph_emit_notice(ph_machine_events(machine), "switching",
                       "%s is switching the world to another version, so the game is saved and started again.",
                       chooser);
        ph_machine_wind_down(machine, PH_ENDING_SWITCH, "another version is being chosen");
        return;
    }
    /* A snapshot that is under way may be in the store already, and look like somebody else's. */
    if (ph_status_is_saving(status))
        return;
    ph_save_order order = {.when = PH_SAVE_RUNNING};
    order.settles = order.even_if_unchanged =
        view->has_open_fork && ph_machine_wished_by(machine, &view->room, PH_WISH_KEEP);
    ph_tip rival = rival_line(machine, view);
    bool is_held = ph_tip_equal(&rival, &view->tip), needs_check = false;
    if (ph_tip_compare(&rival, &status->line) > 0) {
        ph_rank ours = ph_status_rank(status);
        if (status->has_players || ph_rank_compare(&ours, &rival.rank) >= 0) {
            /* Only a line that is held here can be put second, since everyone must then be told of it. */
            order.above = rival.rank;
            order.goes_above = is_held;
            order.even_if_unchanged |= is_held;
        } else if (is_held && !ph_tip_equal(&machine->checked, &rival)) {
            needs_check = true; /* another process may have stored it from this very folder */
        } else {
            if (has_just_looked(machine, now_ms))
                give_way(machine);
            return;
        }
    }
    if (machine->saved_ms && now_ms - machine->saved_ms < MIN_GAP_MS)
        return;
    bool is_wanted = order.even_if_unchanged || needs_check || is_due(machine, &view->room, now_ms);
    if (!is_wanted || !has_just_looked(machine, now_ms))
        return;
    if (order.goes_above)
        ph_log("hosting: putting the running line before version %llu of another, since %s",
               (unsigned long long)rival.number, status->has_players ? "people are playing it" : "it has no less play");
    if (needs_check)
        machine->checked = rival;
    ph_machine_save(machine, order);
}
