#include "session/hosting.h"

#include "base/text.h"
#include "hosting/member_status.h"
#include "io/timer.h"
#include "session/fork_watch.h"
#include "session/grant_sync.h"
#include "session/lan_save.h"
#include "session/stale_warning.h"
#include "session/world_state.h"
#include "world/report.h"
#include "world/world_use.h"

/* Play is counted in whole seconds. */
#define LOOK_AT_GAME_MS 1000
/* Looking for players on this machine has the kernel go through all its sockets, which is most of an idle host's work.
 * Where the answer only adds a name to a list, it may be this old. */
#define NAME_LOCAL_PLAYER_MS 5000

struct ph_hosting {
    uv_loop_t *loop;
    ph_hosting_config config;
    ph_machine machine;
    ph_host_run *run;
    ph_user_request *request;
    const ph_events *events; /* the session's, while the request's stand in for them */
    ph_timer *timer;
    ph_shares shares; /* what we share when we host */
    enum { PORTS_LEAD_OUT, PORTS_LEFT_TO_GAME } ports;
    uint64_t looked_ms, looked_locally_ms;
    ph_local_players local;
    ph_error error;

    /* With a world. */
    ph_world_binding binding;
    ph_world_use *world_use;
    ph_sync *sync;
    ph_grant_sync *grant_sync;
    ph_member_status *statuses;
    ph_fork_watch *forks;
    ph_stale_warning *stale_warning;
    ph_head stored; /* by us, last */
    ph_lan_save *lan_save;
    bool has_told_invite;
};

void ph_hosting_stir(ph_hosting *hosting) {
    ph_timer_after(hosting->timer, 0);
}

static void stir(void *context) {
    ph_hosting_stir(context);
}

/* What the machine is shown. */

static bool may_host(void *context, const uint8_t key[PH_KEY_BYTES]) {
    return ph_grant_sync_role(((ph_hosting *)context)->grant_sync, key) >= PH_GRANT_OPERATOR;
}

static ph_offer own_offer(const ph_hosting *hosting) {
    if (hosting->lan_save)
        return ph_lan_save_port(hosting->lan_save) ? PH_OFFER_EAGER : PH_OFFER_NONE;
    return hosting->config.shares ? PH_OFFER_EAGER : hosting->config.options->start ? PH_OFFER_STANDBY : PH_OFFER_NONE;
}

static ph_machine_view view_of(const ph_hosting *hosting) {
    static const ph_member_view nobody;
    if (!hosting->sync)
        return (ph_machine_view){.world = PH_WORLD_NONE, .room.members = &nobody, .offer = own_offer(hosting)};
    ph_sync_state copy = ph_sync_describe(hosting->sync);
    ph_download_progress progress = copy.download ? ph_download_describe(copy.download) : (ph_download_progress){0};
    return (ph_machine_view){.world = copy.reviewed ? PH_WORLD_READY : PH_WORLD_READING,
                             .room = ph_member_status_view(hosting->statuses),
                             .offer = own_offer(hosting),
                             .may_host = may_host((void *)hosting, hosting->config.self->keypair.public_key),
                             .tip = ph_tip_of(copy.newest),
                             .copies = copy.copies,
                             .fetched_bytes = progress.held_bytes,
                             .fetching_bytes = progress.bytes,
                             .has_open_fork = ph_fork_watch_has_open(hosting->forks)};
}

static void add_player(void *context, const char *name) {
    ph_players_add(context, name);
}

static void look_at_game(void *context) {
    ph_hosting *hosting = context;
    if (!hosting->machine.status.sitting)
        return;
    ph_play_sample sample = {0};
    ph_forwarding_players(hosting->config.forwarding, add_player, &sample.guests);
    hosting->looked_ms = uv_now(hosting->loop);
    bool decides_play = hosting->sync && !sample.guests.count;
    if (decides_play || hosting->looked_ms - hosting->looked_locally_ms >= NAME_LOCAL_PLAYER_MS) {
        hosting->local = ph_host_run_local_players(hosting->run);
        hosting->looked_locally_ms = hosting->looked_ms;
    }
    sample.local = hosting->local;
    ph_machine_players(&hosting->machine, &sample, hosting->looked_ms);
}

/* What it asks. */

static void leave_ports_to_game(ph_hosting *hosting) {
    if (hosting->ports == PORTS_LEFT_TO_GAME)
        return;
    hosting->ports = PORTS_LEFT_TO_GAME;
    ph_forwarding_vacate(hosting->config.forwarding, &hosting->shares);
    if (hosting->config.shares || !hosting->shares.count)
        hosting->shares = hosting->config.shares ? *hosting->config.shares : hosting->binding.ports;
}

static void aim_at_lan_world(ph_hosting *hosting) {
    ph_share *first = hosting->shares.items;
    if (hosting->lan_save && ph_lan_save_port(hosting->lan_save))
        *first = ph_share_local(false, first->port, ph_lan_save_port(hosting->lan_save));
}

/* Somebody who came to host gets local ports only once there is a host to lead them to. */
static void open_local_ports(ph_hosting *hosting) {
    ph_error error;
    if (!hosting->config.shares && ph_forwarding_listen(hosting->config.forwarding, &hosting->binding.ports, &error)) {
        hosting->error = error;
        ph_hosting_stir(hosting);
    }
}

static void follow(ph_hosting *hosting, const ph_node_id *host) {
    bool had_left = hosting->ports == PORTS_LEFT_TO_GAME;
    hosting->ports = PORTS_LEAD_OUT;
    if (host || had_left)
        ph_forwarding_trust(hosting->config.forwarding, host);
    if (had_left)
        open_local_ports(hosting);
}

static void reply(ph_hosting *hosting, const ph_error *error) {
    const ph_head *newest = ph_sync_describe(hosting->sync).newest;
    ph_user_request_reply(hosting->request,
                          newest && ph_head_compare(newest, &hosting->stored) > 0 ? newest : &hosting->stored, error);
}

static void tell_of_heirs(const ph_hosting *hosting) {
    if (hosting->config.shares && hosting->sync)
        ph_emit_notice(hosting->events, "friends_can_host", "Friends who have the game can carry on when you leave.");
}

static void act(void *context, const ph_machine_action *action) {
    ph_hosting *hosting = context;
    const ph_hosting_config *config = &hosting->config;
    switch (action->verb) {
    case PH_DO_FOLLOW:
        follow(hosting, action->host);
        break;
    case PH_DO_PREPARE:
        if (config->shares)
            leave_ports_to_game(hosting);
        aim_at_lan_world(hosting);
        break;
    case PH_DO_START_GAME:
        leave_ports_to_game(hosting);
        aim_at_lan_world(hosting);
        break;
    case PH_DO_OPEN:
        hosting->looked_ms = uv_now(hosting->loop);
        hosting->looked_locally_ms = 0;
        ph_forwarding_host(config->forwarding, &hosting->shares, hosting->sync ? hosting->binding.seed : config->seed);
        ph_room_set_hosting(config->room, true);
        if (config->options->start == PH_START_RECIPE)
            tell_of_heirs(hosting);
        break;
    case PH_DO_SHUT:
        ph_forwarding_stop_hosting(config->forwarding);
        ph_room_set_hosting(config->room, false);
        break;
    case PH_DO_LOOK:
        hosting->looked_ms = 0;
        ph_hosting_stir(hosting);
        break;
    case PH_DO_REPLY:
        reply(hosting, action->error);
        break;
    case PH_DO_END:
        if (action->error && !hosting->error.code)
            hosting->error = *action->error;
        break;
    default:
        break;
    }
    ph_host_run_act(hosting->run, action);
}

/* What follows from each update. */

/* The clock keeps its last look while the game stops and its save is stored. */
static const ph_players *own_players(const ph_machine *machine) {
    static const ph_players nobody;
    return machine->status.has_players ? &machine->clock.present : &nobody;
}

static void note_newest(const ph_hosting *hosting, const ph_head *newest) {
    ph_version_note note = {.number = newest->number, .rank = newest->rank.played_s, .unix_ms = newest->created_ms};
    memcpy(note.id, &newest->id, sizeof note.id);
    ph_text_clean(note.author, sizeof note.author, ph_text_bytes(newest->play.author));
    ph_room_set_note(hosting->config.room, &note);
}

static void tell(ph_hosting *hosting, const ph_machine_view *view) {
    const ph_machine *machine = &hosting->machine;
    const ph_head *newest = ph_sync_describe(hosting->sync).newest, *judged = ph_fork_watch_newest(hosting->forks);
    ph_member_status_declare(hosting->statuses, &machine->status, own_players(machine));
    if (newest)
        note_newest(hosting, newest);
    if (newest && judged && view->world == PH_WORLD_READY && ph_hash_equal(&judged->id, &newest->id) &&
        ph_machine_line_is_known(machine, &view->room, newest))
        ph_fork_watch_tell(hosting->forks);
    ph_stale_warning_update(hosting->stale_warning, machine, &view->room, newest,
                            ph_room_newest_note(hosting->config.room));
}

/* Friends can come, and take a copy, before the save is open to LAN. */
static void tell_invite_early(ph_hosting *hosting) {
    char invite[PH_INVITE_TEXT_BYTES], code[PH_INVITE_TEXT_BYTES];
    const ph_invite *ours = ph_room_invite(hosting->config.room);
    ph_emit(hosting->events, "hosting",
            json_pack("{ss ss sb}", "invite", ph_invite_text(invite, ours), "code", ph_code_text(code, &ours->code),
                      "awaiting_game", true),
            "The room is open.");
    tell_of_heirs(hosting);
}

static void tend_lan_save(ph_hosting *hosting, const ph_machine_view *view) {
    const ph_machine *machine = &hosting->machine;
    const ph_member_view *host = ph_takeover_host(&machine->takeover, &view->room);
    if (!hosting->has_told_invite && hosting->config.shares && !host && !view->offer && !machine->stop)
        tell_invite_early(hosting);
    hosting->has_told_invite = true;
    ph_lan_save_update(hosting->lan_save, machine, host ? host->name : NULL);
}

static void update(void *context) {
    ph_hosting *hosting = context;
    ph_machine *machine = &hosting->machine;
    uint64_t now_ms = uv_now(hosting->loop);
    if (hosting->error.code)
        ph_machine_stop(machine, PH_STOP_GENTLY);
    if (now_ms - hosting->looked_ms >= LOOK_AT_GAME_MS)
        look_at_game(hosting);
    ph_machine_view view = view_of(hosting);
    uint64_t wait_ms = ph_machine_update(machine, &view, now_ms);
    if (machine->status.knows_play)
        tell(hosting, &view);
    if (hosting->lan_save && machine->status.knows_play && view.world == PH_WORLD_READY)
        tend_lan_save(hosting, &view);
    ph_user_request_update(hosting->request, hosting->error.code ? &hosting->error : NULL);
    if (machine->status.phase == PH_PHASE_DONE)
        hosting->config.ended(hosting->config.context, hosting->error.code ? &hosting->error : NULL);
    else if (!ph_timer_is_set(hosting->timer))
        ph_timer_after(hosting->timer, machine->status.sitting
                                           ? PH_MIN(wait_ms, hosting->looked_ms + LOOK_AT_GAME_MS - now_ms)
                                           : wait_ms);
}

/* What the parts report. */

static uint32_t count_users(void *context) {
    const ph_hosting *hosting = context;
    ph_room_view room = ph_member_status_view(hosting->statuses);
    uint32_t users = 1;
    PH_EACH_MEMBER (member, &room) {
        bool is_new = !ph_same_user(&member->id, &hosting->config.self->id);
        for (const ph_member_view *other = room.members; other < member; other++)
            is_new &= !ph_same_user(&other->id, &member->id);
        users += is_new;
    }
    return users;
}

static void on_stored(void *context, const ph_head *head) {
    ph_hosting *hosting = context;
    hosting->stored = *head;
    ph_sync_publish(hosting->sync);
}

static bool is_host(void *context, const ph_node_id *id) {
    const ph_takeover *takeover = &((ph_hosting *)context)->machine.takeover;
    return takeover->host_state == PH_HOST_KNOWN && ph_node_id_equal(id, &takeover->host);
}

static void on_copy_changed(void *context) {
    ph_hosting *hosting = context;
    ph_fork_watch_refresh(hosting->forks);
    ph_hosting_stir(hosting);
}

bool ph_hosting_admits(const ph_hosting *hosting, const uint8_t key[PH_KEY_BYTES]) {
    return ph_grant_sync_role(hosting->grant_sync, key) != PH_GRANT_BANNED;
}

static void on_grants_changed(void *context) {
    ph_hosting *hosting = context;
    for (ph_member *member = NULL; (member = ph_room_next(hosting->config.room, member));)
        if (!ph_hosting_admits(hosting, ph_member_describe(member).key))
            ph_room_expel(member);
    ph_sync_refresh(hosting->sync);
}

static void on_met(void *context, ph_peer *peer) {
    const ph_hosting *hosting = context;
    ph_grant_sync_show(hosting->grant_sync, peer);
    const ph_member *member = ph_room_find(hosting->config.room, ph_peer_id(peer));
    if (member)
        ph_grant_sync_note_person(hosting->grant_sync, ph_peer_key(peer), ph_member_describe(member).name);
}

void ph_hosting_on_goodbye(ph_hosting *hosting, const ph_node_id *id) {
    ph_machine_goodbye(&hosting->machine, id);
    if (hosting->stale_warning)
        ph_stale_warning_goodbye(hosting->stale_warning, id);
}

/* What the user asks. Each first takes in the play since the last look, which would otherwise go uncounted. */

void ph_hosting_stop(ph_hosting *hosting, ph_stop_level level) {
    look_at_game(hosting);
    ph_machine_stop(&hosting->machine, level);
    ph_hosting_stir(hosting);
}

static ph_machine_view catch_up(void *context) {
    look_at_game(context);
    ph_hosting_stir(context);
    return view_of(context);
}

ph_user_request *ph_hosting_request(const ph_hosting *hosting) {
    return hosting->request;
}

bool ph_hosting_type(ph_hosting *hosting, const char *line) {
    return ph_host_run_type(hosting->run, line);
}

void ph_hosting_set_copy_limit(ph_hosting *hosting, bool copies, uint64_t max_bytes) {
    hosting->config.copy.copies = copies;
    hosting->config.copy.max_bytes = max_bytes;
    if (hosting->sync)
        ph_sync_set_limit(hosting->sync, copies, max_bytes);
}

/* Its life. */

ph_hosting *ph_hosting_new(uv_loop_t *loop, const ph_hosting_config *config) {
    const ph_hosting_options *options = config->options;
    ph_hosting *hosting = ph_alloc(sizeof *hosting);
    hosting->loop = loop;
    hosting->config = *config;
    hosting->events = config->conditions->events;
    hosting->request =
        ph_user_request_new(loop, &(ph_user_request_config){&hosting->machine, hosting->events, catch_up, hosting});
    config->conditions->events = ph_user_request_events(hosting->request);
    hosting->timer = ph_timer_new(loop, update, hosting);
    ph_machine_init(&hosting->machine, &(ph_machine_config){.id = config->self->id,
                                                            .name = config->self->name,
                                                            .came_to_host = config->shares != NULL,
                                                            .takes_along = !config->only_keeps,
                                                            .every_ms = options->every_ms,
                                                            .conditions = config->conditions,
                                                            .act = act,
                                                            .context = hosting});
    hosting->run = ph_host_run_new(loop, &(ph_host_config){.machine = &hosting->machine,
                                                           .options = options,
                                                           .keypair = &config->self->keypair,
                                                           .events = config->conditions->events,
                                                           .shares = &hosting->shares,
                                                           .count_users = count_users,
                                                           .look = look_at_game,
                                                           .stored = on_stored,
                                                           .answered = stir,
                                                           .context = hosting});
    ph_hosting_stir(hosting);
    return hosting;
}

void ph_hosting_keep_world(ph_hosting *hosting, ph_room_record *record) {
    static const ph_member_status_callbacks callbacks = {on_met, stir, may_host};
    const ph_hosting_config *config = &hosting->config;
    uv_loop_t *loop = hosting->loop;
    hosting->binding = record->binding;
    hosting->shares = hosting->shares.count ? hosting->shares : record->binding.ports;
    const ph_world *world = &hosting->binding.world;
    /* Forgetting a world is how the daemon is told to stop keeping it. */
    hosting->world_use = config->only_keeps ? NULL : ph_world_use_begin(&world->id);
    hosting->grant_sync = ph_grant_sync_new(loop, config->mesh, &record->grants, on_grants_changed, hosting);
    hosting->statuses = ph_member_status_new(config->room, config->mesh, &callbacks, hosting);
    hosting->forks = ph_fork_watch_new(
        loop, &(ph_fork_watch_config){world->id, config->self->keypair.public_key, hosting->events, stir, hosting});
    hosting->stale_warning = ph_stale_warning_new(loop, &world->id, config->conditions);
    hosting->sync = ph_sync_new(loop, config->mesh,
                                &(ph_sync_config){.world = *world,
                                                  .keypair = &config->self->keypair,
                                                  .events = hosting->events,
                                                  .budget = config->copy.budget,
                                                  .copies = config->copy.copies,
                                                  .max_bytes = config->copy.max_bytes,
                                                  .history_bytes = config->copy.history_bytes,
                                                  .may_host = may_host,
                                                  .is_host = is_host,
                                                  .changed = on_copy_changed,
                                                  .context = hosting});
    ph_host_run_set_world(hosting->run, world);
    const ph_hosting_options *options = config->options;
    /* Commands around a snapshot make the game flush or hold its saving, which is not cheap, however quick. */
    hosting->machine.config.may_hasten = options->every_is_default && !options->before_snapshot &&
                                         !options->after_snapshot && !(options->recipe && options->recipe->flush.count);
    if (options->start == PH_START_BY_PLAYER)
        hosting->lan_save = ph_lan_save_new(loop, &(ph_lan_save_config){options, world, &config->self->keypair,
                                                                        config->conditions, on_stored, stir, hosting});
    open_local_ports(hosting);
    ph_hosting_stir(hosting);
}

void ph_hosting_close(ph_hosting *hosting) {
    if (!hosting)
        return;
    hosting->config.conditions->events = hosting->events;
    ph_host_run_close(hosting->run);
    ph_lan_save_close(hosting->lan_save);
    ph_sync_close(hosting->sync);
    ph_stale_warning_close(hosting->stale_warning);
    ph_fork_watch_close(hosting->forks);
    ph_member_status_close(hosting->statuses);
    ph_grant_sync_close(hosting->grant_sync);
    ph_user_request_close(hosting->request);
    ph_world_use_end(hosting->world_use);
    ph_timer_close(hosting->timer);
    free(hosting);
}

const ph_world *ph_hosting_world(const ph_hosting *hosting) {
    return hosting->sync ? &hosting->binding.world : NULL;
}

static const ph_players *players_now(const ph_hosting *hosting, const ph_room_view *room) {
    const ph_member_view *host = ph_takeover_host(&hosting->machine.takeover, room);
    const ph_players *told =
        host && ph_member_is_heard(host) ? ph_member_status_players(hosting->statuses, &host->id) : NULL;
    return told && !hosting->machine.status.sitting ? told : own_players(&hosting->machine);
}

void ph_hosting_describe(const ph_hosting *hosting, json_t *room) {
    const ph_machine *machine = &hosting->machine;
    ph_machine_view view = view_of(hosting);
    json_object_update_new(room, json_pack("{ss sb so so}", "phase", ph_phase_name(machine->status.phase), "can_host",
                                           machine->status.offer || hosting->lan_save, "players",
                                           ph_players_json(players_now(hosting, &view.room)), "console",
                                           ph_host_run_output(hosting->run)));
    if (!hosting->sync)
        return;
    ph_sync_state copy = ph_sync_describe(hosting->sync);
    json_t *conditions = json_object_get(room, "conditions");
    ph_fork_watch_describe(hosting->forks, conditions);
    if (copy.trouble) {
        json_t *condition = ph_json_reason("copy_failed", copy.trouble->cause);
        json_object_set_new(condition, "message", ph_json_text(copy.trouble->message));
        json_array_append_new(conditions, condition);
    }
    const char *folder = view.offer || hosting->lan_save ? ph_host_run_folder(hosting->run) : NULL;
    json_object_set_new(room, "world",
                        ph_world_state_json(&hosting->binding.world, folder, &copy, machine, &view.room));
}
