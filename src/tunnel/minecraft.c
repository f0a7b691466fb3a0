#include "tunnel/minecraft.h"

#include "io/timer.h"
#include "os/interfaces.h"
#include "os/udp.h"

enum { SILENCE_MS = 8000, LOOK_MS = 1000, JOIN_EVERY_MS = 5000, SHOW_EVERY_MS = 1500 };

struct ph_lan_watch {
    uv_loop_t *loop;
    ph_udp *udp, *udp6; /* the second is NULL on a machine without IPv6 */
    ph_timer *timer;
    ph_beacon worlds[PH_MAX_LAN_WORLDS];
    uint64_t heard_ms[PH_MAX_LAN_WORLDS], join_ms;
    size_t count;
    ph_lan_watch_fn *changed;
    void *context;
};

static ph_addr ipv4(uint32_t ip, uint16_t port) {
    uint8_t bytes[4];
    ph_store_be(bytes, sizeof bytes, ip);
    return ph_addr_of((ph_bytes){bytes, sizeof bytes}, port);
}

static void close_world(ph_lan_watch *watch, size_t at) {
    ph_beacon gone = watch->worlds[at];
    for (watch->count--; at < watch->count; at++) {
        watch->worlds[at] = watch->worlds[at + 1];
        watch->heard_ms[at] = watch->heard_ms[at + 1];
    }
    watch->changed(watch->context, &gone, false);
}

static void take_beacon(ph_lan_watch *watch, const ph_beacon *beacon) {
    for (size_t i = watch->count; i-- > 0;) {
        if (watch->worlds[i].port == beacon->port && strcmp(watch->worlds[i].name, beacon->name) == 0) {
            watch->heard_ms[i] = uv_now(watch->loop);
            return;
        }
        if (watch->worlds[i].port == beacon->port)
            close_world(watch, i);
    }
    if (watch->count == PH_MAX_LAN_WORLDS)
        return;
    watch->heard_ms[watch->count] = uv_now(watch->loop);
    watch->worlds[watch->count++] = *beacon;
    ph_timer_after(watch->timer, LOOK_MS);
    watch->changed(watch->context, beacon, true);
}

static void on_received(void *context, ph_udp *udp PH_UNUSED, ph_udp_batch *batch) {
    ph_beacon beacon;
    /* A neighbour's beacon names a port of the neighbour's, and must not get one of ours shared. */
    for (ph_bytes datagram = {0}; ph_udp_next(batch, &datagram);)
        if (ph_beacon_parse(datagram, &beacon) && !beacon.is_ours &&
            (ph_addr_is_loopback(&batch->remote) || ph_addr_is_wildcard(&batch->remote) ||
             ph_interfaces_have(&batch->remote)))
            take_beacon(context, &beacon);
}

static void look(void *context) {
    ph_lan_watch *watch = context;
    uint64_t now_ms = uv_now(watch->loop);
    ph_interface all[PH_MAX_INTERFACES];
    ph_addr group = ipv4(0xe000023c, 0); /* 224.0.2.60 */
    ph_addr forge_group;
    ph_addr_parse(&forge_group, "ff75:230::60", 0); /* where Java prefers IPv6 */
    for (size_t i = now_ms >= watch->join_ms ? ph_interfaces_list(all) : 0; i-- > 0;
         watch->join_ms = now_ms + JOIN_EVERY_MS) {
        ph_udp_join(watch->udp, &group, all[i].index);
        if (watch->udp6)
            ph_udp_join(watch->udp6, &forge_group, all[i].index);
    }
    for (size_t i = watch->count; i-- > 0;)
        if (now_ms - watch->heard_ms[i] >= SILENCE_MS)
            close_world(watch, i);
    ph_timer_after(watch->timer, watch->count ? LOOK_MS : JOIN_EVERY_MS);
}

ph_lan_watch *ph_lan_watch_new(uv_loop_t *loop, ph_lan_watch_fn *changed, void *context) {
    static const ph_udp_callbacks callbacks = {.received = on_received};
    ph_lan_watch *watch = ph_alloc(sizeof *watch);
    *watch = (ph_lan_watch){.loop = loop, .changed = changed, .context = context};
    ph_addr any = ipv4(0, PH_BEACON_PORT);
    if (ph_udp_open(loop, &any, PH_UDP_SHARE_PORT | PH_UDP_ONE_FAMILY, &callbacks, watch, &watch->udp, NULL)) {
        free(watch);
        return NULL;
    }
    ph_addr_parse(&any, "::", PH_BEACON_PORT);
    ph_udp_open(loop, &any, PH_UDP_SHARE_PORT | PH_UDP_ONE_FAMILY, &callbacks, watch, &watch->udp6, NULL);
    watch->timer = ph_timer_new(loop, look, watch);
    look(watch);
    return watch;
}

void ph_lan_watch_close(ph_lan_watch *watch) {
    if (!watch)
        return;
    ph_udp_close(watch->udp);
    ph_udp_close(watch->udp6);
    ph_timer_close(watch->timer);
    free(watch);
}

const ph_beacon *ph_lan_watch_world(const ph_lan_watch *watch, size_t index) {
    return watch && index < watch->count ? &watch->worlds[index] : NULL;
}

struct ph_lan_show {
    ph_udp *udp;
    ph_timer *timer;
    ph_buf beacon;
    ph_addr source;
};

/* The game connects to the beacon's source, and its socket takes any datagram to its port. A broadcast on loopback so
 * reaches every game here with the right address, whatever interfaces and routes the machine has. */
static void send_beacon(void *context) {
    const ph_lan_show *show = context;
    ph_udp_send(show->udp, &(ph_udp_batch){.remote = ipv4(0x7fffffff, PH_BEACON_PORT),
                                           .local = show->source,
                                           .data = show->beacon.data,
                                           .len = show->beacon.len});
}

static void ignore(void *context PH_UNUSED, ph_udp *udp PH_UNUSED, ph_udp_batch *batch PH_UNUSED) {}

ph_lan_show *ph_lan_show_new(uv_loop_t *loop, const char *name, const ph_addr *address) {
    static const ph_udp_callbacks callbacks = {.received = ignore};
    ph_lan_show *show = ph_alloc(sizeof *show);
    ph_addr any = ipv4(0, 0);
    if (ph_udp_open(loop, &any, PH_UDP_SHARE_PORT | PH_UDP_ONE_FAMILY, &callbacks, show, &show->udp, NULL)) {
        free(show);
        return NULL;
    }
    show->source =
        address->any.sa_family == AF_INET && !ph_addr_is_wildcard(address) ? *address : ph_addr_loopback(AF_INET, 0);
    ph_beacon_put(&show->beacon, name, ph_addr_port(address));
    show->timer = ph_timer_new(loop, send_beacon, show);
    ph_timer_every(show->timer, SHOW_EVERY_MS);
    send_beacon(show);
    return show;
}

void ph_lan_show_close(ph_lan_show *show) {
    if (!show)
        return;
    ph_udp_close(show->udp);
    ph_timer_close(show->timer);
    ph_buf_free(&show->beacon);
    free(show);
}
