#include "os/socket_table.h"

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/tcp.h>
#include <unistd.h>

static int rank(const ph_addr *address) {
    if (!ph_addr_is_set(address))
        return 0;
    return !ph_addr_is_loopback(address) ? 1 : address->any.sa_family == AF_INET6 ? 2 : 3;
}

static ph_addr way_to(const struct inet_diag_msg *found, struct nlmsghdr *message) {
    uint16_t port = ntohs(found->id.idiag_sport);
    ph_bytes ip = {(const uint8_t *)found->id.idiag_src, found->idiag_family == AF_INET ? 4 : 16};
    ph_addr bound = ph_addr_of(ip, port);
    if (!ph_addr_is_wildcard(&bound))
        return bound;
    bool v6_only = false;
    const uint8_t *end = (const uint8_t *)message + message->nlmsg_len;
    for (const uint8_t *at = (const uint8_t *)(found + 1); at + NLA_HDRLEN < end;) {
        const struct nlattr *attribute = (const struct nlattr *)(const void *)at;
        v6_only |= attribute->nla_type == INET_DIAG_SKV6ONLY && at[NLA_HDRLEN];
        at += NLA_ALIGN(PH_MAX(attribute->nla_len, NLA_HDRLEN));
    }
    return ph_addr_loopback(v6_only ? AF_INET6 : AF_INET, port);
}

static void search(int fd, uint8_t family, bool udp, uint16_t port, ph_addr *best) {
    struct {
        struct nlmsghdr header;
        struct inet_diag_req_v2 body;
    } request = {
        {.nlmsg_len = sizeof request, .nlmsg_type = SOCK_DIAG_BY_FAMILY, .nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP},
        {.sdiag_family = family,
         .sdiag_protocol = udp ? IPPROTO_UDP : IPPROTO_TCP,
         .idiag_states = 1U << (udp ? TCP_CLOSE : TCP_LISTEN),
         .id.idiag_sport = htons(port)}};
    _Alignas(struct nlmsghdr) uint8_t answer[8192];
    if (send(fd, &request, sizeof request, 0) < 0)
        return;
    for (ssize_t len; (len = recv(fd, answer, sizeof answer, 0)) > 0;) {
        for (struct nlmsghdr *m = (struct nlmsghdr *)(void *)answer; NLMSG_OK(m, (size_t)len); m = NLMSG_NEXT(m, len)) {
            if (m->nlmsg_type != SOCK_DIAG_BY_FAMILY)
                return;
            ph_addr way = way_to(NLMSG_DATA(m), m);
            if (ph_addr_port(&way) == port && rank(&way) > rank(best))
                *best = way;
        }
    }
}

ph_addr ph_socket_table_find(bool udp, uint16_t port) {
    ph_addr best = {0};
    int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    if (fd < 0)
        return best;
    search(fd, AF_INET, udp, port, &best);
    search(fd, AF_INET6, udp, port, &best);
    close(fd);
    return best;
}

bool ph_socket_table_peer_is_ours(int fd) {
    ph_addr ends[2] = {0};
    socklen_t lens[] = {sizeof *ends, sizeof *ends};
    if (getpeername(fd, &ends[0].any, &lens[0]) || getsockname(fd, &ends[1].any, &lens[1]))
        return false;
    ph_addr theirs = ph_addr_from(&ends[0].any), ours = ph_addr_from(&ends[1].any);
    struct {
        struct nlmsghdr header;
        struct inet_diag_req_v2 body;
    } request = {{.nlmsg_len = sizeof request, .nlmsg_type = SOCK_DIAG_BY_FAMILY, .nlmsg_flags = NLM_F_REQUEST},
                 {.sdiag_family = (uint8_t)theirs.any.sa_family,
                  .sdiag_protocol = IPPROTO_TCP,
                  .idiag_states = ~0U,
                  .id = {.idiag_sport = htons(ph_addr_port(&theirs)),
                         .idiag_dport = htons(ph_addr_port(&ours)),
                         .idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}}}};
    memcpy(request.body.id.idiag_src, ph_addr_ip(&theirs).data, ph_addr_ip(&theirs).len);
    memcpy(request.body.id.idiag_dst, ph_addr_ip(&ours).data, ph_addr_ip(&ours).len);
    struct {
        struct nlmsghdr header;
        struct inet_diag_msg body;
    } answer = {0};
    int diag = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    if (diag < 0)
        return false;
    bool answered =
        send(diag, &request, sizeof request, 0) > 0 && recv(diag, &answer, sizeof answer, 0) == sizeof answer;
    close(diag);
    /* A socket that its program has closed has no inode, and is reported as root's. */
    return answered && answer.header.nlmsg_type == SOCK_DIAG_BY_FAMILY && answer.body.idiag_state != TCP_LISTEN &&
           answer.body.idiag_inode && answer.body.idiag_uid == getuid();
}
