#include "path/puncher.h"

#include "base/log.h"

#include <sodium.h>

struct ph_puncher {
    uv_loop_t *loop;
    ph_endpoint *endpoint;
    ph_attachment *attachment;
    ph_punch core;
    ph_nat_probe *nat_probe;
    ph_udp **sockets; /* those kept from past rounds, then the present round's */
    size_t kept, count;
    const ph_puncher_callbacks *callbacks;
    void *context;
};

static void on_received(void *context, ph_udp *socket, ph_udp_batch *batch) {
    const ph_puncher *puncher = context;
    ph_attachment *attachment = puncher->attachment;
    for (ph_bytes packet = {0}; ph_udp_next(batch, &packet);) {
        if (ph_packet_tag(packet) && memcmp(ph_packet_tag(packet), attachment->tag, PH_PACKET_TAG_BYTES) == 0)
            attachment->packet(attachment, socket, batch, packet);
        else /* relayed by this member, or for it; no other path may keep the socket */
            ph_endpoint_receive(puncher->endpoint, packet);
    }
}

static const ph_udp_callbacks socket_callbacks = {.received = on_received};

static void add_socket(ph_puncher *puncher, ph_udp *socket) {
    puncher->sockets = ph_realloc(puncher->sockets, puncher->count + 1, sizeof *puncher->sockets);
    puncher->sockets[puncher->count++] = socket;
}

static void on_probed(void *context, const ph_nat_probe_result *result) {
    ph_puncher *puncher = context;
    char text[PH_ADDR_TEXT_BYTES];
    ph_log("punch round %u: NAT kind %d, mapped %s, step %u", puncher->core.round, result->nat.kind,
           ph_addr_text(text, &result->nat.mapped), result->nat.step);
    ph_udp *socket = ph_nat_probe_take_socket(puncher->nat_probe, &socket_callbacks, puncher);
    if (socket)
        add_socket(puncher, socket);
    ph_nat_probe_close(puncher->nat_probe);
    puncher->nat_probe = NULL;
    ph_punch_on_nat_probe(&puncher->core, &result->nat, uv_now(puncher->loop));
    puncher->callbacks->stirred(puncher->context);
}

static void nat_probe(void *context) {
    ph_puncher *puncher = context;
    ph_nat_probe_targets targets = ph_endpoint_nat_probe_targets(puncher->endpoint);
    puncher->nat_probe = ph_nat_probe_new(puncher->loop, &targets, on_probed, puncher);
}

static void send_signal(void *context, const ph_signal *signal) {
    ph_puncher *puncher = context;
    puncher->callbacks->signal(puncher->context, signal);
}

static void ping(void *context, size_t number, const ph_addr *to, bool opener) {
    ph_puncher *puncher = context;
    size_t index = puncher->kept + number;
    ph_udp *socket;
    if (index == puncher->count &&
        !ph_udp_open(puncher->loop, &(ph_addr){0}, PH_UDP_DONT_FRAGMENT, &socket_callbacks, puncher, &socket, NULL))
        add_socket(puncher, socket);
    /* A NAT that does not answer a trace goes uncounted, so every other round reaches one hop further. */
    int ttl = ph_candidates_opener_ttl(ph_endpoint_candidates(puncher->endpoint)) + (int)(puncher->core.failures % 2);
    if (index < puncher->count)
        puncher->callbacks->ping(puncher->context, puncher->sockets[index], to, opener ? ttl : 0);
}

static bool take_lot(void *context) {
    return ph_endpoint_take_lot(((ph_puncher *)context)->endpoint);
}

void ph_puncher_sweep(ph_puncher *puncher) {
    size_t count = 0, old = puncher->kept;
    for (size_t i = 0; i < puncher->count; i++) {
        if (i >= old || puncher->callbacks->is_used(puncher->context, puncher->sockets[i])) {
            puncher->sockets[count++] = puncher->sockets[i];
        } else {
            ph_udp_close(puncher->sockets[i]);
            puncher->kept--;
        }
    }
    puncher->count = count;
}

static void release(void *context) {
    ph_puncher *puncher = context;
    ph_nat_probe_close(puncher->nat_probe);
    puncher->nat_probe = NULL;
    puncher->kept = puncher->count;
    ph_puncher_sweep(puncher);
}

ph_puncher *ph_puncher_new(uv_loop_t *loop, ph_endpoint *endpoint, ph_attachment *attachment, bool leads,
                           const ph_puncher_callbacks *callbacks, void *context) {
    static const ph_punch_actions actions = {nat_probe, send_signal, ping, take_lot, release};
    ph_puncher *puncher = ph_alloc(sizeof *puncher);
    *puncher = (ph_puncher){.loop = loop,
                            .endpoint = endpoint,
                            .attachment = attachment,
                            .core = {.actions = &actions,
                                     .context = puncher,
                                     .leads = leads,
                                     .searches = ph_endpoint_settings(endpoint)->options.port_search,
                                     .random = randombytes_random()},
                            .callbacks = callbacks,
                            .context = context};
    return puncher;
}

void ph_puncher_close(ph_puncher *puncher) {
    ph_nat_probe_close(puncher->nat_probe);
    for (size_t i = 0; i < puncher->count; i++)
        ph_udp_close(puncher->sockets[i]);
    free(puncher->sockets);
    free(puncher);
}

ph_punch *ph_puncher_core(ph_puncher *puncher) {
    return &puncher->core;
}
