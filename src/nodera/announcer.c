#include "nodera/announcer.h"

#include "base/map.h"
#include "io/timer.h"
#include "nodera/multi_request.h"
#include "os/clock.h"
#include "wire/objects.h"

enum {
    TIMEOUT_MS = 5000,
    WITHDRAWAL_MS = 2000, /* the user is waiting for the process to end */
    MIN_CADENCE_S = 15,   /* whatever a tracker asks for, and after one has not answered */
    MAX_CADENCE_S = 120,  /* a rendezvous forgets after 300 s, and never says so */
    RECORD_LIFE_MS = 300000,
    HOST_PRIORITY = 100,
};

typedef struct {
    uint8_t world[PH_HASH_BYTES];
    ph_announcer *announcer;
    ph_buf announcement; /* as a TLV announce with no time and no signature */
    ph_buf essentials;   /* the same, less the regions */
    uint64_t world_bytes;
    bool has_password;
    ph_timer *timer;
    ph_multi_request *multi;
    bool started, changed;
    int asked, accepted, accepting;
    uint32_t cadence_s;
} entry;

struct ph_announcer {
    uv_loop_t *loop;
    ph_announcer_config config;
    ph_map entries;
    uint64_t signed_ms;
};

static void send_all(const entry *e, ph_multi_request *multi, uint16_t event) {
    ph_announcer *announcer = e->announcer;
    const ph_announcer_config *config = &announcer->config;
    ph_arena arena = {0};
    ph_announce announce;
    ph_buf request = {0};
    ph_tlv_decode(ph_announce_schema(), &announce, ph_buf_bytes(&e->announcement), &arena);
    announce.event = event;
    announce.time = announcer->signed_ms = PH_MAX(ph_unix_ms(), announcer->signed_ms + 1);
    ph_put_signed_announce(
        &request,
        (ph_tracker_announce){.announce = announce, .world_bytes = e->world_bytes, .has_password = e->has_password},
        config->keypair);
    ph_multi_request_ask_all(multi, &config->services->trackers, &request);
    for (size_t i = 0; i < config->services->rendezvous.count; i++) {
        const ph_service_addr *relay = &config->services->rendezvous.items[i];
        char text[PH_SERVICE_ADDR_TEXT_BYTES];
        ph_via vias[] = {
            {.kind = PH_VIA_RELAY, .address = ph_text_bytes(ph_service_addr_text(text, relay)), .priority = 1},
            {.kind = PH_VIA_HOST, .address = ph_text_bytes(config->route), .priority = HOST_PRIORITY}};
        ph_put_signed_registration(&request,
                                   (ph_peer_record){.network = ph_world_network(announce.world),
                                                    .world = announce.world,
                                                    .peer = config->id,
                                                    .event = event, /* the two enums run in step */
                                                    .candidates = {vias, *config->route ? 2 : 1},
                                                    .caps = announce.caps,
                                                    .issued_at = announce.time,
                                                    .expires_at = announce.time + RECORD_LIFE_MS},
                                   config->keypair);
        ph_multi_request_ask(multi, relay, ph_buf_bytes(&request));
        ph_buf_free(&request);
    }
    ph_arena_free(&arena);
}

static void on_answered(void *context, const ph_service_addr *service PH_UNUSED, const ph_exchange_result *result) {
    entry *e = context;
    const ph_announcer_config *config = &e->announcer->config;
    const ph_announce_ack *ack = result->reply ? ph_as_tracker_announce_ack(result->reply) : NULL;
    ph_gossip gossip;
    if (ack && ack->accepted) {
        e->accepting++;
        e->cadence_s = PH_MIN(e->cadence_s, ack->next_seconds);
    } else if (result->reply && ph_as_world_deletion_gossip(result->reply) && ph_gossip_open(&gossip, result->reply)) {
        config->deleted(config->context, gossip.object);
    } else if (!result->reply) {
        e->cadence_s = MIN_CADENCE_S;
    }
}

static void on_done(void *context) {
    entry *e = context;
    e->multi = NULL;
    e->asked = (int)e->announcer->config.services->trackers.count;
    e->accepted = e->accepting;
    ph_timer_after(e->timer, e->changed ? 0 : 1000 * PH_MAX(e->cadence_s, MIN_CADENCE_S));
}

static void announce(void *context) {
    entry *e = context;
    if (e->multi)
        return;
    e->accepting = 0;
    e->cadence_s = MAX_CADENCE_S;
    e->multi =
        ph_multi_request_new(e->announcer->loop, TIMEOUT_MS, &(ph_multi_request_callbacks){on_answered, on_done}, e);
    send_all(e, e->multi, e->started ? PH_ANNOUNCE_HEARTBEAT : PH_ANNOUNCE_STARTED);
    e->started = true;
    e->changed = false;
}

static void mark_changed(entry *e) {
    e->changed = true;
    ph_timer_after(e->timer, 0);
}

void ph_announcer_set(ph_announcer *announcer, const ph_announcement *announcement) {
    entry *e = ph_map_get(&announcer->entries, announcement->world);
    if (!e && announcer->entries.count == PH_MAX_ANNOUNCED_WORLDS)
        return;
    if (!e) {
        e = ph_memdup(&(entry){.announcer = announcer, .asked = -1}, sizeof *e);
        e->timer = ph_timer_new(announcer->loop, announce, e);
        memcpy(e->world, announcement->world, PH_HASH_BYTES);
        ph_map_add(&announcer->entries, e);
    }
    char *game = ph_format("mc/%s", announcement->game_route ? announcement->game_route : "");
    ph_route routes[] = {{.route = ph_text_bytes(announcer->config.route)}, {.route = ph_text_bytes(game)}};
    bool has_route = *announcer->config.route;
    ph_announce whole = {.world = {announcement->world, PH_HASH_BYTES},
                         .peer = announcer->config.id,
                         .event = PH_ANNOUNCE_STARTED,
                         .routes = {routes + !has_route, has_route + (announcement->game_route != NULL)},
                         .caps = {.latency_ms = 200, .roles = announcement->role},
                         .holdings = announcement->holdings,
                         .name = ph_text_bytes(announcement->name ? announcement->name : ""),
                         .retention_deadline = announcement->retention_deadline,
                         .reliability_bps = PH_RELIABILITY_MAX_BPS,
                         .players_plus_one = announcement->players_plus_one};
    e->announcement.len = 0;
    ph_tlv_encode(&e->announcement, ph_announce_schema(), &whole);
    ph_buf essentials = {0};
    whole.holdings.count -= announcement->region_count;
    ph_tlv_encode(&essentials, ph_announce_schema(), &whole);
    if (!ph_bytes_equal(ph_buf_bytes(&essentials), ph_buf_bytes(&e->essentials)))
        mark_changed(e);
    ph_buf_free(&e->essentials);
    e->essentials = essentials;
    e->world_bytes = announcement->world_bytes; /* it changes only with the holdings or the name */
    e->has_password = announcement->has_password;
    free(game);
}

static void withdraw(entry *e) {
    ph_multi_request_close(e->multi);
    if (e->started)
        send_all(e, ph_multi_request_new(e->announcer->loop, WITHDRAWAL_MS, &(ph_multi_request_callbacks){0}, NULL),
                 PH_ANNOUNCE_STOPPED);
    ph_timer_close(e->timer);
    ph_buf_free(&e->announcement);
    ph_buf_free(&e->essentials);
    free(e);
}

void ph_announcer_withdraw(ph_announcer *announcer, const uint8_t world[PH_HASH_BYTES]) {
    entry *e = ph_map_remove(&announcer->entries, world);
    if (e)
        withdraw(e);
}

void ph_announcer_repeat(ph_announcer *announcer) {
    entry *each;
    for (size_t cursor = 0; (each = ph_map_next(&announcer->entries, &cursor));)
        mark_changed(each);
}

void ph_announcer_result(const ph_announcer *announcer, const uint8_t world[PH_HASH_BYTES], int *asked, int *accepted) {
    const entry *e = ph_map_get(&announcer->entries, world);
    *asked = e ? e->asked : -1;
    *accepted = e ? e->accepted : 0;
}

ph_announcer *ph_announcer_new(uv_loop_t *loop, const ph_announcer_config *config) {
    return ph_memdup(&(ph_announcer){loop, *config, PH_MAP(entry, world), 0}, sizeof(ph_announcer));
}

void ph_announcer_close(ph_announcer *announcer) {
    if (!announcer)
        return;
    entry *each;
    for (size_t cursor = 0; (each = ph_map_next(&announcer->entries, &cursor));)
        withdraw(each);
    ph_map_free(&announcer->entries);
    free(announcer);
}
