#include "io/traceroute.h"

#include "io/timer.h"
#include "os/poll.h"

#include <linux/errqueue.h>
#include <netinet/ip_icmp.h>
#include <unistd.h>

enum { FIRST_TTL = 2, MAX_TTL = 8, WAIT_MS = 250, TRIES = 2 };

struct ph_traceroute {
    uv_poll_t poll;
    ph_timer *timer;
    int fd, ttl, tries;
};

static void on_error(uv_poll_t *poll, int status, int events);

static void send_probe(void *context) {
    ph_traceroute *hops = context;
    if (hops->tries++ >= TRIES) {
        uv_poll_stop(&hops->poll);
        return;
    }
    setsockopt(hops->fd, IPPROTO_IP, IP_TTL, &hops->ttl, sizeof hops->ttl);
    send(hops->fd, "", 1, 0);
    uv_poll_start(&hops->poll, UV_PRIORITIZED, on_error); /* errors are reported whatever is asked for */
    ph_timer_after(hops->timer, WAIT_MS);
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
    ph_traceroute *hops = poll->data;
    ph_addr router = read_router(hops->fd);
    bool further = ph_addr_is_set(&router) && !ph_addr_is_public(&router) && hops->ttl < MAX_TTL;
    hops->ttl += further;
    hops->tries = further ? 0 : TRIES;
    send_probe(hops);
}

ph_traceroute *ph_traceroute_new(uv_loop_t *loop, const ph_addr *far) {
    int on = 1, fd = far->any.sa_family == AF_INET ? socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0) : -1;
    if (fd < 0)
        return NULL;
    if (setsockopt(fd, IPPROTO_IP, IP_RECVERR, &on, sizeof on) || connect(fd, &far->any, ph_addr_len(far))) {
        close(fd);
        return NULL;
    }
    ph_traceroute *hops = ph_alloc(sizeof *hops);
    *hops = (ph_traceroute){.timer = ph_timer_new(loop, send_probe, hops), .fd = fd, .ttl = FIRST_TTL};
    ph_poll_init(loop, &hops->poll, fd, hops);
    send_probe(hops);
    return hops;
}

int ph_traceroute_outside_ttl(const ph_traceroute *hops) {
    return hops ? hops->ttl : FIRST_TTL;
}

static void on_closed(uv_handle_t *handle) {
    free(handle->data);
}

void ph_traceroute_close(ph_traceroute *hops) {
    if (!hops)
        return;
    ph_timer_close(hops->timer);
    uv_close((uv_handle_t *)&hops->poll, on_closed);
    close(hops->fd);
}
