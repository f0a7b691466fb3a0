#include "os/peer_user.h"

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/tcp.h>
#include <unistd.h>

bool ph_peer_user_is_ours(const ph_addr *local, const ph_addr *peer) {
    struct {
        struct nlmsghdr header;
        struct inet_diag_req_v2 body;
    } request = {{.nlmsg_len = sizeof request, .nlmsg_type = SOCK_DIAG_BY_FAMILY, .nlmsg_flags = NLM_F_REQUEST},
                 {.sdiag_family = (uint8_t)peer->any.sa_family,
                  .sdiag_protocol = IPPROTO_TCP,
                  .idiag_states = ~0U,
                  .id = {.idiag_sport = htons(ph_addr_port(peer)),
                         .idiag_dport = htons(ph_addr_port(local)),
                         .idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}}}};
    memcpy(request.body.id.idiag_src, ph_addr_ip(peer).data, ph_addr_ip(peer).len);
    memcpy(request.body.id.idiag_dst, ph_addr_ip(local).data, ph_addr_ip(local).len);
    struct {
        struct nlmsghdr header;
        struct inet_diag_msg body;
    } answer = {0};
    int diag = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    if (diag < 0)
        return false;
    bool answered =
        send(diag, &request, sizeof request, 0) > 0 && recv(diag, &answer, sizeof answer, 0) == sizeof answer;
    close(diag);
    /* A socket that its program has closed has no inode, and is reported as root's. */
    return answered && answer.header.nlmsg_type == SOCK_DIAG_BY_FAMILY && answer.body.idiag_state != TCP_LISTEN &&
           answer.body.idiag_inode && answer.body.idiag_uid == getuid();
}
