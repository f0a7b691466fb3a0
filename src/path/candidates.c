#include "path/candidates.h"

#include "io/resolve.h"
#include "io/timer.h"
#include "os/interfaces.h"
#include "os/traceroute.h"
#include "path/portmap.h"
#include "wire/stun.h"

enum { LOOK_EVERY_MS = 5000, LOOK_GAP_MS = 500 };

struct ph_candidates {
    uv_loop_t *loop;
    uint16_t port;
    ph_addr own[PH_MAX_CANDIDATES - 1], mapped;
    size_t own_count;
    ph_nat_probe_targets targets;
    ph_addr observed, landmark;
    char stun_host[PH_HOST_BYTES];
    uint16_t stun_port;
    ph_resolve *resolving;
    ph_portmap *portmap;
    ph_traceroute *hops;
    ph_timer *timer;
    uint64_t looked_ms;
    void (*changed)(void *context, bool moved);
    void *context;
};

static void trace(ph_candidates *candidates) {
    ph_traceroute_close(candidates->hops);
    const ph_addr *toward =
        ph_addr_is_set(&candidates->targets.probe) ? &candidates->targets.probe : &candidates->targets.stun;
    candidates->hops = ph_traceroute_new(candidates->loop, ph_addr_is_set(toward) ? toward : &candidates->landmark);
}

static void on_resolved(void *context, const ph_addr *addrs, size_t count, int status) {
    ph_candidates *candidates = context;
    candidates->resolving = NULL;
    for (size_t i = 0; !status && i < count; i++)
        if (candidates->targets.stun.any.sa_family != AF_INET)
            candidates->targets.stun = addrs[i];
    if (!status && !candidates->hops)
        trace(candidates);
}

static void resolve_stun(ph_candidates *candidates) {
    if (*candidates->stun_host && !candidates->resolving && !ph_addr_is_set(&candidates->targets.stun))
        candidates->resolving =
            ph_resolve_new(candidates->loop, candidates->stun_host, candidates->stun_port, on_resolved, candidates);
}

/* True if the list has changed. */
static bool list_own(ph_candidates *candidates) {
    ph_addr own[PH_MAX_INTERFACES];
    size_t count = ph_interfaces_offer(own);
    count = PH_MIN(count, PH_COUNT(candidates->own));
    for (size_t i = 0; i < count; i++)
        own[i] = ph_addr_with_port(&own[i], candidates->port);
    if (!count)
        own[count++] = ph_addr_loopback(AF_INET, candidates->port);
    bool changed = count != candidates->own_count;
    for (size_t i = 0; i < count; i++) {
        changed |= !ph_addr_equal(&own[i], &candidates->own[i]);
        candidates->own[i] = own[i];
    }
    candidates->own_count = count;
    return changed;
}

static void network_changed(ph_candidates *candidates) {
    trace(candidates);
    if (candidates->portmap)
        ph_portmap_refresh(candidates->portmap);
}

static void look(void *context) {
    ph_candidates *candidates = context;
    candidates->looked_ms = uv_now(candidates->loop);
    ph_timer_after(candidates->timer, LOOK_EVERY_MS);
    resolve_stun(candidates);
    if (list_own(candidates)) {
        network_changed(candidates);
        candidates->changed(candidates->context, true);
    }
}

static void on_mapped(void *context, const ph_addr *outside) {
    ph_candidates *candidates = context;
    candidates->mapped = outside ? *outside : (ph_addr){0};
    if (outside)
        candidates->changed(candidates->context, false);
}

ph_candidates *ph_candidates_new(uv_loop_t *loop, uint16_t port, const ph_path_options *options,
                                 void (*changed)(void *context, bool moved), void *context) {
    ph_candidates *candidates = ph_alloc(sizeof *candidates);
    *candidates = (ph_candidates){.loop = loop,
                                  .port = port,
                                  .stun_port = PH_STUN_PORT,
                                  .timer = ph_timer_new(loop, look, candidates),
                                  .changed = changed,
                                  .context = context};
    if (options->stun && ph_host_port_split(options->stun, candidates->stun_host, &candidates->stun_port))
        resolve_stun(candidates);
    if (options->port_mapping)
        candidates->portmap = ph_portmap_new(loop, port, false, on_mapped, candidates);
    list_own(candidates);
    ph_timer_after(candidates->timer, LOOK_EVERY_MS);
    return candidates;
}

void ph_candidates_close(ph_candidates *candidates) {
    if (!candidates)
        return;
    ph_resolve_close(candidates->resolving);
    ph_portmap_close(candidates->portmap);
    ph_traceroute_close(candidates->hops);
    ph_timer_close(candidates->timer);
    free(candidates);
}

void ph_candidates_set_server(ph_candidates *candidates, const ph_room_entry *entry) {
    /* A server on this machine, or on its LAN, sees nothing of the NAT. */
    bool outside = entry && (ph_addr_is_public(&entry->observed) || !ph_interfaces_have(&entry->observed));
    candidates->targets.probe = outside ? entry->udp : (ph_addr){0};
    candidates->targets.second_probe_port = outside ? entry->second_probe_port : 0;
    if (!entry)
        return;
    if (ph_addr_is_set(&candidates->observed)) /* a lost connection often means a rebooted router */
        network_changed(candidates);
    else if (outside)
        trace(candidates);
    candidates->observed = entry->observed;
}

void ph_candidates_set_landmark(ph_candidates *candidates, const ph_addr *address) {
    if (ph_addr_is_set(&candidates->landmark) || address->any.sa_family != AF_INET || !ph_addr_is_public(address))
        return;
    candidates->landmark = *address;
    trace(candidates);
}

void ph_candidates_doubt(ph_candidates *candidates) {
    ph_timer_at(candidates->timer, candidates->looked_ms + LOOK_GAP_MS);
}

ph_signal ph_candidates_candidates(const ph_candidates *candidates) {
    ph_signal signal = {.type = PH_SIGNAL_CANDIDATES};
    if (ph_addr_is_set(&candidates->mapped))
        signal.candidates[signal.candidate_count++] = candidates->mapped;
    for (size_t i = 0; i < candidates->own_count; i++)
        signal.candidates[signal.candidate_count++] = candidates->own[i];
    return signal;
}

ph_nat_probe_targets ph_candidates_nat_probe_targets(const ph_candidates *candidates) {
    return candidates->targets;
}

int ph_candidates_opener_ttl(const ph_candidates *candidates) {
    return ph_traceroute_outside_ttl(candidates->hops);
}
