#include "session/hosting.h"

#include "base/text.h"
#include "hosting/handover.h"
#include "hosting/snapshot_runner.h"
#include "io/timer.h"
#include "os/home.h"
#include "session/grant_sync.h"
#include "world/marker.h"
#include "world/report.h"
#include "world/worker.h"

#include <unistd.h>

enum {
    UNSETTLED_TICK_MS = 100,
    SETTLED_TICK_MS = 1000,
    CATCH_UP_MS = 35000, /* with no piece of the newest version coming */
};

struct ph_hosting {
    uv_loop_t *loop;
    ph_hosting_config config;
    ph_world_binding binding;
    ph_hosting_options hosting;
    char *own_folder;
    ph_sync *sync;
    ph_grant_sync *grant_sync;
    ph_member_status *statuses;
    ph_takeover takeover;
    ph_timer *timer;

    ph_snapshot_runner *first_runner; /* while it stores what the folder held at the start */
    ph_host_run *run;
    ph_shares shares;
    uint64_t epoch, waiting_since_ms;
    ph_tip made; /* our last version */
    ph_handover handover;
    bool serving, handing_over, deposed, withdrawn;

    bool follows;
    ph_node_id followed;

    ph_stop_level stops;
    bool over;
    ph_error error;
};

static ph_tip tip_of(const ph_head *head) {
    ph_tip tip = {.epoch = head ? head->hosting.epoch : 0, .number = head ? head->number : 0};
    if (head)
        memcpy(tip.id, &head->id, sizeof tip.id);
    return tip;
}

void ph_hosting_stir(ph_hosting *keeper) {
    if (!keeper->over)
        ph_timer_after(keeper->timer, 0);
}

static void stir(void *context) {
    ph_hosting_stir(context);
}

static bool may_host(void *context, const uint8_t key[PH_KEY_BYTES]) {
    return ph_grant_sync_role(((ph_hosting *)context)->grant_sync, key) >= PH_GRANT_OPERATOR;
}

static bool is_host(void *context, const ph_node_id *id) {
    const ph_takeover *takeover = &((ph_hosting *)context)->takeover;
    return takeover->has_host && ph_node_id_equal(id, &takeover->host);
}

static void on_serving(void *context) {
    ph_hosting *keeper = context;
    if (keeper->takeover.self.seat == PH_SEAT_GUEST)
        return;
    keeper->serving = true;
    ph_takeover_serving(&keeper->takeover);
    ph_forwarding_host(keeper->config.play, &keeper->shares, keeper->binding.seed);
    ph_room_set_hosting(keeper->config.room, true);
    ph_hosting_stir(keeper);
}

static uint32_t count_keys(const ph_hosting *keeper) {
    const ph_room *room = keeper->config.room;
    uint32_t keys = 1;
    for (const ph_member *member = NULL; (member = ph_room_next(room, member));) {
        ph_member_info info = ph_member_describe(member);
        bool is_new = memcmp(info.key, keeper->config.self->keypair.public_key, PH_KEY_BYTES) != 0;
        for (const ph_member *other = NULL; is_new && (other = ph_room_next(room, other)) != member;)
            is_new = memcmp(ph_member_describe(other).key, info.key, PH_KEY_BYTES) != 0;
        keys += is_new;
    }
    return keys;
}

static bool describe_hosting(void *context, const ph_head *base, ph_head_details *hosting) {
    ph_hosting *keeper = context;
    ph_tip from = tip_of(base);
    bool outgrown = !keeper->deposed && ph_takeover_outgrow(&keeper->takeover, &from);
    if (!keeper->deposed)
        keeper->epoch = keeper->takeover.self.epoch;
    hosting->epoch = keeper->epoch;
    hosting->present = count_keys(keeper);
    return outgrown;
}

static void on_saved(void *context, const ph_head *head) {
    ph_hosting *keeper = context;
    keeper->made = tip_of(head);
    ph_sync_publish(keeper->sync);
}

static void become_guest(ph_hosting *keeper) {
    ph_error error;
    keeper->follows = false;
    ph_forwarding_trust(keeper->config.play, NULL);
    if (!keeper->config.shares && ph_forwarding_listen(keeper->config.play, &keeper->binding.ports, &error)) {
        keeper->error = error;
        keeper->stops = PH_MAX(keeper->stops, PH_STOP_GENTLY);
    }
}

static void on_run_ended(void *context, const ph_error *error) {
    ph_hosting *keeper = context;
    keeper->run = NULL;
    keeper->handing_over = keeper->serving && !keeper->deposed;
    keeper->handover = (ph_handover){0};
    keeper->serving = false;
    ph_room_set_hosting(keeper->config.room, false);
    ph_forwarding_stop_hosting(keeper->config.play);
    if (error && keeper->config.shares)
        keeper->error = *error;
    else if (error)
        ph_emit(keeper->config.events, "notice",
                json_pack("{ss ss}", "reason", "cannot_host", "cause", ph_error_reason(error->code)),
                "You cannot host, so the next in line will. %s", error->message);
    keeper->withdrawn |= error || !keeper->deposed;
    if (keeper->config.shares && keeper->withdrawn && !keeper->stops)
        keeper->stops = PH_STOP_GENTLY;
    if (!keeper->handing_over && !keeper->deposed)
        ph_takeover_resign(&keeper->takeover);
    if (!keeper->stops && !keeper->handing_over)
        become_guest(keeper);
    ph_hosting_stir(keeper);
}

static void begin_run(ph_hosting *keeper) {
    const ph_hosting_config *config = &keeper->config;
    ph_forwarding_vacate(config->play, &keeper->shares);
    if (config->shares || !keeper->shares.count)
        keeper->shares = config->shares ? *config->shares : keeper->binding.ports;
    if (!config->shares)
        ph_emit_notice(config->events, "taking_over", "Nobody is hosting, so you are taking over.");
    keeper->deposed = keeper->follows = false;
    keeper->epoch = keeper->takeover.self.epoch;
    keeper->run = ph_host_run_start(
        keeper->loop,
        &(ph_host_run_config){.options = &keeper->hosting,
                              .keypair = &config->self->keypair,
                              .events = config->events,
                              .shares = keeper->shares,
                              .version = ph_hash_from((ph_bytes){keeper->takeover.self.tip.id, PH_HASH_BYTES}),
                              .serving = on_serving,
                              .describe = describe_hosting,
                              .saved = on_saved,
                              .ended = on_run_ended,
                              .context = keeper});
}

/* Elected: starts once the newest version is here. If that cannot be had, an older one forks the world, and none will
 * not do. */
static void take_seat(ph_hosting *keeper, const ph_sync_state *copy, uint64_t now_ms) {
    if (!keeper->waiting_since_ms || copy->download)
        keeper->waiting_since_ms = now_ms;
    bool is_behind = ph_tip_compare(&keeper->takeover.newest, &keeper->takeover.self.tip) > 0;
    if (is_behind && copy->copies && now_ms - keeper->waiting_since_ms < CATCH_UP_MS)
        return;
    keeper->waiting_since_ms = 0;
    if (keeper->config.shares || copy->newest) {
        begin_run(keeper);
        return;
    }
    ph_emit_notice(keeper->config.events, "cannot_host",
                   "You cannot host, since you could not get a copy of the world.");
    keeper->withdrawn = true;
    ph_takeover_resign(&keeper->takeover);
}

static void depose(ph_hosting *keeper, const char *why) {
    if (keeper->deposed)
        return;
    keeper->deposed = true;
    keeper->takeover.self.seat = PH_SEAT_GUEST;
    ph_emit_notice(keeper->config.events, "stepping_down", "%s, so you stop hosting. What was played here is kept.",
                   why);
    ph_room_set_hosting(keeper->config.room, false);
    ph_forwarding_stop_hosting(keeper->config.play);
    ph_host_run_stop(keeper->run, false);
}

static void follow_host(ph_hosting *keeper) {
    const ph_takeover *takeover = &keeper->takeover;
    if (!takeover->has_host || (keeper->follows && ph_node_id_equal(&keeper->followed, &takeover->host)))
        return;
    const ph_member *host = ph_room_find(keeper->config.room, &takeover->host);
    if (keeper->config.shares && host)
        ph_emit_notice(keeper->config.events, "joining", "%s is hosting this world, so you join as a guest.",
                       ph_member_describe(host).name);
    keeper->follows = true;
    keeper->followed = takeover->host;
    ph_forwarding_trust(keeper->config.play, &takeover->host);
}

static void declare(ph_hosting *keeper, const ph_sync_state *copy) {
    ph_download_progress progress = copy->download ? ph_download_describe(copy->download) : (ph_download_progress){0};
    ph_standing standing = {copy->copies, progress.held_bytes, progress.bytes,
                            ph_room_server_is_member(keeper->config.room)};
    ph_member_status_declare(keeper->statuses, &keeper->takeover.self, &standing);
}

static void hand_over(ph_hosting *keeper, uint64_t now_ms) {
    const ph_hosting_config *config = &keeper->config;
    const ph_tip *held = &keeper->takeover.self.tip,
                 *last = ph_tip_compare(held, &keeper->made) > 0 ? held : &keeper->made;
    if (last->number && !ph_handover_poll(&keeper->handover, config->room, keeper->statuses, config->self, last,
                                          keeper->stops == PH_STOP_NOW, config->events, now_ms))
        return;
    keeper->handing_over = false;
    ph_takeover_resign(&keeper->takeover);
    if (!keeper->stops)
        become_guest(keeper);
}

static void act(ph_hosting *keeper, const ph_sync_state *copy, uint64_t now_ms) {
    ph_takeover *takeover = &keeper->takeover;
    const ph_head *base = keeper->run ? ph_host_run_base(keeper->run) : NULL;
    ph_tip from = tip_of(base);
    if (keeper->handing_over)
        hand_over(keeper, now_ms);
    else if (keeper->run && takeover->self.seat == PH_SEAT_GUEST)
        depose(keeper, "Somebody else is hosting this world");
    else if (keeper->run && !may_host(keeper, keeper->config.self->keypair.public_key))
        depose(keeper, "The world's owner no longer lets you host");
    else if (base && ph_tip_compare(&takeover->newest, &from) > 0)
        ph_host_run_save_soon(keeper->run);
    else if (!keeper->run && !keeper->stops && takeover->self.seat == PH_SEAT_STARTING)
        take_seat(keeper, copy, now_ms);
    else if (!keeper->run && !keeper->stops)
        follow_host(keeper);
}

static ph_readiness readiness(ph_hosting *keeper) {
    if (keeper->withdrawn || keeper->stops || keeper->first_runner || (keeper->run && keeper->deposed) ||
        !may_host(keeper, keeper->config.self->keypair.public_key))
        return PH_OFFER_NONE;
    return keeper->config.shares ? PH_OFFER_EAGER : keeper->hosting.run ? PH_OFFER_STANDBY : PH_OFFER_NONE;
}

static void tend(void *context) {
    ph_hosting *keeper = context;
    ph_takeover *takeover = &keeper->takeover;
    uint64_t now_ms = uv_now(keeper->loop);
    ph_sync_state copy = ph_sync_describe(keeper->sync);
    if (copy.reviewed) {
        takeover->self.tip = tip_of(copy.newest);
        takeover->self.offer = readiness(keeper);
        ph_member_status_deliberate(keeper->statuses, takeover, now_ms);
        act(keeper, &copy, now_ms);
        declare(keeper, &copy);
    }
    keeper->over = keeper->stops && !keeper->run && !keeper->handing_over;
    bool is_calm = ph_takeover_is_settled(takeover) || (takeover->self.offer == PH_OFFER_NONE && !takeover->has_host);
    if (keeper->over)
        keeper->config.ended(keeper->config.context, keeper->error.code ? &keeper->error : NULL);
    else if (!ph_timer_is_set(keeper->timer))
        ph_timer_after(keeper->timer, is_calm ? SETTLED_TICK_MS : UNSETTLED_TICK_MS);
}

bool ph_hosting_admits(const ph_hosting *keeper, const uint8_t key[PH_KEY_BYTES]) {
    return ph_grant_sync_role(keeper->grant_sync, key) != PH_GRANT_BANNED;
}

static void on_grant_sync_changed(void *context) {
    ph_hosting *keeper = context;
    for (ph_member *member = NULL; (member = ph_room_next(keeper->config.room, member));)
        if (!ph_hosting_admits(keeper, ph_member_describe(member).key))
            ph_room_expel(member);
    ph_sync_refresh(keeper->sync);
}

static void on_met(void *context, ph_peer *peer) {
    const ph_hosting *keeper = context;
    ph_grant_sync_show(keeper->grant_sync, peer);
    const ph_member *member = ph_room_find(keeper->config.room, ph_peer_id(peer));
    if (member)
        ph_grant_sync_note_person(keeper->grant_sync, ph_peer_key(peer), ph_member_describe(member).name);
}

void ph_hosting_on_goodbye(ph_hosting *keeper, const ph_node_id *id) {
    ph_takeover_goodbye(&keeper->takeover, id);
}

static void on_first_saved(void *context, const ph_snapshot *snapshot) {
    ph_hosting *keeper = context;
    if (snapshot && snapshot->created)
        on_saved(keeper, &snapshot->head);
    ph_snapshot_runner_close(keeper->first_runner);
    keeper->first_runner = NULL;
    ph_hosting_stir(keeper);
}

/* Play that was never saved is stored before anything else happens, so that it has its place in history. */
static void save_what_is_there(ph_hosting *keeper) {
    const ph_hosting_options *hosting = &keeper->hosting;
    ph_marker marker;
    if ((!hosting->run && !keeper->config.shares) || ph_marker_read(hosting->folder, &marker, NULL) ||
        !marker.has_base || !ph_hash_equal(&marker.world.id, &keeper->binding.world.id))
        return;
    keeper->first_runner = ph_snapshot_runner_new(
        keeper->loop,
        &(ph_snapshot_runner_config){hosting->folder, hosting->before_snapshot, hosting->after_snapshot,
                                     &keeper->config.self->keypair, keeper->config.events, on_first_saved, keeper});
    ph_snapshot_runner_take(keeper->first_runner, &(ph_snapshot_runner_order){.is_live = !hosting->run});
}

ph_hosting *ph_hosting_new(uv_loop_t *loop, const ph_hosting_config *config, ph_room_record *record) {
    static const ph_member_status_callbacks callbacks = {on_met, stir, may_host};
    ph_hosting *keeper = ph_alloc(sizeof *keeper);
    keeper->loop = loop;
    keeper->config = *config;
    keeper->binding = record->binding;
    keeper->hosting = *config->hosting;
    char id[PH_SHORT_ID_BYTES], *name = ph_format("worlds/%s", ph_short_id(id, &keeper->binding.world.id));
    if (!keeper->hosting.folder)
        keeper->hosting.folder = keeper->own_folder = ph_home_path(PH_HOME_DATA, name);
    free(name);
    keeper->takeover = ph_takeover_start(&config->self->id, 0);
    keeper->timer = ph_timer_new(loop, tend, keeper);
    keeper->grant_sync = ph_grant_sync_new(loop, config->mesh, &record->grants, on_grant_sync_changed, keeper);
    keeper->statuses = ph_member_status_new(config->room, config->mesh, &callbacks, keeper);
    keeper->sync = ph_sync_new(loop, config->mesh,
                               &(ph_sync_config){.world = keeper->binding.world,
                                                 .keypair = &config->self->keypair,
                                                 .events = config->events,
                                                 .budget = config->copy.budget,
                                                 .copies = config->copy.copies,
                                                 .max_bytes = config->copy.max_bytes,
                                                 .history_bytes = config->copy.history_bytes,
                                                 .may_host = may_host,
                                                 .is_host = is_host,
                                                 .changed = stir,
                                                 .context = keeper});
    save_what_is_there(keeper);
    if (!config->shares && ph_forwarding_listen(config->play, &keeper->binding.ports, &keeper->error))
        ph_hosting_stop(keeper, PH_STOP_GENTLY);
    return keeper;
}

void ph_hosting_close(ph_hosting *keeper) {
    if (!keeper)
        return;
    ph_snapshot_runner_close(keeper->first_runner);
    ph_sync_close(keeper->sync);
    ph_member_status_close(keeper->statuses);
    ph_grant_sync_close(keeper->grant_sync);
    ph_timer_close(keeper->timer);
    free(keeper->own_folder);
    free(keeper);
}

void ph_hosting_stop(ph_hosting *keeper, ph_stop_level level) {
    keeper->stops = PH_MAX(keeper->stops, level);
    if (keeper->run)
        ph_host_run_stop(keeper->run, keeper->stops == PH_STOP_NOW);
    ph_hosting_stir(keeper);
}

static json_t *describe_fetch(const ph_download *download) {
    if (!download)
        return json_null();
    ph_download_progress progress = ph_download_describe(download);
    ph_buf bitmap = {0};
    ph_download_bitmap(download, &bitmap);
    json_t *fetch =
        json_pack("{sI sI so}", "bytes", (json_int_t)progress.bytes, "held_bytes", (json_int_t)progress.held_bytes,
                  "map", ph_piece_map_json(ph_buf_bytes(&bitmap), progress.pieces));
    ph_buf_free(&bitmap);
    return fetch;
}

json_t *ph_hosting_describe(const ph_hosting *keeper) {
    ph_sync_state copy = ph_sync_describe(keeper->sync);
    json_t *holders = json_array();
    for (const ph_member *member = NULL; (member = ph_room_next(keeper->config.room, member));) {
        ph_member_info info = ph_member_describe(member);
        ph_stance stance;
        ph_standing standing;
        if (ph_member_status_heard(keeper->statuses, &info.id, &stance, &standing) && stance.tip.number)
            json_array_append_new(holders, json_pack("{so ss sI}", "node", ph_json_hex(&info.id, sizeof info.id),
                                                     "name", info.name, "number", (json_int_t)stance.tip.number));
    }
    return json_pack("{so so sI so so}", "world", ph_json_hex(&keeper->binding.world.id, PH_HASH_BYTES), "name",
                     ph_json_text(keeper->binding.world.name), "number", (json_int_t)keeper->takeover.self.tip.number,
                     "fetching", describe_fetch(copy.download), "holders", holders);
}
