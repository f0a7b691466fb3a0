#include "doctor/doctor.h"

#include "dht/dht.h"
#include "directory/locate.h"
#include "doctor/diagnosis.h"
#include "io/conn.h"
#include "io/resolve.h"
#include "io/timer.h"
#include "os/interfaces.h"
#include "path/portmap.h"
#include "wire/room.h"
#include "wire/stun.h"

#include <stdio.h>

enum { ASK_MS = 4000 }; /* a server or a DHT that takes longer is of no use for a game */

struct ph_doctor {
    uv_loop_t *loop;
    char *server;
    ph_examination found;
    ph_nat_probe_targets targets;
    /* Each is NULL once its part is over. */
    ph_locate *locate;
    ph_conn *conn;
    ph_resolve *resolve;
    ph_dht *dht;
    ph_udp *dht_socket;
    ph_keypair dht_key; /* made up: what is looked for is only whether the look-up ends */
    ph_nat_probe *nat_probe;
    ph_portmap *portmap;
    ph_udp *mapped_socket;
    bool has_probed;
    uint64_t connected_ns;
    ph_timer *deadline, *advance;
    ph_doctor_done_fn *done;
    void *context;
};

void ph_doctor_close(ph_doctor *doctor) {
    if (!doctor)
        return;
    ph_locate_close(doctor->locate);
    ph_conn_close(doctor->conn);
    ph_resolve_close(doctor->resolve);
    ph_dht_close(doctor->dht);
    ph_udp_close(doctor->dht_socket);
    ph_nat_probe_close(doctor->nat_probe);
    ph_portmap_close(doctor->portmap);
    ph_udp_close(doctor->mapped_socket);
    ph_timer_close(doctor->deadline);
    ph_timer_close(doctor->advance);
    free(doctor->server);
    free(doctor);
}

static void on_probed(void *context, const ph_nat_probe_result *result) {
    ph_doctor *doctor = context;
    doctor->found.nat_probe = *result;
    doctor->found.probed = doctor->found.server_reachable || result->answers;
    doctor->found.outside_is_ours = ph_addr_is_public(&result->nat.mapped) && ph_interfaces_have(&result->nat.mapped);
    doctor->has_probed = true;
    ph_timer_after(doctor->advance, 0);
}

static void end_look_up(ph_doctor *doctor) {
    ph_dht_status status = ph_dht_describe(doctor->dht);
    doctor->found.dht_nodes = status.good_nodes;
    doctor->found.dht_read = status.has_read;
    ph_dht_witnesses(doctor->dht, doctor->targets.dht_nodes, PH_COUNT(doctor->targets.dht_nodes));
    ph_dht_close(doctor->dht);
    doctor->dht = NULL;
}

static void advance(void *context) {
    ph_doctor *doctor = context;
    if (doctor->dht && (ph_dht_describe(doctor->dht).has_read || !ph_timer_is_set(doctor->deadline)))
        end_look_up(doctor);
    if (!doctor->locate && !doctor->conn && !doctor->resolve && !doctor->dht && !doctor->nat_probe)
        doctor->nat_probe = ph_nat_probe_new(doctor->loop, &doctor->targets, on_probed, doctor);
    if (!doctor->has_probed || doctor->portmap)
        return;
    json_t *report = ph_diagnose(&doctor->found);
    doctor->done(doctor->context, report);
    json_decref(report);
    ph_doctor_close(doctor);
}

static void end_visit(ph_doctor *doctor, const char *failure) {
    snprintf(doctor->found.server_failure, sizeof doctor->found.server_failure, "%.200s", failure ? failure : "");
    doctor->found.server_reachable = !failure;
    ph_locate_close(doctor->locate);
    ph_conn_close(doctor->conn);
    doctor->locate = NULL;
    doctor->conn = NULL;
    ph_timer_after(doctor->advance, 0);
}

static void on_connected(void *context) {
    ((ph_doctor *)context)->connected_ns = uv_hrtime();
}

static size_t on_input(void *context, ph_bytes bytes) {
    ph_doctor *doctor = context;
    ph_room_frame frame;
    int taken = ph_room_frame_take(&bytes, &frame);
    if (taken > 0 && frame.type == PH_ROOM_CHALLENGE) {
        doctor->found.server_rtt_ms = (double)(uv_hrtime() - doctor->connected_ns) / 1e6;
        doctor->targets.probe = ph_conn_peer(doctor->conn);
        doctor->targets.second_probe_port = frame.second_probe_port;
        end_visit(doctor, NULL);
    } else if (taken) {
        end_visit(doctor, "what answers there is no Porthole server");
    }
    return 0;
}

static void on_failed(void *context, int status) {
    end_visit(context, uv_strerror(status));
}

static void on_located(void *context, const ph_addr *addrs, size_t count, const ph_error *error) {
    static const ph_conn_callbacks callbacks = {.connected = on_connected, .input = on_input, .failed = on_failed};
    ph_doctor *doctor = context;
    doctor->locate = NULL;
    if (error) {
        end_visit(doctor, error->message);
        return;
    }
    doctor->conn = ph_conn_connect(doctor->loop, addrs, count, NULL, &callbacks, doctor);
    ph_conn_write(doctor->conn, (ph_bytes){(const uint8_t *)PH_ROOM_PREFACE, PH_ROOM_PREFACE_BYTES});
}

static void on_stun_resolved(void *context, const ph_addr *addrs, size_t count, int status) {
    ph_doctor *doctor = context;
    doctor->resolve = NULL;
    if (!status)
        doctor->targets.stun = addrs[count > 1 && addrs[0].any.sa_family != AF_INET];
    ph_timer_after(doctor->advance, 0);
}

static void on_mapped(void *context, const ph_addr *outside) {
    ph_doctor *doctor = context;
    doctor->found.mapping_protocol = ph_portmap_protocol(doctor->portmap);
    doctor->found.mapped = outside ? *outside : (ph_addr){0};
    ph_portmap_close(doctor->portmap);
    doctor->portmap = NULL;
    ph_timer_after(doctor->advance, 0);
}

static void on_deadline(void *context) {
    ph_doctor *doctor = context;
    if (doctor->locate || doctor->conn)
        end_visit(doctor, "it does not answer");
    ph_resolve_close(doctor->resolve);
    on_stun_resolved(doctor, NULL, 0, UV_ETIMEDOUT);
}

static void look_at_interfaces(ph_examination *found) {
    ph_addr all[PH_MAX_INTERFACES];
    size_t count = ph_interfaces_offer(all);
    found->online = count > 0;
    while (count--)
        if (all[count].any.sa_family == AF_INET6 && ph_addr_is_public(&all[count]))
            found->ipv6 = all[count];
}

static void send_query(void *context, const ph_addr *to, ph_bytes datagram, bool is_first PH_UNUSED) {
    ph_udp_send_to(((ph_doctor *)context)->dht_socket, to, datagram);
}

static void on_datagrams(void *context, ph_udp *udp PH_UNUSED, ph_udp_batch *batch) {
    const ph_doctor *doctor = context;
    for (ph_bytes datagram = {0}; doctor->dht && ph_udp_next(batch, &datagram);)
        ph_dht_receive(doctor->dht, &batch->remote, datagram);
}

static void on_answered(void *context) {
    ph_timer_after(((ph_doctor *)context)->advance, 0);
}

static void look_up(ph_doctor *doctor, const char *contacts) {
    static const ph_udp_callbacks on_udp = {.received = on_datagrams};
    static const ph_dht_calls calls = {.send = send_query};
    if (ph_udp_open(doctor->loop, &(ph_addr){0}, 0, &on_udp, doctor, &doctor->dht_socket, NULL))
        return;
    ph_keypair_generate(&doctor->dht_key);
    doctor->found.dht_tried = true;
    doctor->dht = ph_dht_new(doctor->loop, &(ph_dht_config){contacts, &doctor->dht_key, &calls, on_answered, doctor});
}

static void ignore(void *context PH_UNUSED, ph_udp *udp PH_UNUSED, ph_udp_batch *batch PH_UNUSED) {}

ph_doctor *ph_doctor_new(uv_loop_t *loop, const ph_doctor_config *config, ph_doctor_done_fn *done, void *context) {
    static const ph_udp_callbacks deaf = {.received = ignore};
    ph_doctor *doctor = ph_alloc(sizeof *doctor);
    *doctor = (ph_doctor){.loop = loop,
                          .server = ph_strdup_or_null(config->server),
                          .deadline = ph_timer_new(loop, on_deadline, doctor),
                          .advance = ph_timer_new(loop, advance, doctor),
                          .done = done,
                          .context = context};
    doctor->found =
        (ph_examination){.server = doctor->server, .port_search = config->port_search, .firewall = ph_firewall_check()};
    look_at_interfaces(&doctor->found);
    if (doctor->server)
        doctor->locate = ph_locate_new(loop, doctor->server, strstr(doctor->server, "://") != NULL, on_located, doctor);
    if (!doctor->server && doctor->found.online && config->dht && !ph_dht_is_off(config->dht))
        look_up(doctor, config->dht);
    char host[PH_HOST_BYTES];
    uint16_t port = PH_STUN_PORT;
    if (config->stun && ph_host_port_split(config->stun, host, &port))
        doctor->resolve = ph_resolve_new(loop, host, port, on_stun_resolved, doctor);
    /* The port that is mapped for a moment is our own, so that no other program is exposed. */
    doctor->found.mapping_tried = config->port_mapping && doctor->found.online &&
                                  ph_udp_open(loop, &(ph_addr){0}, 0, &deaf, NULL, &doctor->mapped_socket, NULL) == 0;
    if (doctor->found.mapping_tried)
        doctor->portmap = ph_portmap_new(loop, ph_udp_port(doctor->mapped_socket), false, on_mapped, doctor);
    ph_timer_after(doctor->deadline, ASK_MS);
    ph_timer_after(doctor->advance, 0);
    return doctor;
}
