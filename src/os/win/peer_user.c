#include "os/peer_user.h"

#include "os/socket_list.h"
#include "os/win/system.h"

bool ph_peer_user_is_ours(const ph_addr *local, const ph_addr *peer) {
    ph_socket_list list;
    ph_socket_list_read(false, 0, &list);
    bool ours = false;
    for (size_t i = 0; i < list.count; i++)
        if (ph_addr_equal(&list.items[i].local, peer) && ph_addr_equal(&list.items[i].peer, local))
            ours |= ph_win_process_is_ours((DWORD)list.items[i].owner);
    free(list.items);
    return ours;
}
