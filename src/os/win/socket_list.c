#include "os/socket_list.h"

#include <iphlpapi.h>

/* NULL if the system does not tell. Every kind of table starts with its number of rows. */
static DWORD *read_table(bool udp, bool only_waiting, ULONG family) {
    TCP_TABLE_CLASS kind = only_waiting ? TCP_TABLE_OWNER_PID_LISTENER : TCP_TABLE_OWNER_PID_ALL;
    DWORD *table = NULL, bytes = 0, status;
    do {
        table = ph_realloc(table, bytes += 4096, 1); /* it may grow between two calls */
        status = udp ? GetExtendedUdpTable(table, &bytes, FALSE, family, UDP_TABLE_OWNER_PID, 0)
                     : GetExtendedTcpTable(table, &bytes, FALSE, family, kind, 0);
    } while (status == ERROR_INSUFFICIENT_BUFFER);
    if (status == NO_ERROR)
        return table;
    free(table);
    return NULL;
}

#define END(ip, port) ph_addr_of((ph_bytes){(const uint8_t *)&(ip), sizeof(ip)}, ntohs((u_short)(port)))

static ph_socket_state state_of(DWORD state) {
    return state == MIB_TCP_STATE_LISTEN  ? PH_SOCKET_WAITING
           : state <= MIB_TCP_STATE_ESTAB ? PH_SOCKET_CONNECTED
                                          : PH_SOCKET_CLOSING;
}

static ph_socket_entry read_row(const void *table, bool udp, ULONG family, DWORD i) {
    if (udp && family == AF_INET) {
        const MIB_UDPROW_OWNER_PID *row = ((const MIB_UDPTABLE_OWNER_PID *)table)->table + i;
        return (ph_socket_entry){.local = END(row->dwLocalAddr, row->dwLocalPort), .owner = row->dwOwningPid};
    }
    if (udp) {
        const MIB_UDP6ROW_OWNER_PID *row = ((const MIB_UDP6TABLE_OWNER_PID *)table)->table + i;
        return (ph_socket_entry){.local = END(row->ucLocalAddr, row->dwLocalPort), .owner = row->dwOwningPid};
    }
    if (family == AF_INET) {
        const MIB_TCPROW_OWNER_PID *row = ((const MIB_TCPTABLE_OWNER_PID *)table)->table + i;
        return (ph_socket_entry){state_of(row->dwState), END(row->dwLocalAddr, row->dwLocalPort),
                                 END(row->dwRemoteAddr, row->dwRemotePort), .owner = row->dwOwningPid};
    }
    const MIB_TCP6ROW_OWNER_PID *row = ((const MIB_TCP6TABLE_OWNER_PID *)table)->table + i;
    return (ph_socket_entry){state_of(row->dwState), END(row->ucLocalAddr, row->dwLocalPort),
                             END(row->ucRemoteAddr, row->dwRemotePort), .owner = row->dwOwningPid};
}

bool ph_socket_list_read(bool udp, uint16_t waiting_port, ph_socket_list *list) {
    static const ULONG families[] = {AF_INET, AF_INET6};
    bool told = false;
    *list = (ph_socket_list){0};
    for (size_t f = 0; f < PH_COUNT(families); f++) {
        DWORD *table = read_table(udp, waiting_port != 0, families[f]);
        if (!table)
            continue;
        told = true;
        list->items = ph_realloc(list->items, list->count + *table + 1, sizeof *list->items);
        for (DWORD i = 0; i < *table; i++) {
            ph_socket_entry entry = read_row(table, udp, families[f], i);
            entry.v6_only = families[f] == AF_INET6; /* a socket of both families has a row in each table */
            if (!waiting_port || (entry.state == PH_SOCKET_WAITING && ph_addr_port(&entry.local) == waiting_port))
                list->items[list->count++] = entry;
        }
        free(table);
    }
    return told;
}

/* The tables name them already. */
void ph_socket_list_find_owners(ph_socket_list *list PH_UNUSED, int64_t process_id PH_UNUSED) {}

/* Windows does not promise that its counters include loopback, where a player at this machine would show. */
bool ph_socket_list_foreign_datagrams(uint64_t *count PH_UNUSED) {
    return false;
}
