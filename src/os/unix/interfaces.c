#include "os/interfaces.h"

#include <net/if.h>
#include <unistd.h>

unsigned ph_interfaces_index(const uv_interface_address_t *address) {
    return if_nametoindex(address->name);
}

ph_addr ph_interfaces_source(const ph_addr *remote) {
    ph_addr source = {0};
    socklen_t len = sizeof source;
    int fd = socket(remote->any.sa_family, SOCK_DGRAM, 0);
    if (fd < 0)
        return source;
    if (connect(fd, &remote->any, ph_addr_len(remote)) == 0)
        getsockname(fd, &source.any, &len);
    close(fd);
    return ph_addr_of(ph_addr_ip(&source), 0);
}
