#include "os/interfaces.h"

#include <net/if.h>
#include <unistd.h>
#include <uv.h>

size_t ph_interfaces_list(ph_interface out[PH_MAX_INTERFACES]) {
    uv_interface_address_t *all;
    int total;
    if (uv_interface_addresses(&all, &total))
        return 0;
    size_t count = 0;
    for (int i = 0; i < total && count < PH_MAX_INTERFACES; i++) {
        ph_interface found = {.address = ph_addr_from((const struct sockaddr *)&all[i].address),
                              .index = if_nametoindex(all[i].name)};
        if (found.address.any.sa_family == AF_INET) {
            found.broadcast = found.address;
            found.broadcast.v4.sin_addr.s_addr |= ~all[i].netmask.netmask4.sin_addr.s_addr;
        } else if (IN6_IS_ADDR_LINKLOCAL(&found.address.v6.sin6_addr)) {
            continue;
        }
        out[count++] = found;
    }
    uv_free_interface_addresses(all, total);
    return count;
}

bool ph_interfaces_have(const ph_addr *address) {
    ph_interface all[PH_MAX_INTERFACES];
    for (size_t i = ph_interfaces_list(all); i-- > 0;)
        if (ph_addr_same_ip(&all[i].address, address))
            return true;
    return ph_addr_is_loopback(address);
}

ph_addr ph_interfaces_source(const ph_addr *remote) {
    ph_addr source = {0};
    socklen_t len = sizeof source;
    int fd = socket(remote->any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return source;
    if (connect(fd, &remote->any, ph_addr_len(remote)) == 0)
        getsockname(fd, &source.any, &len);
    close(fd);
    return ph_addr_of(ph_addr_ip(&source), 0);
}
