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

bool ph_interfaces_have(const ph_addr *address) {
    ph_interface all[PH_MAX_INTERFACES];
    for (size_t i = list(all, true); i-- > 0;)
        if (ph_addr_same_ip(&all[i].address, address))
            return true;
    return ph_addr_is_loopback(address);
}
