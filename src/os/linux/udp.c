#include "os/unix/udp.h"

#include "os/linux/udp_count.h"
#include "os/unix/descriptor.h"

#include <errno.h>
#include <netinet/udp.h>

enum {
    READS_AT_ONCE = 16,
    READ_BYTES = 65536,
    /* One socket serves a whole crowd, so it gets about as much of the loop's round as their TCP connections do. */
    READS_PER_ROUND = 256,
    ROUND_BYTES = 256 << 10,
};

static uint64_t received_count;

uint64_t ph_udp_received_count(void) {
    return received_count;
}

static void read_control(struct msghdr *message, ph_udp_batch *batch) {
    for (struct cmsghdr *c = CMSG_FIRSTHDR(message); c; c = CMSG_NXTHDR(message, c)) {
        if (c->cmsg_level == SOL_UDP && c->cmsg_type == UDP_GRO) {
            int segment_bytes;
            memcpy(&segment_bytes, CMSG_DATA(c), sizeof segment_bytes);
            batch->segment_bytes = (size_t)segment_bytes;
        } else if (c->cmsg_level == IPPROTO_IP && c->cmsg_type == IP_PKTINFO) {
            batch->local = ph_addr_of((ph_bytes){CMSG_DATA(c) + offsetof(struct in_pktinfo, ipi_spec_dst), 4}, 0);
        } else if (c->cmsg_level == IPPROTO_IPV6 && c->cmsg_type == IPV6_PKTINFO &&
                   batch->remote.any.sa_family == AF_INET6) {
            batch->local = ph_addr_of((ph_bytes){CMSG_DATA(c) + offsetof(struct in6_pktinfo, ipi6_addr), 16}, 0);
        }
    }
}

/* Adds to *bytes. True if more may be waiting. */
static bool read_some(ph_udp *udp, size_t *bytes) {
    /* Shared by all sockets, as there is one loop thread. Only the pages that are written to cost memory. */
    static uint8_t space[READS_AT_ONCE][READ_BYTES];
    struct mmsghdr messages[READS_AT_ONCE];
    struct iovec parts[READS_AT_ONCE];
    ph_udp_control controls[READS_AT_ONCE];
    ph_addr senders[READS_AT_ONCE];
    for (int i = 0; i < READS_AT_ONCE; i++) {
        parts[i] = (struct iovec){space[i], READ_BYTES};
        messages[i].msg_hdr = (struct msghdr){.msg_name = &senders[i],
                                              .msg_namelen = sizeof senders[i],
                                              .msg_iov = &parts[i],
                                              .msg_iovlen = 1,
                                              .msg_control = &controls[i],
                                              .msg_controllen = sizeof controls[i]};
    }
    int count = recvmmsg(udp->fd, messages, READS_AT_ONCE, 0, NULL);
    received_count += (uint64_t)PH_MAX(count, 0);
    for (int i = 0; i < count && udp->fd >= 0; i++) {
        ph_udp_batch batch = {.remote = ph_addr_from(&senders[i].any),
                              .data = space[i],
                              .len = messages[i].msg_len,
                              .segment_bytes = messages[i].msg_len};
        read_control(&messages[i].msg_hdr, &batch);
        *bytes += batch.len;
        udp->callbacks->received(udp->context, udp, &batch);
    }
    return count == READS_AT_ONCE && udp->fd >= 0;
}

void ph_udp_on_readable(uv_poll_t *poll, int status PH_UNUSED, int events PH_UNUSED) {
    ph_udp *udp = poll->data;
    size_t reads = 0, bytes = 0;
    while (reads < READS_PER_ROUND && bytes < ROUND_BYTES && read_some(udp, &bytes))
        reads += READS_AT_ONCE;
    if (udp->fd >= 0 && udp->callbacks->round_ended)
        udp->callbacks->round_ended(udp->context, udp);
}

void ph_udp_set_native_options(int fd, int flags) {
    ph_descriptor_set_option(fd, SOL_UDP, UDP_GRO, 1);
    if (flags & PH_UDP_DONT_FRAGMENT) {
        ph_descriptor_set_option(fd, IPPROTO_IP, IP_MTU_DISCOVER, IP_PMTUDISC_PROBE);
        ph_descriptor_set_option(fd, IPPROTO_IPV6, IPV6_MTU_DISCOVER, IPV6_PMTUDISC_PROBE);
    }
}

/* Linux takes an IPv4 address, and IPv4's options, on a socket of both families as they are. */
static bool send_once(ph_udp *udp, const ph_udp_batch *batch, ph_bytes bytes, uint16_t segment_bytes) {
    ph_udp_control control = {0};
    struct iovec part = {(void *)bytes.data, bytes.len};
    struct msghdr message = {.msg_name = (void *)&batch->remote,
                             .msg_namelen = ph_addr_len(&batch->remote),
                             .msg_iov = &part,
                             .msg_iovlen = 1,
                             .msg_control = &control};
    bool v4 = batch->remote.any.sa_family == AF_INET;
    if (segment_bytes)
        ph_udp_add_control(&message, SOL_UDP, UDP_SEGMENT, &segment_bytes, sizeof segment_bytes);
    if (batch->ttl)
        ph_udp_add_control(&message, v4 ? IPPROTO_IP : IPPROTO_IPV6, v4 ? IP_TTL : IPV6_HOPLIMIT, &batch->ttl,
                           sizeof batch->ttl);
    if (ph_addr_is_unicast(&batch->local) && v4)
        ph_udp_add_control(&message, IPPROTO_IP, IP_PKTINFO,
                           &(struct in_pktinfo){.ipi_spec_dst = batch->local.v4.sin_addr}, sizeof(struct in_pktinfo));
    else if (ph_addr_is_unicast(&batch->local))
        ph_udp_add_control(&message, IPPROTO_IPV6, IPV6_PKTINFO,
                           &(struct in6_pktinfo){.ipi6_addr = batch->local.v6.sin6_addr}, sizeof(struct in6_pktinfo));
    return sendmsg(udp->fd, &message, 0) >= 0;
}

bool ph_udp_send(ph_udp *udp, const ph_udp_batch *batch) {
    bool several = batch->segment_bytes && batch->segment_bytes < batch->len;
    if (send_once(udp, batch, (ph_bytes){batch->data, batch->len}, several ? (uint16_t)batch->segment_bytes : 0))
        return true;
    /* Some network devices cannot segment, and one segment too large for the device fails the whole batch. */
    if (!several || (errno != EIO && errno != EINVAL && errno != EMSGSIZE))
        return false;
    bool sent = true;
    for (ph_bytes datagram = {0}; ph_udp_next(batch, &datagram);)
        sent &= send_once(udp, batch, datagram, 0);
    return sent;
}
