/* One datagram for each system call, since macOS has no public call for more. */
#include "os/unix/udp.h"

#include "os/unix/descriptor.h"

#include <errno.h>

enum { READS_PER_ROUND = 64, READ_BYTES = 65536, SYSTEM_TTL = 64 };

void ph_udp_set_native_options(int fd, int flags) {
    if (flags & PH_UDP_DONT_FRAGMENT)
        ph_descriptor_set_option(fd, IPPROTO_IP, IP_DONTFRAG, 1);
    if (flags & PH_UDP_SHARE_PORT)
        ph_descriptor_set_option(fd, SOL_SOCKET, SO_REUSEPORT, 1);
}

static ph_addr asked_address(struct msghdr *message) {
    for (struct cmsghdr *c = CMSG_FIRSTHDR(message); c; c = CMSG_NXTHDR(message, c)) {
        if (c->cmsg_level == IPPROTO_IP && c->cmsg_type == IP_PKTINFO)
            return ph_addr_of((ph_bytes){CMSG_DATA(c) + offsetof(struct in_pktinfo, ipi_addr), 4}, 0);
        if (c->cmsg_level == IPPROTO_IPV6 && c->cmsg_type == IPV6_PKTINFO)
            return ph_addr_of((ph_bytes){CMSG_DATA(c) + offsetof(struct in6_pktinfo, ipi6_addr), 16}, 0);
    }
    return (ph_addr){0};
}

void ph_udp_on_readable(uv_poll_t *poll, int status PH_UNUSED, int events PH_UNUSED) {
    static uint8_t space[READ_BYTES];
    ph_udp *udp = poll->data;
    for (int i = 0; i < READS_PER_ROUND && udp->fd >= 0; i++) {
        ph_addr sender;
        ph_udp_control control;
        struct msghdr message = {.msg_name = &sender,
                                 .msg_namelen = sizeof sender,
                                 .msg_iov = &(struct iovec){space, sizeof space},
                                 .msg_iovlen = 1,
                                 .msg_control = &control,
                                 .msg_controllen = sizeof control};
        ssize_t len = recvmsg(udp->fd, &message, 0);
        if (len < 0)
            break;
        udp->callbacks->received(udp->context, udp,
                                 &(ph_udp_batch){.remote = ph_addr_from(&sender.any),
                                                 .local = asked_address(&message),
                                                 .data = space,
                                                 .len = (size_t)len,
                                                 .segment_bytes = (size_t)len});
    }
    if (udp->fd >= 0 && udp->callbacks->round_ended)
        udp->callbacks->round_ended(udp->context, udp);
}

/* A socket of both families takes IPv4 addresses only in their mapped form. */
static ph_addr in_family(const ph_udp *udp, const ph_addr *addr) {
    if (udp->family != AF_INET6 || addr->any.sa_family != AF_INET)
        return *addr;
    ph_addr mapped = {.v6 = {.sin6_family = AF_INET6, .sin6_port = addr->v4.sin_port}};
    memset(mapped.v6.sin6_addr.s6_addr + 10, 0xff, 2);
    memcpy(mapped.v6.sin6_addr.s6_addr + 12, &addr->v4.sin_addr, 4);
    return mapped;
}

static bool send_one(const ph_udp *udp, const ph_udp_batch *batch, ph_bytes datagram) {
    ph_udp_control control = {0};
    ph_addr remote = in_family(udp, &batch->remote), local = in_family(udp, &batch->local);
    struct msghdr message = {.msg_name = &remote,
                             .msg_namelen = ph_addr_len(&remote),
                             .msg_iov = &(struct iovec){(void *)datagram.data, datagram.len},
                             .msg_iovlen = 1,
                             .msg_control = &control};
    if (ph_addr_is_unicast(&batch->local)) {
        if (udp->family == AF_INET)
            ph_udp_add_control(&message, IPPROTO_IP, IP_PKTINFO,
                               &(struct in_pktinfo){.ipi_spec_dst = local.v4.sin_addr}, sizeof(struct in_pktinfo));
        else
            ph_udp_add_control(&message, IPPROTO_IPV6, IPV6_PKTINFO,
                               &(struct in6_pktinfo){.ipi6_addr = local.v6.sin6_addr}, sizeof(struct in6_pktinfo));
        if (sendmsg(udp->fd, &message, 0) >= 0)
            return true;
        if (errno != EADDRNOTAVAIL && errno != EINVAL) /* as when the address that was asked is a LAN's broadcast */
            return false;
    }
    return sendto(udp->fd, datagram.data, datagram.len, 0, &remote.any, ph_addr_len(&remote)) >= 0;
}

static void set_ttl(const ph_udp *udp, int ttl) {
    ph_descriptor_set_option(udp->fd, IPPROTO_IP, IP_TTL, ttl);
    ph_descriptor_set_option(udp->fd, IPPROTO_IPV6, IPV6_UNICAST_HOPS, ttl);
}

bool ph_udp_send(ph_udp *udp, const ph_udp_batch *batch) {
    bool sent = true;
    if (batch->ttl)
        set_ttl(udp, batch->ttl);
    if (!batch->segment_bytes || batch->segment_bytes >= batch->len)
        sent = send_one(udp, batch, (ph_bytes){batch->data, batch->len});
    else
        for (ph_bytes datagram = {0}; ph_udp_next(batch, &datagram);)
            sent &= send_one(udp, batch, datagram);
    if (batch->ttl)
        set_ttl(udp, SYSTEM_TTL);
    return sent;
}
