#include "os/interfaces.h"

#include "os/win/socket_common.h"

#include <iphlpapi.h>

/* libuv gives the name that people see, such as "Wi-Fi". */
unsigned ph_interfaces_index(const uv_interface_address_t *address) {
    wchar_t alias[NDIS_IF_MAX_STRING_SIZE + 1] = L"";
    NET_LUID interface_id;
    NET_IFINDEX index = 0;
    MultiByteToWideChar(CP_UTF8, 0, address->name, -1, alias, NDIS_IF_MAX_STRING_SIZE);
    if (ConvertInterfaceAliasToLuid(alias, &interface_id) == NO_ERROR)
        ConvertInterfaceLuidToIndex(&interface_id, &index);
    return index;
}

bool ph_interfaces_is_preferred(const ph_interface *entry) {
    MIB_UNICASTIPADDRESS_ROW row = {.Address.Ipv6 = entry->address.v6, .InterfaceIndex = entry->index};
    return entry->address.any.sa_family != AF_INET6 || GetUnicastIpAddressEntry(&row) != NO_ERROR ||
           row.DadState == IpDadStatePreferred;
}

ph_addr ph_interfaces_source(const ph_addr *remote) {
    ph_addr target = *remote, source = {0};
    SOCKET socket = ph_win_socket_open(&target, SOCK_DGRAM, false);
    if (socket == INVALID_SOCKET)
        return source;
    if (connect(socket, &remote->any, ph_addr_len(remote)) == 0)
        getsockname(socket, &source.any, &(int){sizeof source});
    closesocket(socket);
    return ph_addr_of(ph_addr_ip(&source), 0);
}
