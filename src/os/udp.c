/* The calls of os/udp.h that are the same on every system. */
#include "os/udp.h"

int ph_udp_explain(ph_error *error, const ph_addr *address, int cause) {
    char text[PH_ADDR_TEXT_BYTES];
    if (cause == UV_EADDRINUSE)
        return ph_fail(error, PH_ERR_PORT_IN_USE,
                       "UDP port %u is in use. Stop the program that has it, or choose another port.",
                       ph_addr_port(address));
    return ph_fail(error, PH_ERR_IO, "Cannot open UDP %s: %s.", ph_addr_text(text, address), uv_strerror(cause));
}

bool ph_udp_send_to(ph_udp *udp, const ph_addr *remote, ph_bytes datagram) {
    return ph_udp_send(udp, &(ph_udp_batch){.remote = *remote, .data = (uint8_t *)datagram.data, .len = datagram.len});
}
