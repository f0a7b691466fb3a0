/* The libraries block and cannot be interrupted, so they get a thread that the process can exit without. The loop's
 * pool would not do: exit waits for it. */
#include "path/portmap.h"

#include "base/log.h"
#include "io/timer.h"
#include "os/thread.h"
#include "path/router_client.h"

enum {
    FIRST_ANSWER_MS = 1500,
    REMOVAL_WAIT_MS = 3000, /* UPnP takes several requests, and a router may be slow with each */
    RENEW_MS = 60000,       /* long before the lease ends, so that a router that rebooted is told again soon */
    FIRST_RETRY_MS = 5000,
    LAST_RETRY_MS = 600000,
    REFRESH_GAP_MS = 2000,
};

typedef struct {
    ph_addr outside;
    const char *protocol; /* NULL without a mapping */
    uint32_t lease_s;
} mapping;

struct ph_portmap {
    uint16_t port;
    bool tcp_too;

    /* The loop's own. */
    ph_portmap_changed_fn *changed;
    void *context;
    ph_timer *next_round, *deadline;
    mapping told;
    bool has_told, in_round, refresh_wanted;
    uint64_t round_started_ms, retry_ms;

    /* Shared with the thread. */
    uv_mutex_t lock;
    uv_cond_t wake;
    uv_async_t news;
    int owners;
    bool round_wanted, closing;
    bool abandoned;    /* `news` is closed */
    bool router_knows; /* there may be something to remove */
    bool has_result;
    mapping result;
};

static void release(ph_portmap *portmap) {
    uv_mutex_lock(&portmap->lock);
    bool last = --portmap->owners == 0;
    uv_mutex_unlock(&portmap->lock);
    if (!last)
        return;
    uv_mutex_destroy(&portmap->lock);
    uv_cond_destroy(&portmap->wake);
    free(portmap);
}

/* Asks unless we are closing, and frees a router that gives nothing. */
static mapping map_through(ph_portmap *portmap, ph_router_client **router) {
    uv_mutex_lock(&portmap->lock);
    bool wanted = *router && !portmap->closing;
    portmap->router_knows |= wanted;
    uv_mutex_unlock(&portmap->lock);
    mapping made = {0};
    if (wanted && (made.lease_s = ph_router_client_map(*router, &made.outside))) {
        made.protocol = ph_router_client_is_upnp(*router) ? "UPnP" : "NAT-PMP";
        return made;
    }
    ph_router_client_free(*router);
    *router = NULL;
    uv_mutex_lock(&portmap->lock);
    portmap->router_knows = false;
    if (portmap->closing && !portmap->abandoned)
        uv_async_send(&portmap->news);
    uv_mutex_unlock(&portmap->lock);
    return (mapping){0};
}

static mapping run_round(ph_portmap *portmap, ph_router_client **router) {
    mapping made = map_through(portmap, router);
    for (bool upnp_only = false; !made.protocol; upnp_only = true) {
        *router = ph_router_client_find(portmap->port, portmap->tcp_too, upnp_only);
        bool last_hope = !*router || ph_router_client_is_upnp(*router);
        made = map_through(portmap, router);
        if (last_hope)
            break;
    }
    return made;
}

static void run_thread(void *context) {
    ph_portmap *portmap = context;
    ph_router_client *router = NULL;
    uv_mutex_lock(&portmap->lock);
    while (!portmap->closing) {
        if (!portmap->round_wanted) {
            uv_cond_wait(&portmap->wake, &portmap->lock);
            continue;
        }
        portmap->round_wanted = false;
        uv_mutex_unlock(&portmap->lock);
        mapping made = run_round(portmap, &router);
        uv_mutex_lock(&portmap->lock);
        portmap->result = made;
        portmap->has_result = true;
        if (!portmap->abandoned)
            uv_async_send(&portmap->news);
        bool sweeps = !portmap->closing;
        uv_mutex_unlock(&portmap->lock);
        if (sweeps)
            ph_router_client_sweep(router);
        uv_mutex_lock(&portmap->lock);
    }
    uv_mutex_unlock(&portmap->lock);
    map_through(portmap, &router); /* closing, so this removes the mapping and says so */
    release(portmap);
}

static void on_news_closed(uv_handle_t *handle) {
    release(handle->data);
}

static void abandon_thread(ph_portmap *portmap) {
    uv_mutex_lock(&portmap->lock);
    portmap->abandoned = true;
    uv_mutex_unlock(&portmap->lock);
    ph_timer_close(portmap->deadline);
    uv_close((uv_handle_t *)&portmap->news, on_news_closed);
}

static void tell(ph_portmap *portmap, mapping now) {
    bool same = portmap->has_told && ph_addr_equal(&portmap->told.outside, &now.outside);
    portmap->told = now;
    portmap->has_told = true;
    if (same)
        return;
    char text[PH_ADDR_TEXT_BYTES];
    ph_log("portmap: port %u is %s", portmap->port, now.protocol ? ph_addr_text(text, &now.outside) : "not mapped");
    portmap->changed(portmap->context, now.protocol ? &now.outside : NULL);
}

static void on_deadline(void *context) {
    ph_portmap *portmap = context;
    if (portmap->closing)
        abandon_thread(portmap);
    else if (!portmap->has_told)
        tell(portmap, (mapping){0});
}

static void start_round(void *context) {
    ph_portmap *portmap = context;
    portmap->in_round = true;
    portmap->refresh_wanted = false;
    portmap->round_started_ms = uv_now(portmap->news.loop);
    uv_mutex_lock(&portmap->lock);
    portmap->round_wanted = true;
    uv_cond_signal(&portmap->wake);
    uv_mutex_unlock(&portmap->lock);
}

static void finish_round(ph_portmap *portmap, mapping made) {
    portmap->in_round = false;
    ph_timer_after(portmap->next_round, made.protocol ? PH_MIN(RENEW_MS, made.lease_s * 500ULL) : portmap->retry_ms);
    portmap->retry_ms = made.protocol ? FIRST_RETRY_MS : PH_MIN(4 * portmap->retry_ms, LAST_RETRY_MS);
    if (portmap->refresh_wanted)
        ph_portmap_refresh(portmap);
    tell(portmap, made);
}

static void on_news(uv_async_t *news) {
    ph_portmap *portmap = news->data;
    uv_mutex_lock(&portmap->lock);
    bool has_result = portmap->has_result, router_knows = portmap->router_knows;
    mapping made = portmap->result;
    portmap->has_result = false;
    uv_mutex_unlock(&portmap->lock);
    if (portmap->closing && !router_knows)
        abandon_thread(portmap);
    else if (!portmap->closing && has_result)
        finish_round(portmap, made);
}

ph_portmap *ph_portmap_new(uv_loop_t *loop, uint16_t port, bool tcp_too, ph_portmap_changed_fn *changed,
                           void *context) {
    ph_portmap *portmap = ph_alloc(sizeof *portmap);
    *portmap = (ph_portmap){.port = port,
                            .tcp_too = tcp_too,
                            .changed = changed,
                            .context = context,
                            .next_round = ph_timer_new(loop, start_round, portmap),
                            .deadline = ph_timer_new(loop, on_deadline, portmap),
                            .retry_ms = FIRST_RETRY_MS,
                            .owners = 2};
    uv_mutex_init(&portmap->lock);
    uv_cond_init(&portmap->wake);
    uv_async_init(loop, &portmap->news, on_news);
    portmap->news.data = portmap;
    ph_timer_after(portmap->deadline, FIRST_ANSWER_MS);
    start_round(portmap);
    if (!ph_thread_start(run_thread, portmap))
        portmap->owners = 1; /* the deadline will say that there is no mapping */
    return portmap;
}

void ph_portmap_refresh(ph_portmap *portmap) {
    portmap->refresh_wanted = true;
    portmap->retry_ms = FIRST_RETRY_MS;
    if (!portmap->in_round)
        ph_timer_at(portmap->next_round, portmap->round_started_ms + REFRESH_GAP_MS);
}

const char *ph_portmap_protocol(const ph_portmap *portmap) {
    return portmap->told.protocol;
}

void ph_portmap_close(ph_portmap *portmap) {
    if (!portmap)
        return;
    ph_timer_close(portmap->next_round);
    uv_mutex_lock(&portmap->lock);
    portmap->closing = true;
    bool router_knows = portmap->router_knows;
    uv_cond_signal(&portmap->wake);
    uv_mutex_unlock(&portmap->lock);
    if (router_knows)
        ph_timer_after(portmap->deadline, REMOVAL_WAIT_MS);
    else
        abandon_thread(portmap);
}
