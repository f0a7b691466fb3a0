#include "os/unix/descriptor.h"

#include <errno.h>
#include <sys/ioctl.h>

int ph_descriptor_prepare(int fd) {
    if (fd >= 0) {
        ioctl(fd, FIONBIO, &(int){1});
        ioctl(fd, FIOCLEX);
    }
    return fd;
}

int ph_descriptor_open_socket(ph_addr *addr, int type, bool widen) {
    static const uint8_t zeros[16];
    if (!widen || !ph_addr_is_wildcard(addr))
        return ph_descriptor_prepare(socket(addr->any.sa_family, type, 0));
    int fd = socket(AF_INET6, type, 0);
    bool has_v6 = fd >= 0 || errno != EAFNOSUPPORT;
    *addr = ph_addr_of((ph_bytes){zeros, has_v6 ? 16 : 4}, ph_addr_port(addr));
    return ph_descriptor_prepare(has_v6 ? fd : socket(AF_INET, type, 0));
}

int ph_descriptor_bind(int fd, const ph_addr *addr) {
    int result = bind(fd, &addr->any, ph_addr_len(addr));
    if (!result || errno != EADDRNOTAVAIL || !ph_addr_is_loopback(addr) || ph_addr_port(addr))
        return result;
    ph_addr plain = ph_addr_loopback(addr->any.sa_family, 0);
    return bind(fd, &plain.any, ph_addr_len(&plain));
}

void ph_descriptor_set_option(int fd, int level, int name, int value) {
    setsockopt(fd, level, name, &value, sizeof value);
}
