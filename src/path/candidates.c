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

static void trace(ph_candidates *w) {
    ph_traceroute_close(w->hops);
    const ph_addr *toward = ph_addr_is_set(&w->targets.probe) ? &w->targets.probe : &w->targets.stun;
    w->hops = ph_traceroute_new(w->loop, ph_addr_is_set(toward) ? toward : &w->landmark);
}

static void on_resolved(void *context, const ph_addr *addrs, size_t count, int status) {
    ph_candidates *w = context;
    w->resolving = NULL;
    for (size_t i = 0; !status && i < count; i++)
        if (w->targets.stun.any.sa_family != AF_INET)
            w->targets.stun = addrs[i];
    if (!status && !w->hops)
        trace(w);
}

static void resolve_stun(ph_candidates *w) {
    if (*w->stun_host && !w->resolving && !ph_addr_is_set(&w->targets.stun))
        w->resolving = ph_resolve_new(w->loop, w->stun_host, w->stun_port, on_resolved, w);
}

/* True if the list has changed. */
static bool list_own(ph_candidates *w) {
    ph_addr own[PH_MAX_INTERFACES];
    size_t count = ph_interfaces_offer(own);
    count = PH_MIN(count, PH_COUNT(w->own));
    for (size_t i = 0; i < count; i++)
        own[i] = ph_addr_with_port(&own[i], w->port);
    if (!count)
        own[count++] = ph_addr_loopback(AF_INET, w->port);
    bool changed = count != w->own_count;
    for (size_t i = 0; i < count; i++) {
        changed |= !ph_addr_equal(&own[i], &w->own[i]);
        w->own[i] = own[i];
    }
    w->own_count = count;
    return changed;
}

static void network_changed(ph_candidates *w) {
    trace(w);
    if (w->portmap)
        ph_portmap_refresh(w->portmap);
}

static void look(void *context) {
    ph_candidates *w = context;
    w->looked_ms = uv_now(w->loop);
    ph_timer_after(w->timer, LOOK_EVERY_MS);
    resolve_stun(w);
    if (list_own(w)) {
        network_changed(w);
        w->changed(w->context, true);
    }
}

static void on_mapped(void *context, const ph_addr *outside) {
    ph_candidates *w = context;
    w->mapped = outside ? *outside : (ph_addr){0};
    if (outside)
        w->changed(w->context, false);
}

ph_candidates *ph_candidates_new(uv_loop_t *loop, uint16_t port, const ph_path_options *options,
                                 void (*changed)(void *context, bool moved), void *context) {
    ph_candidates *w = ph_alloc(sizeof *w);
    *w = (ph_candidates){.loop = loop,
                         .port = port,
                         .stun_port = PH_STUN_PORT,
                         .timer = ph_timer_new(loop, look, w),
                         .changed = changed,
                         .context = context};
    if (options->stun && ph_host_port_split(options->stun, w->stun_host, &w->stun_port))
        resolve_stun(w);
    if (options->port_mapping)
        w->portmap = ph_portmap_new(loop, port, false, on_mapped, w);
    list_own(w);
    ph_timer_after(w->timer, LOOK_EVERY_MS);
    return w;
}

void ph_candidates_close(ph_candidates *w) {
    if (!w)
        return;
    ph_resolve_close(w->resolving);
    ph_portmap_close(w->portmap);
    ph_traceroute_close(w->hops);
    ph_timer_close(w->timer);
    free(w);
}

void ph_candidates_set_server(ph_candidates *w, const ph_room_entry *entry) {
    /* A server on this machine, or on its LAN, sees nothing of the NAT. */
    bool outside = entry && (ph_addr_is_public(&entry->observed) || !ph_interfaces_have(&entry->observed));
    w->targets.probe = outside ? entry->udp : (ph_addr){0};
    w->targets.second_probe_port = outside ? entry->second_probe_port : 0;
    if (!entry)
        return;
    if (ph_addr_is_set(&w->observed)) /* a lost connection often means a rebooted router */
        network_changed(w);
    else if (outside)
        trace(w);
    w->observed = entry->observed;
}

void ph_candidates_set_landmark(ph_candidates *w, const ph_addr *address) {
    if (ph_addr_is_set(&w->landmark) || address->any.sa_family != AF_INET || !ph_addr_is_public(address))
        return;
    w->landmark = *address;
    trace(w);
}

void ph_candidates_doubt(ph_candidates *w) {
    ph_timer_at(w->timer, w->looked_ms + LOOK_GAP_MS);
}

ph_signal ph_candidates_candidates(const ph_candidates *w) {
    ph_signal signal = {.type = PH_SIGNAL_CANDIDATES};
    if (ph_addr_is_set(&w->mapped))
        signal.candidates[signal.candidate_count++] = w->mapped;
    for (size_t i = 0; i < w->own_count; i++)
        signal.candidates[signal.candidate_count++] = w->own[i];
    return signal;
}

ph_nat_probe_targets ph_candidates_nat_probe_targets(const ph_candidates *w) {
    return w->targets;
}

int ph_candidates_opener_ttl(const ph_candidates *w) {
    return ph_traceroute_outside_ttl(w->hops);
}
