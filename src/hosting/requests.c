/* What the user asks of the hosting machine besides stopping, and the wishes that a guest makes of its host for that.
 */
#include "hosting/internal.h"

#include "base/log.h"

#include <strings.h>

enum {
    TELL_TAKING_MS = 1000,
    TAKE_ALONG_MS = 5000,      /* with nothing coming: a snapshot and its first piece take far less */
    MAX_TAKE_ALONG_MS = 30000, /* however well it goes: somebody wants to turn the computer off */
    KEEP_MS = 60000,           /* for one snapshot, with its commands, and its copy */
    SWITCH_MS = 300000,        /* past the four minutes that a game may take to stop */
};

static int require_serving(const ph_machine *machine, const ph_machine_view *view, ph_error *error) {
    const ph_member_view *host = ph_takeover_host(&machine->takeover, &view->room);
    if (view->world == PH_WORLD_NONE)
        return ph_fail(error, PH_ERR_NO_SUCH_WORLD, "This room keeps no world.");
    if (host && machine->status.claim == PH_CLAIM_NONE)
        return ph_fail(error, PH_ERR_REFUSED, "%s is hosting, and only the host can do that.", host->name);
    if (machine->status.phase != PH_PHASE_SERVING)
        return ph_fail(error, PH_ERR_REFUSED, "You are not hosting just now.");
    return 0;
}

static int find_heir(const ph_machine *machine, const ph_room_view *room, const char *person,
                     const ph_member_view **heir, ph_error *error) {
    bool is_here = false;
    *heir = person ? NULL : ph_takeover_best_candidate(&machine->takeover, room);
    PH_EACH_MEMBER (member, room) {
        if (!person || strcasecmp(member->name, person) != 0)
            continue;
        is_here = true;
        if (!ph_takeover_is_candidate(&machine->takeover, member))
            continue;
        if (*heir && !ph_same_user(&(*heir)->id, &member->id))
            return ph_fail(error, PH_ERR_AMBIGUOUS, "More than one person here is called %s.", member->name);
        *heir = member;
    }
    if (*heir)
        return 0;
    if (person && !is_here)
        return ph_fail(error, PH_ERR_NOT_FOUND, "Nobody called %s is in the room, so you go on hosting.", person);
    return ph_fail_because(error, PH_ERR_REFUSED, "no_heir", "%s%s, so you go on hosting.",
                           person ? person : "Nobody here has offered to host",
                           person ? " has not offered to host, or may not" : "");
}

int ph_machine_hand_over(ph_machine *machine, const ph_machine_view *view, const char *person, ph_error *error) {
    const ph_member_view *heir;
    int status = require_serving(machine, view, error);
    if (status || (status = find_heir(machine, &view->room, person, &heir, error)))
        return status;
    ph_emit_notice(ph_machine_events(machine), "passing_on", "Passing hosting on to %s. You stay as a guest.",
                   heir->name);
    machine->status.heir = heir->id;
    ph_machine_wind_down(machine, PH_ENDING_HAND_OVER, "the user is passing hosting on");
    return 0;
}

int ph_machine_close_world(ph_machine *machine, const ph_machine_view *view, ph_error *error) {
    int status = require_serving(machine, view, error);
    if (status)
        return status;
    ph_emit_notice(ph_machine_events(machine), "closing",
                   "Ending the evening: the world is saved, and nobody takes over.");
    machine->stop = PH_STOP_GENTLY;
    ph_machine_wind_down(machine, PH_ENDING_CLOSE, "the user is ending the evening");
    return 0;
}

static void wish(ph_machine *machine, ph_wish what, uint64_t now_ms) {
    machine->status.wish = what;
    machine->wish_since_ms = now_ms;
    machine->wished_of = (ph_node_id){0};
}

int ph_machine_use(ph_machine *machine, const ph_machine_view *view, const ph_hash *version, uint64_t now_ms,
                   ph_error *error) {
    const ph_member_view *host = ph_takeover_host(&machine->takeover, &view->room);
    if (!view->may_host)
        return ph_fail(error, PH_ERR_REFUSED, "Only those whom the world's owner lets host can choose its version.");
    if (machine->status.wish || machine->stop)
        return ph_fail(error, PH_ERR_BUSY, "Porthole is busy with %s. Try again in a moment.",
                       machine->stop ? "leaving the room" : "an earlier choice");
    if (host && !host->status.knows_play)
        return ph_fail(error, PH_ERR_REFUSED,
                       "%s is hosting with an older Porthole, which cannot do that. Ask them to upgrade.", host->name);
    machine->wanted = version ? *version : (ph_hash){{0}};
    wish(machine, version ? PH_WISH_SWITCH : PH_WISH_KEEP, now_ms);
    return 0;
}

void ph_machine_wish_version(ph_machine *machine, const ph_machine_view *view, uint64_t now_ms) {
    const ph_member_view *host = ph_takeover_host(&machine->takeover, &view->room);
    if (machine->config.takes_along && machine->stop == PH_STOP_GENTLY && view->copies && view->tip.number && host &&
        host->status.knows_play && host->status.sitting && ph_member_is_heard(host))
        wish(machine, PH_WISH_VERSION, now_ms);
}

const char *ph_machine_wished_by(const ph_machine *machine, const ph_room_view *room, ph_wish what) {
    PH_EACH_MEMBER (member, room)
        if (member->status.wish == what && member->may_host && !ph_member_is_gone(member) &&
            member->silent_ms < PH_LOST_MS)
            return member->name;
    return machine->status.wish == what ? machine->config.name : NULL;
}

static bool holds(const ph_machine *machine, const ph_tip *version) {
    return ph_tip_compare(&machine->status.tip, version) >= 0;
}

static void take_along(ph_machine *machine, const ph_member_view *host, uint64_t now_ms) {
    ph_status *status = &machine->status;
    if (host && !ph_node_id_equal(&machine->wished_of, &host->id)) {
        machine->wished_of = host->id;
        status->wish_after = host->status.saves_begun;
    }
    uint64_t waited_ms = now_ms - machine->wish_since_ms;
    bool is_made = host && (host->status.phase == PH_PHASE_HANDING_OVER ||
                            (int32_t)(host->status.saves_done - status->wish_after) > 0);
    bool is_here = is_made && holds(machine, &host->status.line);
    if (!is_here && host && ph_member_is_heard(host) && machine->stop != PH_STOP_NOW && waited_ms < MAX_TAKE_ALONG_MS &&
        now_ms - PH_MAX(machine->moved_ms, machine->wish_since_ms) < TAKE_ALONG_MS) {
        if (waited_ms >= TELL_TAKING_MS)
            ph_conditions_raise(machine->config.conditions, "taking_along", NULL,
                                "Fetching the newest version, so that you take your play along.");
        return;
    }
    if (!is_here && host)
        ph_emit_notice(ph_machine_events(machine), "left_behind",
                       "You leave without the very newest play. %s has it, and you get it when you next meet.",
                       host->name);
    ph_log("hosting: leaving %s a fresh version", is_here ? "with" : "without");
    status->wish = PH_WISH_NONE;
}

static void reply(ph_machine *machine, const ph_error *error) {
    machine->status.wish = PH_WISH_NONE;
    ph_machine_do(machine, (ph_machine_action){PH_DO_REPLY, .error = error});
}

void ph_machine_pursue_wish(ph_machine *machine, const ph_machine_view *view, uint64_t now_ms) {
    const ph_status *own = &machine->status;
    const ph_member_view *other = ph_takeover_host(&machine->takeover, &view->room);
    const ph_status *host = own->claim != PH_CLAIM_NONE ? own : other ? &other->status : NULL;
    if (own->wish == PH_WISH_VERSION) {
        take_along(machine, other, now_ms);
        return;
    }
    if (!own->wish || machine->is_choosing)
        return;
    /* The choice goes on top of the last version of the game that was running, so that no play outranks it. */
    bool is_still = (!host || host->phase == PH_PHASE_CATCHING_UP) && own->phase <= PH_PHASE_CATCHING_UP;
    ph_error error;
    if (own->wish == PH_WISH_KEEP && !view->has_open_fork) {
        reply(machine, NULL);
    } else if (is_still && holds(machine, &machine->takeover.newest)) {
        ph_log("hosting: making the user's choice, since no game runs and we hold the newest version");
        machine->is_choosing = true;
        ph_machine_do(machine, (ph_machine_action){PH_DO_CHOOSE, .version = machine->wanted});
    } else if (now_ms - PH_MAX(machine->moved_ms, machine->wish_since_ms) >=
               (own->wish == PH_WISH_KEEP ? KEEP_MS : SWITCH_MS)) {
        ph_error_set(&error, PH_ERR_TIMED_OUT, "The host's newest version did not arrive, so nothing was changed.");
        reply(machine, &error);
    }
}

void ph_machine_chosen(ph_machine *machine, const ph_head *made, const ph_error *error) {
    machine->is_choosing = false;
    if (machine->status.phase == PH_PHASE_DONE)
        return;
    if (made)
        machine->made = ph_tip_of(made);
    reply(machine, error);
}
