#include "os/interfaces.h"

#include <uv.h>

static size_t list(ph_interface out[PH_MAX_INTERFACES], bool with_link_local) {
    uv_interface_address_t *all;
    int total;
    if (uv_interface_addresses(&all, &total))
        return 0;
    size_t count = 0;
    for (int i = 0; i < total && count < PH_MAX_INTERFACES; i++) {
        ph_interface found = {.address = ph_addr_from((const struct sockaddr *)&all[i].address),
                              .index = ph_interfaces_index(&all[i])};
        if (found.address.any.sa_family == AF_INET) {
            found.broadcast = found.address;
            found.broadcast.v4.sin_addr.s_addr |= ~all[i].netmask.netmask4.sin_addr.s_addr;
        } else if (!with_link_local && IN6_IS_ADDR_LINKLOCAL(&found.address.v6.sin6_addr)) {
            continue;
        }
        out[count++] = found;
    }
    uv_free_interface_addresses(all, total);
    return count;
}

size_t ph_interfaces_list(ph_interface out[PH_MAX_INTERFACES]) {
    return list(out, false);
}

size_t ph_interfaces_offer(ph_addr out[PH_MAX_INTERFACES]) {
    enum { DEFAULT_V4, DEFAULT_V6, PUBLIC, PRIVATE, RANKS };
    /* Set aside for documentation, so the default route is the only one that leads there. */
    static const uint8_t anywhere[4] = {192, 0, 2, 1}, anywhere6[16] = {0x20, 0x01, 0x0d, 0xb8, 0xdb, [15] = 1};
    ph_addr to = ph_addr_of((ph_bytes){anywhere, 4}, 9), to6 = ph_addr_of((ph_bytes){anywhere6, 16}, 9);
    ph_addr source = ph_interfaces_source(&to), source6 = ph_interfaces_source(&to6);
    ph_interface all[PH_MAX_INTERFACES];
    size_t total = ph_interfaces_list(all), count = 0;
    for (int wanted = 0; wanted < RANKS; wanted++) {
        for (const ph_interface *each = all; each < all + total; each++) {
            int rank = ph_addr_same_ip(&each->address, &source)    ? DEFAULT_V4
                       : ph_addr_same_ip(&each->address, &source6) ? DEFAULT_V6
                       : ph_addr_is_public(&each->address)         ? PUBLIC
                                                                   : PRIVATE;
            if (rank == wanted && !ph_addr_is_loopback(&each->address) && ph_interfaces_is_preferred(each))
                out[count++] = each->address;
        }
    }
    return count;
}

bool ph_interfaces_have(const ph_addr *address) {
    ph_interface all[PH_MAX_INTERFACES];
    for (size_t i = list(all, true); i-- > 0;)
        if (ph_addr_same_ip(&all[i].address, address))
            return true;
    return ph_addr_is_loopback(address);
}
