/* What TCP and UDP share on Windows. */
#pragma once

#include "base/addr.h"

/* Windows lets a socket bind one address of a port that another has bound for all addresses, and the reverse. The more
 * particular one then takes the other's traffic, so this is asked first. */
bool ph_win_port_is_taken(bool udp, const ph_addr *address);

/* A socket that neither blocks nor is inherited. With `both_families` a wildcard in *address becomes IPv6's, if the
 * system has that. INVALID_SOCKET on failure. */
SOCKET ph_win_socket_open(ph_addr *address, int type, bool both_families);
void ph_win_socket_set(SOCKET socket, int level, int name, int value);

static inline int ph_win_socket_cause(void) {
    return uv_translate_sys_error(WSAGetLastError());
}
