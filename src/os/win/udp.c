#include "os/udp.h"

#include "os/interfaces.h"
#include "os/win/socket_common.h"

#include <mswsock.h>

enum {
    READS_PER_ROUND = 64,
    READ_BYTES = 65536,
    CONTROL_BYTES = 96,
    SOCKET_BUFFER_BYTES = 4 << 20,
    SYSTEM_TTL = 128,
};

struct ph_udp {
    uv_poll_t poll;
    SOCKET socket;
    LPFN_WSARECVMSG receive;
    bool is_v6;
    uint16_t port;
    const ph_udp_callbacks *callbacks;
    void *context;
};

typedef struct {
    _Alignas(WSACMSGHDR) char bytes[CONTROL_BYTES];
} control_space;

/* Windows tells where the packet was sent to, which for a group is no address of ours. */
static ph_addr asked_address(WSAMSG *message) {
    for (WSACMSGHDR *c = WSA_CMSG_FIRSTHDR(message); c; c = WSA_CMSG_NXTHDR(message, c)) {
        bool v4 = c->cmsg_level == IPPROTO_IP && c->cmsg_type == IP_PKTINFO;
        if (!v4 && !(c->cmsg_level == IPPROTO_IPV6 && c->cmsg_type == IPV6_PKTINFO))
            continue;
        ph_addr asked = ph_addr_of((ph_bytes){WSA_CMSG_DATA(c), v4 ? 4 : 16}, 0);
        return ph_addr_is_unicast(&asked) ? asked : (ph_addr){0};
    }
    return (ph_addr){0};
}

/* What ICMP says of an earlier packet. A punch draws many such answers, and none concerns the next datagram. */
static bool is_stale_report(int code) {
    return code == WSAECONNRESET || code == WSAENETRESET || code == WSAEMSGSIZE;
}

static void on_readable(uv_poll_t *poll, int status PH_UNUSED, int events PH_UNUSED) {
    static uint8_t space[READ_BYTES]; /* shared by all sockets, as there is one loop thread */
    ph_udp *udp = poll->data;
    for (int i = 0; i < READS_PER_ROUND && udp->socket != INVALID_SOCKET; i++) {
        control_space control;
        ph_addr sender = {0};
        WSAMSG message = {.name = &sender.any,
                          .namelen = sizeof sender,
                          .lpBuffers = &(WSABUF){READ_BYTES, (char *)space},
                          .dwBufferCount = 1,
                          .Control = {sizeof control, control.bytes}};
        DWORD len;
        if (udp->receive(udp->socket, &message, &len, NULL, NULL)) {
            if (is_stale_report(WSAGetLastError()))
                continue;
            break;
        }
        ph_udp_batch batch = {.remote = ph_addr_from(&sender.any),
                              .local = asked_address(&message),
                              .data = space,
                              .len = len,
                              .segment_bytes = len};
        udp->callbacks->received(udp->context, udp, &batch);
    }
    if (udp->socket != INVALID_SOCKET && udp->callbacks->round_ended)
        udp->callbacks->round_ended(udp->context, udp);
}

static void switch_off(SOCKET socket, DWORD code) {
    WSAIoctl(socket, code, &(BOOL){FALSE}, sizeof(BOOL), NULL, 0, &(DWORD){0}, NULL, NULL);
}

/* The options of a family that the socket lacks fail, which does no harm. */
static void set_options(SOCKET socket, int flags) {
    switch_off(socket, SIO_UDP_CONNRESET);
    switch_off(socket, _WSAIOW(IOC_VENDOR, 15)); /* SIO_UDP_NETRESET: punching uses up TTLs on purpose */
    ph_win_socket_set(socket, IPPROTO_IPV6, IPV6_PKTINFO, 1);
    ph_win_socket_set(socket, IPPROTO_IP, IP_PKTINFO, 1);
    ph_win_socket_set(socket, SOL_SOCKET, SO_RCVBUF, SOCKET_BUFFER_BYTES);
    ph_win_socket_set(socket, SOL_SOCKET, SO_SNDBUF, SOCKET_BUFFER_BYTES);
    if (flags & PH_UDP_DONT_FRAGMENT) {
        ph_win_socket_set(socket, IPPROTO_IP, IP_DONTFRAGMENT, 1);
        ph_win_socket_set(socket, IPPROTO_IPV6, IPV6_DONTFRAG, 1);
    }
    if (flags & PH_UDP_SHARE_PORT) {
        ph_win_socket_set(socket, SOL_SOCKET, SO_REUSEADDR, 1);
        ph_win_socket_set(socket, SOL_SOCKET, SO_BROADCAST, 1);
    }
}

/* 0 or a cause. */
static int open_socket(ph_udp *udp, ph_addr bound, int flags) {
    if (!(flags & PH_UDP_SHARE_PORT) && ph_win_port_is_taken(true, &bound))
        return UV_EADDRINUSE;
    if ((udp->socket = ph_win_socket_open(&bound, SOCK_DGRAM, !(flags & PH_UDP_ONE_FAMILY))) == INVALID_SOCKET)
        return ph_win_socket_cause();
    set_options(udp->socket, flags);
    if (bind(udp->socket, &bound.any, ph_addr_len(&bound)) ||
        getsockname(udp->socket, &bound.any, &(int){sizeof bound}) ||
        WSAIoctl(udp->socket, SIO_GET_EXTENSION_FUNCTION_POINTER, &(GUID)WSAID_WSARECVMSG, sizeof(GUID), &udp->receive,
                 sizeof udp->receive, &(DWORD){0}, NULL, NULL))
        return ph_win_socket_cause();
    udp->is_v6 = bound.any.sa_family == AF_INET6;
    udp->port = ph_addr_port(&bound);
    return 0;
}

int ph_udp_open(uv_loop_t *loop, const ph_addr *address, int flags, const ph_udp_callbacks *callbacks, void *context,
                ph_udp **opened, ph_error *error) {
    ph_udp *udp = ph_alloc(sizeof *udp);
    *udp = (ph_udp){.poll.data = udp, .socket = INVALID_SOCKET, .callbacks = callbacks, .context = context};
    int cause = open_socket(udp, *address, flags);
    if (!cause && !(cause = uv_poll_init_socket(loop, &udp->poll, udp->socket))) {
        uv_poll_start(&udp->poll, UV_READABLE, on_readable);
        *opened = udp;
        return 0;
    }
    if (udp->socket != INVALID_SOCKET)
        closesocket(udp->socket);
    free(udp);
    /* "Access denied" is said of a port that is held exclusively, or reserved for Hyper-V. */
    return ph_udp_explain(error, address, cause == UV_EACCES ? UV_EADDRINUSE : cause);
}

static void on_closed(uv_handle_t *handle) {
    free(handle->data);
}

void ph_udp_close(ph_udp *udp) {
    if (!udp)
        return;
    uv_close((uv_handle_t *)&udp->poll, on_closed);
    closesocket(udp->socket);
    udp->socket = INVALID_SOCKET;
}

void ph_udp_set_callbacks(ph_udp *udp, const ph_udp_callbacks *callbacks, void *context) {
    udp->callbacks = callbacks;
    udp->context = context;
}

/* A socket of both families takes an IPv4 address only in its mapped form. */
static ph_addr as_socket_wants(const ph_udp *udp, const ph_addr *address) {
    if (!udp->is_v6 || address->any.sa_family != AF_INET)
        return *address;
    ph_addr mapped = {.v6 = {.sin6_family = AF_INET6, .sin6_port = address->v4.sin_port}};
    memset(mapped.v6.sin6_addr.s6_addr + 10, 0xff, 2);
    memcpy(mapped.v6.sin6_addr.s6_addr + 12, &address->v4.sin_addr, 4);
    return mapped;
}

static ULONG put_source(control_space *control, const ph_addr *source) {
    bool v4 = source->any.sa_family == AF_INET;
    _Static_assert(IP_PKTINFO == IPV6_PKTINFO, "only the level tells the two apart");
    size_t len = v4 ? sizeof(IN_PKTINFO) : sizeof(IN6_PKTINFO);
    WSACMSGHDR *header = (WSACMSGHDR *)(void *)control->bytes;
    *header = (WSACMSGHDR){WSA_CMSG_LEN(len), v4 ? IPPROTO_IP : IPPROTO_IPV6, IP_PKTINFO};
    memcpy(WSA_CMSG_DATA(header), ph_addr_ip(source).data, ph_addr_ip(source).len);
    return (ULONG)WSA_CMSG_SPACE(len);
}

static bool send_one(ph_udp *udp, const ph_udp_batch *batch, ph_bytes datagram) {
    ph_addr to = as_socket_wants(udp, &batch->remote);
    WSABUF part = {(ULONG)datagram.len, (char *)datagram.data};
    DWORD len;
    if (ph_addr_is_unicast(&batch->local)) {
        control_space control = {0};
        WSAMSG message = {&to.any, ph_addr_len(&to), &part, 1, {put_source(&control, &batch->local), control.bytes}, 0};
        if (WSASendMsg(udp->socket, &message, 0, &len, NULL, NULL) == 0)
            return true;
        if (WSAGetLastError() != WSAEINVAL) /* which is said of a network's broadcast address as the source */
            return false;
    }
    return WSASendTo(udp->socket, &part, 1, &len, 0, &to.any, ph_addr_len(&to), NULL, NULL) == 0;
}

static void set_ttl(ph_udp *udp, int ttl) {
    ph_win_socket_set(udp->socket, IPPROTO_IP, IP_TTL, ttl);
    ph_win_socket_set(udp->socket, IPPROTO_IPV6, IPV6_UNICAST_HOPS, ttl);
}

bool ph_udp_send(ph_udp *udp, const ph_udp_batch *batch) {
    if (batch->ttl)
        set_ttl(udp, batch->ttl);
    if (batch->local.any.sa_family == AF_INET && IN_MULTICAST(ntohl(batch->remote.v4.sin_addr.s_addr)))
        ph_win_socket_set(udp->socket, IPPROTO_IP, IP_MULTICAST_IF, (int)batch->local.v4.sin_addr.s_addr);
    ph_udp_batch cut = *batch;
    cut.segment_bytes = batch->segment_bytes ? batch->segment_bytes : batch->len;
    bool sent = true;
    if (!batch->len)
        sent = send_one(udp, batch, (ph_bytes){batch->data, 0});
    for (ph_bytes datagram = {0}; batch->len && ph_udp_next(&cut, &datagram);)
        sent &= send_one(udp, batch, datagram);
    if (batch->ttl)
        set_ttl(udp, SYSTEM_TTL);
    return sent;
}

uint16_t ph_udp_port(const ph_udp *udp) {
    return udp->port;
}

void ph_udp_join(ph_udp *udp, const ph_addr *group, unsigned interface_index) {
    if (group->any.sa_family == AF_INET6) {
        struct ipv6_mreq request = {group->v6.sin6_addr, interface_index};
        setsockopt(udp->socket, IPPROTO_IPV6, IPV6_JOIN_GROUP, (const char *)&request, sizeof request);
        return;
    }
    ph_interface all[PH_MAX_INTERFACES];
    for (size_t i = 0, count = ph_interfaces_list(all); i < count; i++) {
        if (all[i].index != interface_index || all[i].address.any.sa_family != AF_INET)
            continue;
        struct ip_mreq request = {group->v4.sin_addr, all[i].address.v4.sin_addr};
        setsockopt(udp->socket, IPPROTO_IP, IP_ADD_MEMBERSHIP, (const char *)&request, sizeof request);
        return;
    }
}
