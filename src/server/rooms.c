#include "server/rooms.h"

#include "io/timer.h"
#include "server/admission.h"
#include "server/metrics.h"

#include <sodium.h>

enum {
    EXPIRY_MS = 1000,
    UNSENT_BYTES = 32 << 10,
    MAX_BACKLOG_BYTES = 256 << 10, /* twice what packets may take, so only a member that reads nothing gets here */
};

struct ph_rooms {
    uv_loop_t *loop;
    ph_admission admission;
    ph_room_table table;
    ph_relay *relay;
    ph_address_counts *connections;
    uint16_t second_probe_port;
    TAILQ_HEAD(, ph_seat) seats; /* the longest silent first */
    ph_timer *expiry_timer;
    ph_buf out;
    uint64_t members, entries, refusals;
};

static void tell(ph_seat *seat, const ph_room_frame *frame) {
    ph_buf *out = &seat->rooms->out;
    out->len = 0;
    ph_room_frame_put(out, frame);
    if (ph_conn_write(seat->conn, ph_buf_bytes(out)))
        return;
    /* It has missed news, and must enter again: the next check takes it for silent. */
    ph_conn_pause(seat->conn);
    seat->heard_ms = 0;
    TAILQ_REMOVE(&seat->rooms->seats, seat, entry);
    TAILQ_INSERT_HEAD(&seat->rooms->seats, seat, entry);
}

static void tell_others(const ph_seat *seat, const ph_room_frame *frame) {
    for (size_t i = 0; i < seat->room->seat_count; i++)
        if (seat->room->seats[i] && i != seat->number)
            tell(seat->room->seats[i], frame);
}

static void drop(ph_seat *seat) {
    ph_rooms *rooms = seat->rooms;
    ph_relay_flush(rooms->relay);
    if (seat->room) {
        rooms->members--;
        ph_relay_remove(rooms->relay, seat);
        ph_room_table_unseat(&rooms->table, seat);
    }
    TAILQ_REMOVE(&rooms->seats, seat, entry);
    ph_addr peer = ph_conn_peer(seat->conn);
    ph_address_counts_add(rooms->connections, &peer, -1);
    ph_conn_close(seat->conn);
    free(seat);
}

static void depart(ph_seat *seat, uint8_t flags) {
    if (seat->room)
        tell_others(seat, &(ph_room_frame){.type = PH_ROOM_DEPARTED, .node = seat->node, .flags = flags});
    drop(seat);
}

static void refuse(ph_seat *seat, ph_refusal reason) {
    seat->rooms->refusals++;
    tell(seat, &(ph_room_frame){.type = PH_ROOM_REFUSED, .reason = (uint8_t)reason});
    drop(seat);
}

static void welcome(ph_seat *seat) {
    ph_rooms *rooms = seat->rooms;
    ph_room_frame entered = {
        .type = PH_ROOM_ENTERED, .second_probe_port = rooms->second_probe_port, .observed = ph_conn_peer(seat->conn)};
    memcpy(entered.token, seat->token, sizeof entered.token);
    ph_admission_ticket(&rooms->admission, &seat->room->name, entered.ticket);
    rooms->out.len = 0;
    ph_room_frame_put(&rooms->out, &entered);
    for (size_t i = 0; i < seat->room->seat_count; i++) {
        const ph_seat *other = seat->room->seats[i];
        if (other && other != seat)
            ph_room_frame_put(&rooms->out,
                              &(ph_room_frame){.type = PH_ROOM_ARRIVED, .node = other->node, .seat = other->number});
    }
    ph_room_frame_put(&rooms->out, &(ph_room_frame){.type = PH_ROOM_LISTED});
    ph_conn_write(seat->conn, ph_buf_bytes(&rooms->out));
    tell_others(seat, &(ph_room_frame){.type = PH_ROOM_ARRIVED, .node = seat->node, .seat = seat->number});
}

static ph_refusal enter(ph_seat *seat, const ph_room_frame *frame) {
    ph_rooms *rooms = seat->rooms;
    ph_addr from = ph_conn_peer(seat->conn);
    uint64_t limit = rooms->admission.limits.address_connections;
    if (limit && ph_address_counts_get(rooms->connections, &from) > limit)
        return PH_REFUSAL_ADDRESS_LIMIT;
    ph_refusal refusal =
        ph_admission_judge(&rooms->admission, &rooms->table, frame, seat->nonce, &from, uv_now(rooms->loop));
    if (refusal)
        return refusal;
    ph_served_room *room = ph_room_table_find(&rooms->table, &frame->room);
    if (!room)
        room = ph_room_table_add(&rooms->table, &frame->room, &from);
    ph_seat *former = ph_served_room_find(room, &frame->node);
    seat->node = frame->node;
    ph_room_table_seat(room, seat);
    ph_relay_add(rooms->relay, seat);
    rooms->members++;
    rooms->entries++;
    if (former)
        refuse(former, PH_REFUSAL_REPLACED);
    welcome(seat);
    return 0;
}

static void challenge(ph_seat *seat) {
    const ph_admission *admission = &seat->rooms->admission;
    ph_room_frame frame = {.type = PH_ROOM_CHALLENGE,
                           .version = PH_ROOM_VERSION,
                           .flags = admission->wants_password ? PH_ROOM_WANTS_PASSWORD : 0,
                           .second_probe_port = seat->rooms->second_probe_port};
    randombytes_buf(seat->nonce, sizeof seat->nonce);
    memcpy(frame.nonce, seat->nonce, sizeof frame.nonce);
    memcpy(frame.salt, admission->salt, sizeof frame.salt);
    seat->challenged = true;
    tell(seat, &frame);
}

static ph_refusal handle(ph_seat *seat, const ph_room_frame *frame) {
    if (!seat->room)
        return frame->type == PH_ROOM_ENTER ? enter(seat, frame) : PH_REFUSAL_MALFORMED;
    if (frame->type == PH_ROOM_PACKET) {
        ph_relay_pass(seat->rooms->relay, seat, frame->seat, frame->payload);
    } else if (frame->type == PH_ROOM_PING) {
        tell(seat, &(ph_room_frame){.type = PH_ROOM_PONG});
    } else if (frame->type == PH_ROOM_DELIVERY) {
        ph_relay_flush(seat->rooms->relay);
        seat->by_udp = frame->flags & PH_ROOM_BY_UDP;
    }
    return 0;
}

static void note_activity(ph_seat *seat) {
    seat->heard_ms = uv_now(seat->rooms->loop);
    TAILQ_REMOVE(&seat->rooms->seats, seat, entry);
    TAILQ_INSERT_TAIL(&seat->rooms->seats, seat, entry);
}

static size_t on_input(void *context, ph_bytes bytes) {
    ph_seat *seat = context;
    ph_bytes rest = bytes;
    ph_refusal refusal = 0;
    if (!seat->challenged) {
        if (bytes.len < PH_ROOM_PREFACE_BYTES)
            return 0;
        rest = (ph_bytes){bytes.data + PH_ROOM_PREFACE_BYTES, bytes.len - PH_ROOM_PREFACE_BYTES};
        if (memcmp(bytes.data, PH_ROOM_MAGIC, PH_ROOM_MAGIC_BYTES) == 0)
            challenge(seat);
        else
            refusal = PH_REFUSAL_MALFORMED;
    }
    if (seat->room) /* before that, dribbling bytes buys no time */
        note_activity(seat);
    ph_room_frame frame;
    for (int taken; !refusal && (taken = ph_room_frame_take(&rest, &frame));)
        refusal = taken < 0 ? PH_REFUSAL_MALFORMED : handle(seat, &frame);
    ph_relay_flush(seat->rooms->relay);
    if (refusal && seat->room)
        depart(seat, 0);
    else if (refusal)
        refuse(seat, refusal);
    return bytes.len - rest.len;
}

static void on_failed(void *context, int status) {
    depart(context, status == UV_ETIMEDOUT ? PH_ROOM_WAS_SILENT : 0);
}

static void expire(void *context) {
    ph_rooms *rooms = context;
    uint64_t now_ms = uv_now(rooms->loop);
    ph_address_counts_prune(&rooms->admission.failures, now_ms);
    for (ph_seat *seat = TAILQ_FIRST(&rooms->seats), *next; seat && now_ms - seat->heard_ms >= PH_ROOM_SILENCE_MS;
         seat = next) {
        next = TAILQ_NEXT(seat, entry);
        depart(seat, PH_ROOM_WAS_SILENT);
    }
}

void ph_rooms_adopt(ph_rooms *rooms, ph_tcp *tcp) {
    static const ph_conn_callbacks callbacks = {.input = on_input, .failed = on_failed};
    ph_seat *seat = ph_alloc(sizeof *seat);
    seat->rooms = rooms;
    seat->heard_ms = uv_now(rooms->loop);
    seat->conn = ph_conn_adopt(tcp, &callbacks, seat);
    ph_conn_limit(seat->conn, 2 + PH_ROOM_MAX_FRAME_BYTES, MAX_BACKLOG_BYTES);
    ph_conn_limit_unsent(seat->conn, UNSENT_BYTES);
    ph_addr peer = ph_conn_peer(seat->conn);
    ph_address_counts_add(rooms->connections, &peer, 1);
    TAILQ_INSERT_TAIL(&rooms->seats, seat, entry);
}

ph_rooms *ph_rooms_new(uv_loop_t *loop, const ph_server_config *config, ph_relay *relay, uint16_t second_probe_port,
                       ph_address_counts *connections) {
    ph_rooms *rooms = ph_alloc(sizeof *rooms);
    *rooms = (ph_rooms){.loop = loop,
                        .table = ph_room_table_make(),
                        .relay = relay,
                        .connections = connections,
                        .second_probe_port = second_probe_port,
                        .expiry_timer = ph_timer_new(loop, expire, rooms)};
    TAILQ_INIT(&rooms->seats);
    ph_admission_init(&rooms->admission, config);
    ph_timer_every(rooms->expiry_timer, EXPIRY_MS);
    return rooms;
}

void ph_rooms_close(ph_rooms *rooms) {
    if (!rooms)
        return;
    for (ph_seat *seat = TAILQ_FIRST(&rooms->seats), *next; seat; seat = next) {
        next = TAILQ_NEXT(seat, entry);
        drop(seat);
    }
    ph_timer_close(rooms->expiry_timer);
    ph_admission_free(&rooms->admission);
    ph_room_table_free(&rooms->table);
    ph_buf_free(&rooms->out);
    free(rooms);
}

void ph_rooms_metrics(const ph_rooms *rooms, ph_buf *out) {
    ph_metrics_gauge(out, "porthole_rooms", "Open rooms.", rooms->table.by_name.count);
    ph_metrics_gauge(out, "porthole_members", "Members in them.", rooms->members);
    ph_metrics_counter(out, "porthole_entries_total", "Entries into rooms.", rooms->entries);
    ph_metrics_counter(out, "porthole_refusals_total", "Entries refused.", rooms->refusals);
}
