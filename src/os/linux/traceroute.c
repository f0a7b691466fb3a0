#include "os/traceroute.h"

#include "os/poll.h"

#include <linux/errqueue.h>
#include <netinet/ip_icmp.h>
#include <unistd.h>

enum { FIRST_TTL = 2, MAX_TTL = 8, WAIT_MS = 250, TRIES = 2 };

struct ph_traceroute {
    uv_poll_t poll;
    uv_timer_t timer;
    int fd, ttl, tries, open_handles;
};

static void on_error(uv_poll_t *poll, int status, int events);

static void send_probe(uv_timer_t *timer) {
    ph_traceroute *trace = timer->data;
    if (trace->tries++ >= TRIES) {
        uv_poll_stop(&trace->poll);
        return;
    }
    setsockopt(trace->fd, IPPROTO_IP, IP_TTL, &trace->ttl, sizeof trace->ttl);
    send(trace->fd, "", 1, 0);
    uv_poll_start(&trace->poll, UV_PRIORITIZED, on_error); /* errors are reported whatever is asked for */
    uv_timer_start(timer, send_probe, WAIT_MS, 0);
}

/* The router that dropped the probe for its TTL, or none. */
static ph_addr read_router(int fd) {
    _Alignas(struct cmsghdr) uint8_t control[256];
    struct msghdr message = {.msg_control = control, .msg_controllen = sizeof control};
    struct cmsghdr *c = recvmsg(fd, &message, MSG_ERRQUEUE) < 0 ? NULL : CMSG_FIRSTHDR(&message);
    if (!c || c->cmsg_type != IP_RECVERR)
        return (ph_addr){0};
    const struct sock_extended_err *cause = (const struct sock_extended_err *)(void *)CMSG_DATA(c);
    bool expired = cause->ee_origin == SO_EE_ORIGIN_ICMP && cause->ee_type == ICMP_TIME_EXCEEDED;
    return expired ? ph_addr_from(SO_EE_OFFENDER(cause)) : (ph_addr){0};
}

/* A router that answers from a private address is inside a NAT, or is one. */
static void on_error(uv_poll_t *poll, int status PH_UNUSED, int events PH_UNUSED) {
    ph_traceroute *trace = poll->data;
    ph_addr router = read_router(trace->fd);
    bool further = ph_addr_is_set(&router) && !ph_addr_is_public(&router) && trace->ttl < MAX_TTL;
    trace->ttl += further;
    trace->tries = further ? 0 : TRIES;
    send_probe(&trace->timer);
}

ph_traceroute *ph_traceroute_new(uv_loop_t *loop, const ph_addr *target) {
    int on = 1,
        fd = target->any.sa_family == AF_INET ? socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0) : -1;
    if (fd < 0)
        return NULL;
    if (setsockopt(fd, IPPROTO_IP, IP_RECVERR, &on, sizeof on) || connect(fd, &target->any, ph_addr_len(target))) {
        close(fd);
        return NULL;
    }
    ph_traceroute *trace = ph_alloc(sizeof *trace);
    *trace = (ph_traceroute){.fd = fd, .ttl = FIRST_TTL, .open_handles = 2};
    uv_timer_init(loop, &trace->timer);
    trace->timer.data = trace;
    ph_poll_init(loop, &trace->poll, fd, trace);
    send_probe(&trace->timer);
    return trace;
}

int ph_traceroute_outside_ttl(const ph_traceroute *trace) {
    return trace ? trace->ttl : FIRST_TTL;
}

static void on_closed(uv_handle_t *handle) {
    ph_traceroute *trace = handle->data;
    if (--trace->open_handles == 0)
        free(trace);
}

void ph_traceroute_close(ph_traceroute *trace) {
    if (!trace)
        return;
    uv_close((uv_handle_t *)&trace->timer, on_closed);
    uv_close((uv_handle_t *)&trace->poll, on_closed);
    close(trace->fd);
}
