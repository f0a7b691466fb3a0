#include "nodera/worlds.h"

#include "base/log.h"
#include "base/text.h"
#include "nodera/internal.h"
#include "nodera/registry_store.h"
#include "os/clock.h"
#include "world/packs.h"
#include "world/prune.h"

/* As a stock worker: the mod repeats itself every 30 s. */
enum { GAME_LEASE_MS = 180000, PLAYERS_LEASE_MS = 90000 };
enum { MAX_ANNOUNCED_ARCHIVES = 8, MAX_ANNOUNCED_REGIONS = 64 };

static ph_holding holding_of(const ph_held_version *version) {
    return (ph_holding){.root = ph_hash_bytes(&version->row.root), .bitmap = ph_buf_bytes(&version->bitmap)};
}

static void announce(ph_nodera_node *node, const ph_public_world *world) {
    /* The archives grow down from the middle, since trackers are told the oldest first, and the regions up. */
    ph_holding holdings[MAX_ANNOUNCED_ARCHIVES + MAX_ANNOUNCED_REGIONS], *middle = holdings + MAX_ANNOUNCED_ARCHIVES;
    ph_holding *first = middle, *end = middle;
    for (size_t i = 0; i < world->holdings.count; i++) {
        const ph_held_version *each = &world->holdings.versions[i];
        bool is_archive = strcmp(each->row.lane, PH_ARCHIVE_LANE) == 0;
        if (is_archive && each->bitmap.len && first > holdings)
            *--first = holding_of(each);
        else if (!is_archive && each->is_newest_whole && end < holdings + PH_COUNT(holdings))
            *end++ = holding_of(each);
    }
    const ph_held_version *whole = ph_public_world_newest(world, PH_ARCHIVE_LANE, true);
    uint64_t now_ms = uv_now(node->loop);
    ph_announcement announcement = {.world = world->id.bytes,
                                    .role = world->role == PH_WORLD_HOSTED ? PH_ROLE_FULL_ARCHIVE
                                            : whole                        ? PH_ROLE_WORLD_SEEDER
                                                                           : PH_ROLE_PARTIAL_ARCHIVE,
                                    .holdings = {first, (size_t)(end - first)},
                                    .region_count = (size_t)(end - middle),
                                    .players_plus_one =
                                        now_ms < world->players_until ? (uint64_t)world->players + 1 : 0,
                                    .retention_deadline = world->retention_deadline};
    if (!world->unlisted) {
        announcement.name = *world->name ? world->name : NULL;
        announcement.game_route = ph_public_world_game(world, now_ms);
        announcement.world_bytes = whole ? whole->row.bytes : 0;
        announcement.has_password = whole && whole->row.encrypted;
    }
    ph_announcer_set(node->announcer, &announcement);
}

static void announce_all(void *context) {
    ph_nodera_node *node = context;
    ph_buf reserved = {0};
    size_t cursor = 0;
    for (const ph_public_world *world; (world = ph_registry_next(&node->registry, &cursor));) {
        if (!ph_public_world_is_announced(world)) {
            ph_announcer_withdraw(node->announcer, world->id.bytes);
            continue;
        }
        announce(node, world);
        ph_buf_put(&reserved, &world->id, sizeof world->id);
    }
    ph_reservations_set(node->reservations, &ph_service_monitor_services(node->monitor)->rendezvous,
                        ph_buf_bytes(&reserved));
    ph_buf_free(&reserved);
}

void ph_worlds_announce_soon(ph_nodera_node *node) {
    if (!node->config.passing)
        ph_timer_after(node->announce_timer, 0);
}

typedef struct {
    ph_hash id;
    ph_buf record;
    ph_completion completion;
    uint64_t last_version, freed_bytes;
} write_job;

static int write_record(void *data, ph_store *store, ph_progress *progress PH_UNUSED, ph_error *error) {
    const write_job *job = data;
    int status = ph_archives_note_version(store, &job->id, job->last_version, error);
    if (status || (status = ph_registry_store_write(store, &job->id, ph_buf_bytes(&job->record), error)))
        ph_log("public: %s", error->message);
    return status;
}

static void release(void *data) {
    write_job *job = data;
    ph_completion_abandon(&job->completion);
    ph_buf_free(&job->record);
}

void ph_worlds_save(ph_nodera_node *node, const ph_public_world *world) {
    write_job job = {.id = world->id, .last_version = world->last_version};
    ph_worlds_announce_soon(node);
    if (world->lan_port || !ph_public_world_is_worth_storing(world))
        return;
    ph_registry_record_encode(&job.record, world);
    ph_worker_run(node->quick_worker, &(ph_task){.work = write_record, .release = release}, &job, sizeof job);
}

int ph_worlds_host(ph_nodera_node *node, const ph_hash *id, const ph_host_report *report, ph_error *error) {
    ph_public_world *world;
    int status = ph_registry_enter(&node->registry, id, PH_WORLD_HOSTED, report->name, ph_unix_ms(), &world, error);
    if (status)
        return status;
    ph_text_clean(world->game, sizeof world->game, ph_text_bytes(report->game ? report->game : ""));
    world->unlisted = report->unlisted;
    world->players = PH_MAX(report->players, 0) & INT32_MAX;
    world->game_until = uv_now(node->loop) + GAME_LEASE_MS;
    world->players_until = uv_now(node->loop) + PLAYERS_LEASE_MS;
    ph_worlds_save(node, world);
    return 0;
}

int ph_worlds_join(ph_nodera_node *node, const ph_hash *id, ph_bytes name, uint64_t lease_ms, int64_t players,
                   ph_error *error) {
    ph_public_world *world;
    int status = ph_registry_enter(&node->registry, id, PH_WORLD_JOINED, name, ph_unix_ms(), &world, error);
    if (status)
        return status;
    world->connected_until = lease_ms ? uv_now(node->loop) + lease_ms : 0;
    if (players >= 0) {
        world->players = players & INT32_MAX;
        world->players_until = world->connected_until;
    }
    ph_worlds_save(node, world);
    return 0;
}

static void stop_announcing(ph_public_world *world) {
    world->role = PH_WORLD_UNANNOUNCED;
    world->game_until = world->players_until = world->connected_until = world->retention_deadline = 0;
}

void ph_worlds_withdraw(ph_nodera_node *node, const ph_hash *id) {
    ph_public_world *world = ph_registry_find(&node->registry, id);
    if (!world)
        return;
    stop_announcing(world);
    ph_worlds_save(node, world);
}

static int drop_versions(void *data, ph_store *store, ph_progress *progress, ph_error *error) {
    write_job *job = data;
    uint64_t before = ph_packs_bytes(store);
    uint64_t stored_version;
    int status = ph_archives_last_version(store, &job->id, &stored_version, error);
    job->last_version = PH_MAX(job->last_version, stored_version);
    if (status || (status = write_record(job, store, progress, error)) ||
        (status = ph_archives_trim(store, &job->id, NULL, 0, error)))
        return status;
    ph_store_reclaim(store, progress, NULL); /* whatever stops this, a later clean-up frees the space */
    uint64_t after = ph_packs_bytes(store);
    job->freed_bytes = before - PH_MIN(after, before);
    return 0;
}

static void on_dropped(void *data, const ph_error *error) {
    write_job *job = data;
    ph_complete(&job->completion, json_pack("{sI}", "freed_bytes", (json_int_t)job->freed_bytes), error);
}

void ph_worlds_drop(ph_nodera_node *node, const ph_hash *id, ph_completion completion) {
    ph_public_world *world = ph_registry_find(&node->registry, id);
    write_job job = {.id = *id, .completion = completion};
    if (!world) {
        on_dropped(&job, NULL);
        return;
    }
    job.last_version = world->last_version;
    stop_announcing(world);
    ph_holdings_free(&world->holdings);
    world->seal.len = 0;
    world->locked = world->backups_stopped = false;
    ph_registry_record_encode(&job.record, world);
    ph_worlds_announce_soon(node);
    ph_worker_run(node->quick_worker, &(ph_task){.work = drop_versions, .done = on_dropped, .release = release}, &job,
                  sizeof job);
}

ph_public_world *ph_worlds_take_holdings(ph_nodera_node *node, const ph_hash *id, ph_holdings *holdings) {
    ph_public_world *world = ph_registry_get(&node->registry, id);
    if (!world)
        return NULL;
    ph_holdings_free(&world->holdings);
    world->holdings = *holdings;
    *holdings = (ph_holdings){0};
    if (ph_public_world_is_deleted(world)) {
        ph_worlds_drop(node, id, (ph_completion){0});
        return NULL;
    }
    ph_worlds_announce_soon(node);
    return world;
}

int ph_worlds_open(ph_nodera_node *node, ph_error *error) {
    node->announce_timer = ph_timer_new(node->loop, announce_all, node);
    ph_store *store;
    int status = ph_store_open(&store, NULL, error);
    if (status)
        return status;
    status = ph_registry_store_read(store, &node->registry, error);
    ph_store_close(store);
    ph_worlds_announce_soon(node);
    return status;
}

void ph_worlds_close(ph_nodera_node *node) {
    ph_registry_free(&node->registry);
    ph_timer_close(node->announce_timer);
}
