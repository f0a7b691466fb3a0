#include "os/unix/udp.h"

#include "os/poll.h"
#include "os/unix/descriptor.h"

#include <errno.h>
#include <unistd.h>

enum { SOCKET_BUFFER_BYTES = 4 << 20 }; /* the system caps it at its own limit */

static void set_options(int fd, int flags) {
    ph_descriptor_set_option(fd, IPPROTO_IPV6, IPV6_V6ONLY, (flags & PH_UDP_ONE_FAMILY) != 0);
    ph_descriptor_set_option(fd, IPPROTO_IPV6, IPV6_RECVPKTINFO, 1);
    ph_descriptor_set_option(fd, IPPROTO_IP, IP_PKTINFO, 1);
    ph_descriptor_set_option(fd, SOL_SOCKET, SO_RCVBUF, SOCKET_BUFFER_BYTES);
    ph_descriptor_set_option(fd, SOL_SOCKET, SO_SNDBUF, SOCKET_BUFFER_BYTES);
    if (flags & PH_UDP_DONT_FRAGMENT)
        ph_descriptor_set_option(fd, IPPROTO_IPV6, IPV6_DONTFRAG, 1);
    if (flags & PH_UDP_SHARE_PORT) {
        ph_descriptor_set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1);
        ph_descriptor_set_option(fd, SOL_SOCKET, SO_BROADCAST, 1);
    }
    ph_udp_set_native_options(fd, flags);
}

int ph_udp_open(uv_loop_t *loop, const ph_addr *address, int flags, const ph_udp_callbacks *callbacks, void *context,
                ph_udp **opened, ph_error *error) {
    ph_addr bound = *address;
    int fd = ph_descriptor_open_socket(&bound, SOCK_DGRAM, !(flags & PH_UDP_ONE_FAMILY));
    socklen_t len = ph_addr_len(&bound);
    if (fd >= 0)
        set_options(fd, flags);
    if (fd < 0 || ph_descriptor_bind(fd, &bound) || getsockname(fd, &bound.any, &len)) {
        int cause = uv_translate_sys_error(errno);
        if (fd >= 0)
            close(fd);
        return ph_udp_explain(error, address, cause);
    }
    ph_udp *udp = *opened = ph_alloc(sizeof *udp);
    *udp = (ph_udp){.fd = fd,
                    .family = bound.any.sa_family,
                    .port = ph_addr_port(&bound),
                    .callbacks = callbacks,
                    .context = context};
    ph_poll_init(loop, &udp->poll, fd, udp);
    uv_poll_start(&udp->poll, UV_READABLE, ph_udp_on_readable);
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
