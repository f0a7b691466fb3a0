#include "room/embedded_server.h"

#include "io/timer.h"
#include "os/interfaces.h"
#include "path/portmap.h"
#include "server/server.h"

/* Below the range that the system hands out, and above those of well-known games. */
enum { FIRST_PORT = 31000, PORTS = 1000, LOOK_EVERY_MS = 5000 };

/* Worst to best. */
typedef enum { MACHINE, LAN, IPV6, MAPPED, PUBLIC } reach;

struct ph_embedded_server {
    ph_server *server;
    ph_portmap *portmap;
    ph_timer *timer;
    ph_addr mapped, best;
    reach reach;
    void (*changed)(void *context);
    void *context;
};

static reach reach_of(const ph_addr *own) {
    if (ph_addr_is_public(own))
        return own->any.sa_family == AF_INET ? PUBLIC : IPV6;
    return LAN;
}

static reach choose(const ph_embedded_server *own, ph_addr *best) {
    ph_addr all[PH_MAX_INTERFACES];
    size_t count = ph_interfaces_offer(all);
    reach most = MACHINE;
    *best = ph_addr_loopback(AF_INET, 0);
    for (const ph_addr *each = all; each < all + count; each++) {
        if (reach_of(each) > most) {
            most = reach_of(each);
            *best = *each;
        }
    }
    *best = ph_addr_with_port(best, ph_server_port(own->server));
    if (most == PUBLIC || !ph_addr_is_public(&own->mapped))
        return most;
    *best = own->mapped;
    return MAPPED;
}

static void look(void *context) {
    ph_embedded_server *own = context;
    ph_addr was = own->best;
    own->reach = choose(own, &own->best);
    ph_timer_after(own->timer, LOOK_EVERY_MS);
    if (ph_addr_equal(&was, &own->best))
        return;
    if (own->portmap && ph_addr_is_set(&was))
        ph_portmap_refresh(own->portmap);
    own->changed(own->context);
}

static void on_mapped(void *context, const ph_addr *outside) {
    ph_embedded_server *own = context;
    own->mapped = outside ? *outside : (ph_addr){0};
    look(own);
}

int ph_embedded_server_new(uv_loop_t *loop, const ph_room_keys *keys, uint16_t port, bool port_mapping,
                           void (*changed)(void *context), void *context, ph_embedded_server **made, ph_error *error) {
    ph_server *server;
    ph_server_config config = {.only_room_key = keys->room.public_key};
    ph_addr_parse(&config.addr, "0.0.0.0", port ? port : FIRST_PORT + ph_load_be(keys->room.public_key, 2) % PORTS);
    int status = ph_server_new(loop, &config, &server, error);
    if (status == PH_ERR_PORT_IN_USE && !port) {
        config.addr = ph_addr_with_port(&config.addr, 0);
        status = ph_server_new(loop, &config, &server, error);
    }
    if (status)
        return status;
    ph_embedded_server *own = *made = ph_alloc(sizeof *own);
    *own = (ph_embedded_server){
        .server = server, .timer = ph_timer_new(loop, look, own), .changed = changed, .context = context};
    ph_addr best;
    reach unaided = choose(own, &best);
    if (port_mapping && unaided != PUBLIC && unaided != MACHINE)
        own->portmap = ph_portmap_new(loop, ph_server_port(server), true, on_mapped, own);
    else
        ph_timer_after(own->timer, 0);
    return 0;
}

void ph_embedded_server_close(ph_embedded_server *own) {
    if (!own)
        return;
    ph_portmap_close(own->portmap);
    ph_server_close(own->server);
    ph_timer_close(own->timer);
    free(own);
}

void ph_embedded_server_local(const ph_embedded_server *own, char out[PH_SERVER_BYTES]) {
    ph_addr local = ph_addr_loopback(AF_INET, ph_server_port(own->server));
    ph_addr_text(out, &local);
}

void ph_embedded_server_name(const ph_embedded_server *own, char out[PH_SERVER_BYTES]) {
    *out = '\0';
    if (ph_addr_is_set(&own->best))
        ph_addr_text(out, &own->best);
}

void ph_embedded_server_tell_reach(const ph_embedded_server *own, const ph_events *events) {
    static const char *const words[][2] = {
        [MACHINE] = {"machine", "This machine is on no network, so only its own users can join."},
        [LAN] = {"lan", "Only people on your own network can join: this machine has no public address, and the router "
                        "has opened no port to the internet so far. For friends elsewhere, turn on UPnP in the router, "
                        "or use a server."},
        [IPV6] = {"ipv6", "People on your own network can join. Friends elsewhere need IPv6, and your router must let "
                          "them in. If they cannot join, use a server."},
        [MAPPED] = {"mapped", "Your router opened a port, so friends anywhere can join."},
        [PUBLIC] = {"public",
                    "This machine has a public address, so friends anywhere can join unless a firewall blocks "
                    "the invite's port."},
    };
    ph_emit(events, "notice",
            json_pack("{ss ss ss*}", "reason", "reach", "reach", words[own->reach][0], "cause",
                      own->reach == LAN || own->reach == IPV6 ? "short_reach" : NULL),
            "%s", words[own->reach][1]);
}
