/* macOS gives an ordinary UDP socket no routers' errors, so one NAT is assumed. */
#include "os/traceroute.h"

ph_traceroute *ph_traceroute_new(uv_loop_t *loop PH_UNUSED, const ph_addr *target PH_UNUSED) {
    return NULL;
}

int ph_traceroute_outside_ttl(const ph_traceroute *trace PH_UNUSED) {
    return 2;
}

void ph_traceroute_close(ph_traceroute *trace PH_UNUSED) {}
