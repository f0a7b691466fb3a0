#include "os/peer_user.h"

#include "os/socket_list.h"

/* The list holds no other user's sockets. */
bool ph_peer_user_is_ours(const ph_addr *local, const ph_addr *peer) {
    ph_socket_list list;
    bool found = false;
    ph_socket_list_read(false, 0, &list);
    for (size_t i = 0; !found && i < list.count; i++)
        found = ph_addr_equal(&list.items[i].local, peer) && ph_addr_equal(&list.items[i].peer, local);
    free(list.items);
    return found;
}
