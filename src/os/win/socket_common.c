#include "os/win/socket_common.h"

#include "os/socket_list.h"

void ph_win_socket_set(SOCKET socket, int level, int name, int value) {
    setsockopt(socket, level, name, (const char *)&value, sizeof value);
}

static SOCKET open_family(int family, int type) {
    SOCKET socket = WSASocketW(family, type, 0, NULL, 0, WSA_FLAG_OVERLAPPED | WSA_FLAG_NO_HANDLE_INHERIT);
    if (socket != INVALID_SOCKET)
        ioctlsocket(socket, FIONBIO, &(u_long){1});
    return socket;
}

SOCKET ph_win_socket_open(ph_addr *address, int type, bool both_families) {
    static const uint8_t zeros[16];
    if (!both_families || !ph_addr_is_wildcard(address))
        return open_family(address->any.sa_family, type);
    SOCKET socket = open_family(AF_INET6, type);
    *address = ph_addr_of((ph_bytes){zeros, socket == INVALID_SOCKET ? 4 : 16}, ph_addr_port(address));
    if (socket == INVALID_SOCKET)
        return open_family(AF_INET, type);
    ph_win_socket_set(socket, IPPROTO_IPV6, IPV6_V6ONLY, 0);
    return socket;
}

bool ph_win_port_is_taken(bool udp, const ph_addr *address) {
    ph_socket_list list = {0};
    if (ph_addr_port(address))
        ph_socket_list_read(udp, ph_addr_port(address), &list);
    bool taken = false;
    for (size_t i = 0; i < list.count; i++) {
        const ph_addr *other = &list.items[i].local;
        taken |= ph_addr_is_wildcard(address) ||
                 (ph_addr_is_wildcard(other) && other->any.sa_family == address->any.sa_family);
    }
    free(list.items);
    return taken;
}
