/* Without an administrator, only Windows' own ping tells who dropped a packet. It blocks, so it gets a thread. */
#include "os/traceroute.h"

#include "os/thread.h"

#include <iphlpapi.h>

#include <icmpapi.h>
#include <stdatomic.h>

enum { FIRST_TTL = 2, MAX_TTL = 8, WAIT_MS = 500 };

struct ph_traceroute {
    IPAddr target;
    atomic_int ttl, owners;
};

void ph_traceroute_close(ph_traceroute *trace) {
    if (trace && --trace->owners == 0)
        free(trace);
}

/* A router that answers from a private address is inside a NAT, or is one. */
static bool ends_inside(HANDLE icmp, const ph_traceroute *trace) {
    struct {
        ICMP_ECHO_REPLY reply;
        uint8_t quoted[64];
    } answer;
    IP_OPTION_INFORMATION options = {.Ttl = (UCHAR)trace->ttl};
    if (!IcmpSendEcho(icmp, trace->target, "", 1, &options, &answer, sizeof answer, WAIT_MS) ||
        answer.reply.Status != IP_TTL_EXPIRED_TRANSIT)
        return false;
    ph_addr router = ph_addr_of((ph_bytes){(const uint8_t *)&answer.reply.Address, 4}, 0);
    return !ph_addr_is_public(&router);
}

static void run(void *context) {
    ph_traceroute *trace = context;
    HANDLE icmp = IcmpCreateFile();
    if (icmp != INVALID_HANDLE_VALUE) {
        while (trace->ttl < MAX_TTL && trace->owners > 1 && ends_inside(icmp, trace))
            trace->ttl++;
        IcmpCloseHandle(icmp);
    }
    ph_traceroute_close(trace);
}

ph_traceroute *ph_traceroute_new(uv_loop_t *loop PH_UNUSED, const ph_addr *target) {
    if (target->any.sa_family != AF_INET)
        return NULL;
    ph_traceroute *trace = ph_alloc(sizeof *trace);
    *trace = (ph_traceroute){target->v4.sin_addr.s_addr, FIRST_TTL, 2};
    if (ph_thread_start(run, trace))
        return trace;
    free(trace);
    return NULL;
}

int ph_traceroute_outside_ttl(const ph_traceroute *trace) {
    return trace ? trace->ttl : FIRST_TTL;
}
