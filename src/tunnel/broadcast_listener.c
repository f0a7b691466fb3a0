#include "tunnel/broadcast_listener.h"

#include "base/rate.h"
#include "os/interfaces.h"
#include "os/socket_table.h"

/* Each costs a look at the system's tables. A game asks a few times when its list is opened. */
enum { CHECKS_PER_SECOND = 50 };

struct ph_broadcast_listener {
    uv_loop_t *loop;
    ph_udp *sockets[1 + PH_MAX_INTERFACES];
    size_t count;
    ph_rate checks;
    ph_broadcast_fn *heard;
    void *context;
};

static void on_received(void *context, ph_udp *socket PH_UNUSED, ph_udp_batch *batch) {
    ph_broadcast_listener *listener = context;
    if (!ph_rate_take(&listener->checks, 1, CHECKS_PER_SECOND, CHECKS_PER_SECOND, uv_now(listener->loop)) ||
        !ph_interfaces_have(&batch->remote))
        return;
    /* The game goes on to talk to loopback, from loopback. Its server must see the same player in both. */
    ph_addr asker = ph_socket_table_find(true, ph_addr_port(&batch->remote));
    if (asker.any.sa_family == AF_INET && ph_addr_is_loopback(&asker))
        batch->remote = asker;
    batch->local = (ph_addr){0};
    listener->heard(listener->context, batch);
}

static int listen_at(ph_broadcast_listener *listener, const ph_addr *ip, uint16_t port) {
    static const ph_udp_callbacks callbacks = {.received = on_received};
    ph_addr address = ph_addr_with_port(ip, port);
    int status = ph_udp_open(listener->loop, &address, PH_UDP_ONE_FAMILY, &callbacks, listener,
                             &listener->sockets[listener->count], NULL);
    listener->count += !status;
    return status;
}

ph_broadcast_listener *ph_broadcast_listener_new(uv_loop_t *loop, uint16_t port, ph_broadcast_fn *heard,
                                                 void *context) {
    ph_broadcast_listener *listener = ph_alloc(sizeof *listener);
    *listener = (ph_broadcast_listener){.loop = loop, .heard = heard, .context = context};
    ph_addr everyone = ph_addr_of(ph_text_bytes("\xff\xff\xff\xff"), 0);
    /* Windows binds no broadcast address, and gives broadcasts to a socket on the interface's own. */
    bool binds_broadcast = listen_at(listener, &everyone, port) != PH_ERR_IO;
    ph_interface all[PH_MAX_INTERFACES];
    for (size_t i = ph_interfaces_list(all); i-- > 0;)
        if (ph_addr_is_set(&all[i].broadcast) && (binds_broadcast || !ph_addr_is_loopback(&all[i].address)))
            listen_at(listener, binds_broadcast ? &all[i].broadcast : &all[i].address, port);
    return listener;
}

void ph_broadcast_listener_close(ph_broadcast_listener *listener) {
    for (size_t i = 0; listener && i < listener->count; i++)
        ph_udp_close(listener->sockets[i]);
    free(listener);
}
