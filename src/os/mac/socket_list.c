/* Only this user's sockets show, and none that its process has closed. */
#include "os/socket_list.h"

#include "os/mac/descriptors.h"

typedef struct {
    bool udp;
    ph_buf entries;
} listing;

static ph_addr address_of(const struct in_sockinfo *socket, const struct in6_addr *ip, int port) {
    bool is_v4 = socket->insi_vflag == INI_IPV4; /* in the last four bytes */
    return ph_addr_of((ph_bytes){ip->s6_addr + (is_v4 ? 12 : 0), is_v4 ? 4 : 16}, ntohs((uint16_t)port));
}

static bool add(void *context, pid_t process, int fd) {
    listing *l = context;
    struct socket_fdinfo found;
    const struct socket_info *info = &found.psi;
    if (proc_pidfdinfo(process, fd, PROC_PIDFDSOCKETINFO, &found, sizeof found) != sizeof found ||
        (l->udp ? info->soi_kind != SOCKINFO_IN || info->soi_protocol != IPPROTO_UDP : info->soi_kind != SOCKINFO_TCP))
        return false;
    const struct in_sockinfo *in = l->udp ? &info->soi_proto.pri_in : &info->soi_proto.pri_tcp.tcpsi_ini;
    int state = !l->udp ? info->soi_proto.pri_tcp.tcpsi_state : in->insi_fport ? TSI_S_ESTABLISHED : TSI_S_LISTEN;
    ph_socket_entry entry = {.state = state == TSI_S_LISTEN        ? PH_SOCKET_WAITING
                                      : state == TSI_S_ESTABLISHED ? PH_SOCKET_CONNECTED
                                                                   : PH_SOCKET_CLOSING,
                             .local = address_of(in, &in->insi_laddr.ina_6, in->insi_lport),
                             .peer = address_of(in, &in->insi_faddr.ina_6, in->insi_fport),
                             .v6_only = !(in->insi_vflag & INI_IPV4),
                             .owner = process};
    if (state == TSI_S_LISTEN || state >= TSI_S_ESTABLISHED)
        ph_buf_put(&l->entries, &entry, sizeof entry);
    return false;
}

bool ph_socket_list_read(bool udp, uint16_t waiting_port PH_UNUSED, ph_socket_list *list) {
    listing l = {.udp = udp};
    ph_descriptors_find(PROX_FDTYPE_SOCKET, add, &l);
    *list = (ph_socket_list){(ph_socket_entry *)(void *)l.entries.data, l.entries.len / sizeof *list->items};
    return true;
}

void ph_socket_list_find_owners(ph_socket_list *list PH_UNUSED, int64_t process_id PH_UNUSED) {}

bool ph_socket_list_foreign_datagrams(uint64_t *count PH_UNUSED) {
    return false;
}
