#include "nodera/service_monitor.h"

#include "io/timer.h"
#include "nodera/lookup.h"
#include "nodera/multi_request.h"
#include "os/clock.h"

enum {
    ROUND_MS = 15000,
    ROUNDS_PER_DIRECTORY = 4,
    PROBE_MS = 2000,
    MAX_KNOWN = 64,
    SAMPLES = 32,
    INCUMBENT_BONUS = 50
};

typedef struct {
    ph_service_addr addr;
    bool is_listed; /* as a serving relay; the next three are then set */
    ph_node_id id;
    ph_score score;
    uint64_t expires_ms;
    int samples[SAMPLES]; /* -1 for a failure */
    size_t sample_count;
} known;

struct ph_scout {
    uv_loop_t *loop;
    const ph_keypair *keypair;
    ph_node_id id;
    ph_services configured, services;
    size_t relays, rounds;
    known all[MAX_KNOWN];
    size_t count;
    ph_timer *timer;
    ph_canvass *canvass;
    uint64_t asked_ms;
    void (*changed)(void *context);
    void *context;
};

static known *find(const ph_scout *scout, const ph_service_addr *addr) {
    for (size_t i = 0; i < scout->count; i++)
        if (ph_service_addr_equal(&scout->all[i].addr, addr))
            return (known *)&scout->all[i];
    return NULL;
}

static bool has(const ph_service_list *list, const ph_service_addr *addr) {
    for (size_t i = 0; i < list->count; i++)
        if (ph_service_addr_equal(&list->items[i], addr))
            return true;
    return false;
}

static known *add(ph_scout *scout, const ph_service_addr *addr, size_t most) {
    known *k = find(scout, addr);
    if (!k && scout->count < most)
        *(k = &scout->all[scout->count++]) = (known){.addr = *addr};
    return k;
}

static void take_entries(ph_scout *scout, const ph_directory_entry_list *entries, const ph_addr *source) {
    for (size_t i = 0; i < PH_MIN(entries->count, MAX_KNOWN); i++) {
        const ph_service_record *record = &entries->items[i].record;
        ph_service_addr addr;
        if (record->kind != PH_SERVICE_RENDEZVOUS || !record->routes.count ||
            !ph_route_is_dialable(&addr, record->routes.items[0].route, source) ||
            !ph_service_record_verify(record, entries->items[i].signature))
            continue;
        known *k = add(scout, &addr, MAX_KNOWN - 2 * PH_MAX_SERVICES);
        if (!k)
            continue;
        k->is_listed = record->lifecycle == PH_LIFECYCLE_SERVING;
        k->id = record->service;
        k->score = entries->items[i].score;
        k->expires_ms = record->expires_at ? record->expires_at : ph_unix_ms() + 2 * ROUND_MS * ROUNDS_PER_DIRECTORY;
    }
}

static int ascending(const void *a, const void *b) {
    return *(const int *)a - *(const int *)b;
}

static ph_observation observe(const known *k) {
    int times[SAMPLES];
    ph_observation seen = {.service = k->id,
                           .kind = PH_SERVICE_RENDEZVOUS,
                           .probes = (uint32_t)PH_MIN(k->sample_count, SAMPLES),
                           .observed_at = ph_unix_ms()};
    for (size_t i = 0; i < seen.probes; i++)
        if (k->samples[i] >= 0)
            times[seen.successes++] = PH_MAX(k->samples[i], 1);
    qsort(times, seen.successes, sizeof *times, ascending);
    seen.rtt_p50_ms = seen.successes ? (uint32_t)times[seen.successes / 2] : 0;
    seen.rtt_p95_ms = seen.successes ? (uint32_t)times[seen.successes * 95 / 100] : 0;
    return seen;
}

/* The directory's score, with our own measurements in place of the others'. 0 rules it out. */
static uint32_t worth(const ph_scout *scout, const known *k) {
    ph_observation seen = observe(k);
    if (!k->is_listed || !seen.successes || ph_unix_ms() > k->expires_ms)
        return 0;
    ph_score score = k->score;
    score.availability = 1000 * seen.successes / seen.probes;
    score.rtt_p95_ms = seen.rtt_p95_ms;
    return 1 + ph_score_composite(&score) + (has(&scout->services.rendezvous, &k->addr) ? INCUMBENT_BONUS : 0);
}

static void choose(ph_scout *scout) {
    ph_service_list chosen = scout->configured.rendezvous;
    for (size_t n = 0; n < scout->relays; n++) {
        const known *best = NULL;
        for (const known *k = scout->all; k < scout->all + scout->count; k++)
            if (!has(&chosen, &k->addr) && worth(scout, k) > (best ? worth(scout, best) : 0))
                best = k;
        if (best)
            ph_service_list_add(&chosen, &best->addr);
    }
    bool same = chosen.count == scout->services.rendezvous.count;
    for (size_t i = 0; i < chosen.count; i++)
        same &= has(&scout->services.rendezvous, &chosen.items[i]);
    scout->services.rendezvous = chosen;
    if (!same)
        scout->changed(scout->context);
}

static void on_probed(void *context, const ph_service_addr *service, const ph_exchange_result *result) {
    ph_scout *scout = context;
    known *k = find(scout, service);
    if (!k)
        return;
    k->samples[k->sample_count++ % SAMPLES] = result->status ? -1 : (int)(uv_now(scout->loop) - scout->asked_ms);
}

static void on_all_probed(void *context) {
    ph_scout *scout = context;
    scout->canvass = NULL;
    ph_timer_after(scout->timer, ROUND_MS);
    choose(scout);
}

static void probe(void *context) {
    ph_scout *scout = context;
    const ph_services *configured = &scout->configured;
    for (size_t i = scout->count; i-- > 0;) {
        const known *k = &scout->all[i];
        if (ph_unix_ms() > k->expires_ms && !has(&configured->trackers, &k->addr) &&
            !has(&configured->rendezvous, &k->addr))
            scout->all[i] = scout->all[--scout->count];
    }
    for (const ph_service_list *list = &configured->trackers; list;
         list = list == &configured->trackers ? &configured->rendezvous : NULL)
        for (size_t i = 0; i < list->count; i++)
            add(scout, &list->items[i], MAX_KNOWN);
    scout->asked_ms = uv_now(scout->loop);
    scout->canvass = ph_canvass_new(scout->loop, PROBE_MS, &(ph_canvass_callbacks){on_probed, on_all_probed}, scout);
    for (size_t i = 0; i < scout->count; i++)
        ph_canvass_ask(scout->canvass, &scout->all[i].addr, (ph_bytes){0});
}

static void on_directory(void *context, const ph_service_addr *service PH_UNUSED, const ph_exchange_result *result) {
    if (result->reply && ph_as_service_directory_response(result->reply))
        take_entries(context, &ph_as_service_directory_response(result->reply)->entries, &result->server);
}

static void on_round(void *context) {
    ph_scout *scout = context;
    if (scout->canvass)
        return;
    if (scout->rounds++ % ROUNDS_PER_DIRECTORY || !scout->relays) {
        probe(scout);
        return;
    }
    ph_buf request = {0};
    ph_observation seen[MAX_KNOWN];
    size_t count = 0;
    scout->canvass = ph_canvass_new(scout->loop, PROBE_MS, &(ph_canvass_callbacks){on_directory, probe}, scout);
    ph_put_service_directory_query(&request, &(ph_directory_query){.kind = PH_SERVICE_RENDEZVOUS});
    ph_canvass_ask_all(scout->canvass, &scout->services.trackers, &request);
    for (const known *k = scout->all; k < scout->all + scout->count; k++)
        if (k->is_listed && k->sample_count)
            seen[count++] = observe(k);
    if (!count)
        return;
    ph_put_signed_report(&request,
                         (ph_score_report){.reporter = scout->id, .observations = {seen, count}, .time = ph_unix_ms()},
                         scout->keypair);
    ph_canvass_ask_all(scout->canvass, &scout->services.trackers, &request);
}

ph_scout *ph_scout_new(uv_loop_t *loop, const ph_keypair *keypair, const ph_node_id *id, const ph_services *configured,
                       size_t relays, void (*changed)(void *context), void *context) {
    ph_scout *scout = ph_alloc(sizeof *scout);
    scout->loop = loop;
    scout->keypair = keypair;
    scout->id = *id;
    scout->configured = scout->services = *configured;
    scout->relays = PH_MIN(relays, PH_MAX_SERVICES);
    scout->changed = changed;
    scout->context = context;
    scout->timer = ph_timer_new(loop, on_round, scout);
    ph_timer_after(scout->timer, 0);
    return scout;
}

void ph_scout_close(ph_scout *scout) {
    if (!scout)
        return;
    ph_canvass_close(scout->canvass);
    ph_timer_close(scout->timer);
    free(scout);
}

const ph_services *ph_scout_services(const ph_scout *scout) {
    return &scout->services;
}

static void start_over(ph_scout *scout) {
    ph_canvass_close(scout->canvass);
    scout->canvass = NULL;
    ph_timer_after(scout->timer, 0);
}

void ph_scout_set_trackers(ph_scout *scout, const ph_service_list *trackers) {
    scout->configured.trackers = scout->services.trackers = *trackers;
    scout->rounds = 0;
    start_over(scout);
}

void ph_scout_take_drain(ph_scout *scout, const ph_service_addr *relay, const ph_addr *address,
                         const ph_drain_notice *notice) {
    known *k = find(scout, relay);
    if (!k || !ph_service_record_verify(&notice->record, notice->signature) ||
        (k->is_listed && !ph_node_id_equal(&k->id, &notice->record.service)))
        return;
    k->is_listed = false;
    take_entries(scout, &notice->replacements, address);
    scout->rounds = 1;
    start_over(scout);
}

int ph_scout_latency_ms(const ph_scout *scout, const ph_service_addr *service) {
    const known *k = find(scout, service);
    return k && k->sample_count ? k->samples[(k->sample_count - 1) % SAMPLES] : -1;
}
