#include "os/socket_list.h"

#include "os/fs.h"
#include "os/linux/udp_count.h"

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <unistd.h>

static bool is_v6_only(const struct nlmsghdr *message, const struct inet_diag_msg *found) {
    const uint8_t *end = (const uint8_t *)message + message->nlmsg_len;
    for (const uint8_t *at = (const uint8_t *)(found + 1); at + NLA_HDRLEN < end;) {
        const struct nlattr *attribute = (const struct nlattr *)(const void *)at;
        if (attribute->nla_type == INET_DIAG_SKV6ONLY)
            return at[NLA_HDRLEN];
        at += NLA_ALIGN(PH_MAX(attribute->nla_len, NLA_HDRLEN));
    }
    return false;
}

static ph_socket_entry entry_of(struct nlmsghdr *message, int waiting_state) {
    const struct inet_diag_msg *found = NLMSG_DATA(message);
    size_t ip_bytes = found->idiag_family == AF_INET ? 4 : 16;
    return (ph_socket_entry){
        .state = found->idiag_state == waiting_state     ? PH_SOCKET_WAITING
                 : found->idiag_state == TCP_ESTABLISHED ? PH_SOCKET_CONNECTED
                                                         : PH_SOCKET_CLOSING,
        .local = ph_addr_of((ph_bytes){(const uint8_t *)found->id.idiag_src, ip_bytes}, ntohs(found->id.idiag_sport)),
        .peer = ph_addr_of((ph_bytes){(const uint8_t *)found->id.idiag_dst, ip_bytes}, ntohs(found->id.idiag_dport)),
        .v6_only = is_v6_only(message, found),
        .is_foreign = found->idiag_uid != getuid(),
        .key = found->idiag_inode};
}

static bool dump(int fd, uint8_t family, bool udp, uint16_t waiting_port, ph_buf *entries) {
    const uint32_t unborn = 1U << TCP_SYN_SENT | 1U << TCP_SYN_RECV, all = (1U << (TCP_CLOSING + 1)) - 1;
    int waiting_state = udp ? TCP_CLOSE : TCP_LISTEN;
    struct {
        struct nlmsghdr header;
        struct inet_diag_req_v2 body;
    } request = {
        {.nlmsg_len = sizeof request, .nlmsg_type = SOCK_DIAG_BY_FAMILY, .nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP},
        {.sdiag_family = family,
         .sdiag_protocol = udp ? IPPROTO_UDP : IPPROTO_TCP,
         .idiag_states = waiting_port ? 1U << waiting_state : all & ~unborn,
         .id.idiag_sport = htons(waiting_port)}};
    _Alignas(struct nlmsghdr) uint8_t answer[8192];
    if (send(fd, &request, sizeof request, 0) < 0)
        return false;
    for (ssize_t len; (len = recv(fd, answer, sizeof answer, 0)) > 0;) {
        for (struct nlmsghdr *m = (struct nlmsghdr *)(void *)answer; NLMSG_OK(m, (size_t)len); m = NLMSG_NEXT(m, len)) {
            if (m->nlmsg_type != SOCK_DIAG_BY_FAMILY)
                return m->nlmsg_type == NLMSG_DONE;
            ph_socket_entry entry = entry_of(m, waiting_state);
            ph_buf_put(entries, &entry, sizeof entry);
        }
    }
    return false;
}

bool ph_socket_list_read(bool udp, uint16_t waiting_port, ph_socket_list *list) {
    ph_buf entries = {0};
    int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    bool told = fd >= 0 && dump(fd, AF_INET, udp, waiting_port, &entries);
    if (fd >= 0) {
        dump(fd, AF_INET6, udp, waiting_port, &entries);
        close(fd);
    }
    *list = (ph_socket_list){(ph_socket_entry *)(void *)entries.data, entries.len / sizeof *list->items};
    return told;
}

/* Returns how many it found. */
static size_t find_sockets_of(ph_socket_list *list, int64_t process_id) {
    static const char start[] = "socket:[";
    char path[64], target[64];
    size_t found = 0;
    ph_fs_listing fds;
    int folder_len = snprintf(path, sizeof path, "/proc/%d/fd/", (int)process_id);
    ph_fs_list(path, &fds);
    for (size_t i = 0; i < fds.count; i++) {
        snprintf(path + folder_len, sizeof path - (size_t)folder_len, "%s", fds.names[i]);
        ssize_t len = readlink(path, target, sizeof target - 1);
        target[PH_MAX(len, 0)] = 0;
        uint64_t inode = strncmp(target, start, strlen(start)) == 0 ? strtoull(target + strlen(start), NULL, 10) : 0;
        for (size_t at = 0; inode && at < list->count; at++) {
            if (list->items[at].key == inode && !list->items[at].owner) {
                list->items[at].owner = process_id;
                found++;
            }
        }
    }
    ph_fs_listing_free(&fds);
    return found;
}

void ph_socket_list_find_owners(ph_socket_list *list, int64_t process_id) {
    if (process_id) {
        find_sockets_of(list, process_id);
        return;
    }
    ph_fs_listing processes;
    ph_fs_list("/proc", &processes);
    for (size_t i = 0, found = 0; i < processes.count && found < list->count; i++)
        if ((process_id = strtoll(processes.names[i], NULL, 10)))
            found += find_sockets_of(list, process_id);
    ph_fs_listing_free(&processes);
}

/* The number after the last line that starts with `label`. */
static bool add_counter(const char *path, const char *label, uint64_t *sum) {
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    uint64_t count = 0;
    for (char line[1024]; fgets(line, sizeof line, file);)
        if (strncmp(line, label, strlen(label)) == 0)
            count = strtoull(line + strlen(label), NULL, 10);
    fclose(file);
    *sum += count;
    return true;
}

bool ph_socket_list_foreign_datagrams(uint64_t *count) {
    uint64_t all = 0, ours = ph_udp_received_count();
    add_counter("/proc/net/snmp6", "Udp6InDatagrams", &all);
    bool told = add_counter("/proc/net/snmp", "Udp:", &all);
    *count = all > ours ? all - ours : 0;
    return told;
}
