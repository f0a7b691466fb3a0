#include "server/relay.h"

#include "os/udp.h"
#include "server/metrics.h"
#include "wire/probe.h"

#include <sodium.h>

enum {
    TCP_BACKLOG_BYTES = 128 << 10, /* past this a member's packets are dropped, as a router would */
    /* A source address can be forged, so strangers share a fixed table of buckets instead of getting one each. */
    STRANGER_BUCKETS = 1024,
    ANSWERS_PER_SECOND = 200,
};

struct ph_relay {
    uv_loop_t *loop;
    ph_udp *udp;
    uint64_t room_bytes_per_second;
    ph_map by_token, by_addr;
    ph_rate strangers[STRANGER_BUCKETS];
    uint8_t bucket_key[crypto_shorthash_KEYBYTES];
    uint64_t packets, bytes, dropped, probes;

    ph_seat *to; /* of what has gathered in `out` */
    ph_buf out;
    size_t segment_bytes;
};

static bool takes_udp(const ph_seat *seat) {
    return seat->by_udp && ph_addr_is_set(&seat->udp);
}

void ph_relay_flush(ph_relay *relay) {
    const ph_seat *to = relay->to;
    if (to && takes_udp(to))
        ph_udp_send(relay->udp, &(ph_udp_batch){.remote = to->udp,
                                                .local = to->udp_local,
                                                .data = relay->out.data,
                                                .len = relay->out.len,
                                                .segment_bytes = relay->segment_bytes});
    else if (to)
        ph_conn_write(to->conn, ph_buf_bytes(&relay->out));
    relay->to = NULL;
    relay->out.len = 0;
}

/* The datagrams of a batch have one size, but for a shorter last one. */
static bool can_join_batch(const ph_relay *relay, size_t bytes) {
    return bytes <= relay->segment_bytes && relay->out.len % relay->segment_bytes == 0 &&
           relay->out.len + bytes <= PH_MIN(PH_UDP_MAX_BATCH_BYTES, PH_UDP_MAX_SEGMENTS * relay->segment_bytes);
}

static bool within_budget(ph_relay *relay, ph_served_room *room, size_t bytes) {
    double rate = (double)relay->room_bytes_per_second;
    return !relay->room_bytes_per_second ||
           ph_rate_take(&room->relayed, (double)bytes, rate, rate + PH_UDP_MAX_BATCH_BYTES, uv_now(relay->loop));
}

void ph_relay_pass(ph_relay *relay, ph_seat *from, uint16_t number, ph_bytes payload) {
    ph_seat *to = number < from->room->seat_count ? from->room->seats[number] : NULL;
    size_t bytes = PH_RELAY_HEADER_BYTES + payload.len;
    if (to != relay->to || (to && takes_udp(to) && !can_join_batch(relay, bytes)))
        ph_relay_flush(relay);
    if (!to || to == from || payload.len > PH_RELAY_MAX_PAYLOAD_BYTES ||
        (!takes_udp(to) && ph_conn_backlog(to->conn) + relay->out.len > TCP_BACKLOG_BYTES) ||
        !within_budget(relay, from->room, bytes)) {
        relay->dropped++;
        return;
    }
    if (!relay->to)
        relay->segment_bytes = bytes;
    relay->to = to;
    relay->packets++;
    relay->bytes += payload.len;
    if (takes_udp(to)) {
        ph_buf_put_be(&relay->out, PH_RELAY_HEADER_BYTES, PH_RELAY_PACKET << 16 | from->number);
        ph_buf_put(&relay->out, payload.data, payload.len);
    } else {
        ph_room_packet_put(&relay->out, from->number, payload);
    }
}

static void answer(ph_relay *relay, const ph_udp_batch *asked, ph_bytes datagram) {
    ph_udp_send(relay->udp, &(ph_udp_batch){.remote = asked->remote,
                                            .local = asked->local,
                                            .data = (uint8_t *)datagram.data,
                                            .len = datagram.len});
}

static void answer_stranger(ph_relay *relay, const ph_udp_batch *asked, ph_bytes datagram) {
    ph_addr who = ph_addr_subscriber(&asked->remote);
    uint8_t hash[crypto_shorthash_BYTES];
    crypto_shorthash(hash, (const uint8_t *)&who, sizeof who, relay->bucket_key);
    if (ph_rate_take(&relay->strangers[ph_load_be(hash, 2) % STRANGER_BUCKETS], 1, ANSWERS_PER_SECOND,
                     ANSWERS_PER_SECOND, uv_now(relay->loop)))
        answer(relay, asked, datagram);
}

static void unbind(ph_relay *relay, ph_seat *seat) {
    if (seat && ph_addr_is_set(&seat->udp)) {
        ph_map_remove(&relay->by_addr, &seat->udp);
        seat->udp = (ph_addr){0};
    }
}

static void take_bind(ph_relay *relay, const ph_udp_batch *batch, ph_bytes bind) {
    ph_seat *seat = bind.len >= PH_RELAY_BIND_BYTES ? ph_map_get(&relay->by_token, bind.data + 1) : NULL;
    uint32_t number = seat ? (uint32_t)ph_load_be(bind.data + 1 + PH_RELAY_TOKEN_BYTES, 4) : 0;
    if (!seat || number <= seat->binds)
        return;
    ph_relay_flush(relay);
    unbind(relay, seat);
    unbind(relay, ph_map_get(&relay->by_addr, &batch->remote));
    seat->binds = number;
    seat->udp = batch->remote;
    seat->udp_local = batch->local;
    ph_map_add(&relay->by_addr, seat);
    batch->data[bind.data - batch->data] = PH_RELAY_BOUND;
    answer(relay, batch, bind);
}

static void on_received(void *context, ph_udp *udp PH_UNUSED, ph_udp_batch *batch) {
    ph_relay *relay = context;
    ph_seat *from = ph_map_get(&relay->by_addr, &batch->remote);
    for (ph_bytes datagram = {0}; ph_udp_next(batch, &datagram);) {
        char token[PH_PROBE_TOKEN_BYTES];
        uint8_t reply[PH_PROBE_MAX_BYTES];
        bool is_packet = datagram.len > PH_RELAY_HEADER_BYTES && datagram.data[0] == PH_RELAY_PACKET;
        if (is_packet && from) {
            ph_relay_pass(relay, from, (uint16_t)ph_load_be(datagram.data + 1, 2),
                          (ph_bytes){datagram.data + PH_RELAY_HEADER_BYTES, datagram.len - PH_RELAY_HEADER_BYTES});
        } else if (is_packet) {
            answer_stranger(relay, batch, (ph_bytes){&(uint8_t){PH_RELAY_UNBOUND}, 1});
        } else if (datagram.len && datagram.data[0] == PH_RELAY_BIND) {
            take_bind(relay, batch, datagram);
            from = ph_map_get(&relay->by_addr, &batch->remote);
        } else if (ph_probe_parse_echo(datagram, token)) {
            relay->probes++;
            answer_stranger(relay, batch, ph_probe_put_addr(reply, token, &batch->remote));
        }
    }
}

static void on_round_ended(void *context, ph_udp *udp PH_UNUSED) {
    ph_relay_flush(context);
}

int ph_relay_open(uv_loop_t *loop, const ph_addr *addr, uint64_t room_bytes_per_second, ph_relay **opened,
                  ph_error *error) {
    static const ph_udp_callbacks callbacks = {on_received, on_round_ended};
    ph_relay *relay = ph_alloc(sizeof *relay);
    int status = ph_udp_open(loop, addr, PH_UDP_DONT_FRAGMENT, &callbacks, relay, &relay->udp, error);
    if (status) {
        free(relay);
        return status;
    }
    relay->loop = loop;
    relay->room_bytes_per_second = room_bytes_per_second;
    relay->by_token = PH_MAP(ph_seat, token);
    relay->by_addr = PH_MAP(ph_seat, udp);
    crypto_shorthash_keygen(relay->bucket_key);
    *opened = relay;
    return 0;
}

void ph_relay_close(ph_relay *relay) {
    if (!relay)
        return;
    ph_udp_close(relay->udp);
    ph_map_free(&relay->by_token);
    ph_map_free(&relay->by_addr);
    ph_buf_free(&relay->out);
    free(relay);
}

void ph_relay_add(ph_relay *relay, ph_seat *seat) {
    randombytes_buf(seat->token, sizeof seat->token);
    ph_map_add(&relay->by_token, seat);
}

void ph_relay_remove(ph_relay *relay, ph_seat *seat) {
    unbind(relay, seat);
    ph_map_remove(&relay->by_token, seat->token);
}

void ph_relay_metrics(const ph_relay *relay, ph_buf *out) {
    ph_metrics_counter(out, "porthole_relay_packets_total", "Packets passed on.", relay->packets);
    ph_metrics_counter(out, "porthole_relay_bytes_total", "Their payload.", relay->bytes);
    ph_metrics_counter(out, "porthole_relay_dropped_total", "Packets for nobody, or past a limit.", relay->dropped);
    ph_metrics_counter(out, "porthole_probes_total", "Address probes.", relay->probes);
}
