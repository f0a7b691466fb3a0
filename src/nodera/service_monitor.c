#include "nodera/service_monitor.h"

#include "io/timer.h"
#include "nodera/lookup.h"
#include "nodera/multi_request.h"
#include "os/clock.h"

enum {
    ROUND_MS = 15000, /* as a stock worker, whose app shows the results */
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

struct ph_service_monitor {
    uv_loop_t *loop;
    const ph_keypair *keypair;
    ph_node_id id;
    ph_services configured, services;
    size_t relays, rounds;
    known all[MAX_KNOWN];
    size_t count;
    ph_timer *timer;
    ph_multi_request *multi;
    uint64_t asked_ms;
    void (*changed)(void *context);
    void *context;
};

static known *find(const ph_service_monitor *monitor, const ph_service_addr *addr) {
    for (size_t i = 0; i < monitor->count; i++)
        if (ph_service_addr_equal(&monitor->all[i].addr, addr))
            return (known *)&monitor->all[i];
    return NULL;
}

static bool has(const ph_service_list *list, const ph_service_addr *addr) {
    for (size_t i = 0; i < list->count; i++)
        if (ph_service_addr_equal(&list->items[i], addr))
            return true;
    return false;
}

static bool are_same(const ph_service_list *a, const ph_service_list *b) {
    bool same = a->count == b->count;
    for (size_t i = 0; i < a->count; i++)
        same &= has(b, &a->items[i]);
    return same;
}

static known *add(ph_service_monitor *monitor, const ph_service_addr *addr, size_t most) {
    known *k = find(monitor, addr);
    if (!k && monitor->count < most)
        *(k = &monitor->all[monitor->count++]) = (known){.addr = *addr};
    return k;
}

static void take_entries(ph_service_monitor *monitor, const ph_directory_entry_list *entries, const ph_addr *source) {
    for (size_t i = 0; i < PH_MIN(entries->count, MAX_KNOWN); i++) {
        const ph_service_record *record = &entries->items[i].record;
        ph_service_addr addr;
        if (record->kind != PH_SERVICE_RENDEZVOUS || !record->routes.count ||
            !ph_route_is_dialable(&addr, record->routes.items[0].route, source) ||
            !ph_service_record_verify(record, entries->items[i].signature))
            continue;
        known *k = add(monitor, &addr, MAX_KNOWN - 2 * PH_MAX_SERVICES);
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
static uint32_t worth(const ph_service_monitor *monitor, const known *k) {
    ph_observation seen = observe(k);
    if (!k->is_listed || !seen.successes || ph_unix_ms() > k->expires_ms)
        return 0;
    ph_score score = k->score;
    score.availability = 1000 * seen.successes / seen.probes;
    score.rtt_p95_ms = seen.rtt_p95_ms;
    return 1 + ph_score_composite(&score) + (has(&monitor->services.rendezvous, &k->addr) ? INCUMBENT_BONUS : 0);
}

static void choose(ph_service_monitor *monitor) {
    ph_service_list chosen = monitor->configured.rendezvous;
    for (size_t n = 0; n < monitor->relays; n++) {
        const known *best = NULL;
        for (const known *k = monitor->all; k < monitor->all + monitor->count; k++)
            if (!has(&chosen, &k->addr) && worth(monitor, k) > (best ? worth(monitor, best) : 0))
                best = k;
        if (best)
            ph_service_list_add(&chosen, &best->addr);
    }
    bool same = are_same(&chosen, &monitor->services.rendezvous);
    monitor->services.rendezvous = chosen;
    if (!same)
        monitor->changed(monitor->context);
}

static void on_probed(void *context, const ph_service_addr *service, const ph_exchange_result *result) {
    ph_service_monitor *monitor = context;
    known *k = find(monitor, service);
    if (!k)
        return;
    k->samples[k->sample_count++ % SAMPLES] = result->status ? -1 : (int)(uv_now(monitor->loop) - monitor->asked_ms);
}

static void on_all_probed(void *context) {
    ph_service_monitor *monitor = context;
    monitor->multi = NULL;
    ph_timer_after(monitor->timer, ROUND_MS);
    choose(monitor);
}

static void probe(void *context) {
    ph_service_monitor *monitor = context;
    const ph_services *configured = &monitor->configured;
    for (size_t i = monitor->count; i-- > 0;) {
        const known *k = &monitor->all[i];
        if (ph_unix_ms() > k->expires_ms && !has(&configured->trackers, &k->addr) &&
            !has(&configured->rendezvous, &k->addr))
            monitor->all[i] = monitor->all[--monitor->count];
    }
    for (const ph_service_list *list = &configured->trackers; list;
         list = list == &configured->trackers ? &configured->rendezvous : NULL)
        for (size_t i = 0; i < list->count; i++)
            add(monitor, &list->items[i], MAX_KNOWN);
    monitor->asked_ms = uv_now(monitor->loop);
    monitor->multi =
        ph_multi_request_new(monitor->loop, PROBE_MS, &(ph_multi_request_callbacks){on_probed, on_all_probed}, monitor);
    for (size_t i = 0; i < monitor->count; i++)
        ph_multi_request_ask(monitor->multi, &monitor->all[i].addr, (ph_bytes){0});
}

static void on_directory(void *context, const ph_service_addr *service PH_UNUSED, const ph_exchange_result *result) {
    if (result->reply && ph_as_service_directory_response(result->reply))
        take_entries(context, &ph_as_service_directory_response(result->reply)->entries, &result->server);
}

static void on_round(void *context) {
    ph_service_monitor *monitor = context;
    if (monitor->multi)
        return;
    if (monitor->rounds++ % ROUNDS_PER_DIRECTORY || !monitor->relays) {
        probe(monitor);
        return;
    }
    ph_buf request = {0};
    ph_observation seen[MAX_KNOWN];
    size_t count = 0;
    monitor->multi =
        ph_multi_request_new(monitor->loop, PROBE_MS, &(ph_multi_request_callbacks){on_directory, probe}, monitor);
    ph_put_service_directory_query(&request, &(ph_directory_query){.kind = PH_SERVICE_RENDEZVOUS});
    ph_multi_request_ask_all(monitor->multi, &monitor->services.trackers, &request);
    for (const known *k = monitor->all; k < monitor->all + monitor->count; k++)
        if (k->is_listed && k->sample_count)
            seen[count++] = observe(k);
    if (!count)
        return;
    ph_put_signed_report(
        &request, (ph_score_report){.reporter = monitor->id, .observations = {seen, count}, .time = ph_unix_ms()},
        monitor->keypair);
    ph_multi_request_ask_all(monitor->multi, &monitor->services.trackers, &request);
}

ph_service_monitor *ph_service_monitor_new(uv_loop_t *loop, const ph_keypair *keypair, const ph_node_id *id,
                                           const ph_services *configured, size_t relays, void (*changed)(void *context),
                                           void *context) {
    ph_service_monitor *monitor = ph_alloc(sizeof *monitor);
    monitor->loop = loop;
    monitor->keypair = keypair;
    monitor->id = *id;
    monitor->configured = monitor->services = *configured;
    monitor->relays = PH_MIN(relays, PH_MAX_SERVICES);
    monitor->changed = changed;
    monitor->context = context;
    monitor->timer = ph_timer_new(loop, on_round, monitor);
    ph_timer_after(monitor->timer, 0);
    return monitor;
}

void ph_service_monitor_close(ph_service_monitor *monitor) {
    if (!monitor)
        return;
    ph_multi_request_close(monitor->multi);
    ph_timer_close(monitor->timer);
    free(monitor);
}

const ph_services *ph_service_monitor_services(const ph_service_monitor *monitor) {
    return &monitor->services;
}

static void start_over(ph_service_monitor *monitor) {
    ph_multi_request_close(monitor->multi);
    monitor->multi = NULL;
    ph_timer_after(monitor->timer, 0);
}

bool ph_service_monitor_configure(ph_service_monitor *monitor, const ph_services *configured) {
    if (are_same(&monitor->configured.trackers, &configured->trackers) &&
        are_same(&monitor->configured.rendezvous, &configured->rendezvous))
        return false;
    monitor->configured = monitor->services = *configured;
    for (known *k = monitor->all; k < monitor->all + monitor->count; k++)
        k->is_listed = false; /* until a tracker that is still in use lists it */
    monitor->rounds = 0;
    start_over(monitor);
    return true;
}

void ph_service_monitor_take_drain(ph_service_monitor *monitor, const ph_service_addr *relay, const ph_addr *address,
                                   const ph_drain_notice *notice) {
    known *k = find(monitor, relay);
    if (!k || !ph_service_record_verify(&notice->record, notice->signature) ||
        (k->is_listed && !ph_node_id_equal(&k->id, &notice->record.service)))
        return;
    k->is_listed = false;
    take_entries(monitor, &notice->replacements, address);
    monitor->rounds = 1;
    start_over(monitor);
}

int ph_service_monitor_latency_ms(const ph_service_monitor *monitor, const ph_service_addr *service) {
    const known *k = find(monitor, service);
    return k && k->sample_count ? k->samples[(k->sample_count - 1) % SAMPLES] : -1;
}
