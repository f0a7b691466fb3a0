#include "os/udp.h"

#include "os/linux/udp_count.h"
#include "os/poll.h"

#include <errno.h>
#include <netinet/udp.h>
#include <unistd.h>

enum {
    READS_PER_ROUND = 16,
    READ_BYTES = 65536,
    CONTROL_BYTES = 160,
    SOCKET_BUFFER_BYTES = 4 << 20, /* the system caps it at its own limit */
};

struct ph_udp {
    uv_poll_t poll;
    int fd;
    uint16_t port;
    const ph_udp_callbacks *callbacks;
    void *context;
};

typedef struct {
    _Alignas(struct cmsghdr) uint8_t bytes[CONTROL_BYTES];
} control_space;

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

static void on_readable(uv_poll_t *poll, int status PH_UNUSED, int events PH_UNUSED) {
    /* Shared by all sockets, as there is one loop thread. Only the pages that are written to cost memory. */
    static uint8_t space[READS_PER_ROUND][READ_BYTES];
    ph_udp *udp = poll->data;
    struct mmsghdr messages[READS_PER_ROUND];
    struct iovec parts[READS_PER_ROUND];
    control_space controls[READS_PER_ROUND];
    ph_addr senders[READS_PER_ROUND];
    for (int i = 0; i < READS_PER_ROUND; i++) {
        parts[i] = (struct iovec){space[i], READ_BYTES};
        messages[i].msg_hdr = (struct msghdr){.msg_name = &senders[i],
                                              .msg_namelen = sizeof senders[i],
                                              .msg_iov = &parts[i],
                                              .msg_iovlen = 1,
                                              .msg_control = &controls[i],
                                              .msg_controllen = sizeof controls[i]};
    }
    int count = recvmmsg(udp->fd, messages, READS_PER_ROUND, 0, NULL);
    received_count += (uint64_t)PH_MAX(count, 0);
    for (int i = 0; i < count && udp->fd >= 0; i++) {
        ph_udp_batch batch = {.remote = ph_addr_from(&senders[i].any),
                              .data = space[i],
                              .len = messages[i].msg_len,
                              .segment_bytes = messages[i].msg_len};
        read_control(&messages[i].msg_hdr, &batch);
        udp->callbacks->received(udp->context, udp, &batch);
    }
    if (udp->fd >= 0 && udp->callbacks->round_ended)
        udp->callbacks->round_ended(udp->context, udp);
}

static void set_option(int fd, int level, int name, int value) {
    setsockopt(fd, level, name, &value, sizeof value);
}

/* The options of a family that the socket lacks fail, which does no harm. */
static void set_options(int fd, int flags) {
    set_option(fd, IPPROTO_IPV6, IPV6_V6ONLY, (flags & PH_UDP_ONE_FAMILY) != 0);
    set_option(fd, IPPROTO_IPV6, IPV6_RECVPKTINFO, 1);
    set_option(fd, IPPROTO_IP, IP_PKTINFO, 1);
    set_option(fd, SOL_UDP, UDP_GRO, 1);
    set_option(fd, SOL_SOCKET, SO_RCVBUF, SOCKET_BUFFER_BYTES);
    set_option(fd, SOL_SOCKET, SO_SNDBUF, SOCKET_BUFFER_BYTES);
    if (flags & PH_UDP_DONT_FRAGMENT) {
        set_option(fd, IPPROTO_IP, IP_MTU_DISCOVER, IP_PMTUDISC_PROBE);
        set_option(fd, IPPROTO_IPV6, IPV6_MTU_DISCOVER, IPV6_PMTUDISC_PROBE);
        set_option(fd, IPPROTO_IPV6, IPV6_DONTFRAG, 1);
    }
    if (flags & PH_UDP_SHARE_PORT) {
        set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1);
        set_option(fd, SOL_SOCKET, SO_BROADCAST, 1);
    }
}

static int open_socket(ph_addr *address, int flags) {
    enum { KIND = SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC };
    static const uint8_t zeros[16];
    if (!ph_addr_is_wildcard(address) || flags & PH_UDP_ONE_FAMILY)
        return socket(address->any.sa_family, KIND, 0);
    int fd = socket(AF_INET6, KIND, 0);
    *address = ph_addr_of((ph_bytes){zeros, fd < 0 ? 4 : 16}, ph_addr_port(address));
    return fd < 0 ? socket(AF_INET, KIND, 0) : fd;
}

int ph_udp_open(uv_loop_t *loop, const ph_addr *address, int flags, const ph_udp_callbacks *callbacks, void *context,
                ph_udp **udp, ph_error *error) {
    ph_addr bound = *address;
    int fd = open_socket(&bound, flags);
    socklen_t len = ph_addr_len(&bound);
    if (fd >= 0)
        set_options(fd, flags);
    if (fd < 0 || bind(fd, &bound.any, len) || getsockname(fd, &bound.any, &len)) {
        int cause = errno;
        char text[PH_ADDR_TEXT_BYTES];
        if (fd >= 0)
            close(fd);
        if (cause == EADDRINUSE)
            return ph_fail(error, PH_ERR_PORT_IN_USE,
                           "UDP port %u is in use. Stop the program that has it, or choose another port.",
                           ph_addr_port(address));
        return ph_fail(error, PH_ERR_IO, "Cannot open UDP %s: %s.", ph_addr_text(text, address), strerror(cause));
    }
    ph_udp *opened = *udp = ph_alloc(sizeof *opened);
    *opened = (ph_udp){.fd = fd, .port = ph_addr_port(&bound), .callbacks = callbacks, .context = context};
    ph_poll_init(loop, &opened->poll, fd, opened);
    uv_poll_start(&opened->poll, UV_READABLE, on_readable);
    return 0;
}

static void on_closed(uv_handle_t *handle) {
    free(handle->data);
}

void ph_udp_close(ph_udp *udp) {
    if (!udp)
        return;
    uv_close((uv_handle_t *)&udp->poll, on_closed);
    close(udp->fd);
    udp->fd = -1;
}

void ph_udp_set_callbacks(ph_udp *udp, const ph_udp_callbacks *callbacks, void *context) {
    udp->callbacks = callbacks;
    udp->context = context;
}

static void add_control(struct msghdr *message, int level, int type, const void *value, size_t len) {
    struct cmsghdr *c = (struct cmsghdr *)(void *)((uint8_t *)message->msg_control + message->msg_controllen);
    *c = (struct cmsghdr){.cmsg_len = CMSG_LEN(len), .cmsg_level = level, .cmsg_type = type};
    memcpy(CMSG_DATA(c), value, len);
    message->msg_controllen += CMSG_SPACE(len);
}

/* Linux takes an IPv4 address, and IPv4's options, on a socket of both families as they are. */
static bool send_once(ph_udp *udp, const ph_udp_batch *batch, ph_bytes bytes, uint16_t segment_bytes) {
    control_space control = {0};
    struct iovec part = {(void *)bytes.data, bytes.len};
    struct msghdr message = {.msg_name = (void *)&batch->remote,
                             .msg_namelen = ph_addr_len(&batch->remote),
                             .msg_iov = &part,
                             .msg_iovlen = 1,
                             .msg_control = &control};
    bool v4 = batch->remote.any.sa_family == AF_INET;
    if (segment_bytes)
        add_control(&message, SOL_UDP, UDP_SEGMENT, &segment_bytes, sizeof segment_bytes);
    if (batch->ttl)
        add_control(&message, v4 ? IPPROTO_IP : IPPROTO_IPV6, v4 ? IP_TTL : IPV6_HOPLIMIT, &batch->ttl,
                    sizeof batch->ttl);
    if (ph_addr_is_unicast(&batch->local) && v4)
        add_control(&message, IPPROTO_IP, IP_PKTINFO, &(struct in_pktinfo){.ipi_spec_dst = batch->local.v4.sin_addr},
                    sizeof(struct in_pktinfo));
    else if (ph_addr_is_unicast(&batch->local))
        add_control(&message, IPPROTO_IPV6, IPV6_PKTINFO, &(struct in6_pktinfo){.ipi6_addr = batch->local.v6.sin6_addr},
                    sizeof(struct in6_pktinfo));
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

bool ph_udp_send_to(ph_udp *udp, const ph_addr *remote, ph_bytes datagram) {
    return ph_udp_send(udp, &(ph_udp_batch){.remote = *remote, .data = (uint8_t *)datagram.data, .len = datagram.len});
}

uint16_t ph_udp_port(const ph_udp *udp) {
    return udp->port;
}

void ph_udp_join(ph_udp *udp, const ph_addr *group, unsigned interface_index) {
    if (group->any.sa_family == AF_INET6) {
        struct ipv6_mreq request = {group->v6.sin6_addr, interface_index};
        setsockopt(udp->fd, IPPROTO_IPV6, IPV6_JOIN_GROUP, &request, sizeof request);
        return;
    }
    struct ip_mreqn request = {.imr_multiaddr = group->v4.sin_addr, .imr_ifindex = (int)interface_index};
    setsockopt(udp->fd, IPPROTO_IP, IP_ADD_MEMBERSHIP, &request, sizeof request);
}
