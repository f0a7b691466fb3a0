#include "nodera/reservations.h"

#include "io/timer.h"
#include "wire/record.h"

#include <sys/queue.h>

enum {
    ANSWER_MS = 10000,
    RENEW_MS = 240000, /* a stock relay's reservation dies unseen after 300 s */
    FIRST_RETRY_MS = 500,
    LAST_RETRY_MS = 30000,
    MAX_FRAME_BYTES = 256 << 10,
};

typedef struct slot {
    ph_reservations *owner;
    ph_service_addr relay;
    uint8_t world[PH_HASH_BYTES], proof[PH_HASH_BYTES];
    ph_conn *conn;
    ph_timer *timer;
    uint64_t retry_ms;
    bool granted, wanted;
    LIST_ENTRY(slot) entry;
} slot;

struct ph_reservations {
    uv_loop_t *loop;
    ph_node_id self;
    LIST_HEAD(, slot) slots;
    const ph_reservations_callbacks *callbacks;
    void *context;
};

static void on_failed(void *context, int status PH_UNUSED) {
    slot *s = context;
    ph_conn_close(s->conn);
    s->conn = NULL;
    ph_timer_after(s->timer, s->retry_ms);
    s->retry_ms = PH_MIN(2 * s->retry_ms, LAST_RETRY_MS);
}

static void take(slot *s, const ph_message *message) {
    const ph_reservations *owner = s->owner;
    const ph_relay_reservation *terms = ph_as_relay_reservation(message);
    const ph_relay_incoming *incoming = ph_as_relay_incoming(message);
    if (terms && terms->accepted && terms->proof.len == sizeof s->proof) {
        memcpy(s->proof, terms->proof.data, sizeof s->proof);
        s->granted = true;
        ph_timer_after(s->timer, RENEW_MS);
    } else if (incoming && s->granted && ph_bytes_equal(incoming->proof, (ph_bytes){s->proof, sizeof s->proof})) {
        ph_conn *conn = s->conn;
        s->conn = NULL;
        s->retry_ms = FIRST_RETRY_MS;
        ph_timer_after(s->timer, 0);
        owner->callbacks->incoming(owner->context, conn, &incoming->source);
    } else if (ph_as_service_drain_notice(message)) {
        ph_addr address = ph_conn_peer(s->conn);
        owner->callbacks->draining(owner->context, &s->relay, &address, message->body);
    } else if (terms || incoming) {
        on_failed(s, 0);
    }
}

static size_t on_input(void *context, ph_bytes input) {
    slot *s = context;
    size_t used = 0;
    ph_bytes frame;
    ph_record_state state;
    while (s->conn && (state = ph_record_take(input, &used, MAX_FRAME_BYTES, &frame)) != PH_RECORD_PARTIAL) {
        ph_message message;
        if (state == PH_RECORD_TOO_LARGE) {
            on_failed(s, 0);
        } else if (ph_message_read(&message, ph_nodera_kinds, frame)) {
            take(s, &message);
            ph_message_free(&message);
        }
    }
    return used;
}

static void on_timer(void *context) {
    static const ph_conn_callbacks callbacks = {.input = on_input, .failed = on_failed};
    slot *s = context;
    if (s->conn && !s->granted) {
        on_failed(s, UV_ETIMEDOUT);
        return;
    }
    if (s->conn)
        s->retry_ms = FIRST_RETRY_MS;
    ph_conn_close(s->conn);
    ph_bytes world = {s->world, sizeof s->world};
    ph_buf record = {0};
    size_t begun = ph_record_begin(&record);
    ph_put_relay_reserve(
        &record, &(ph_relay_reserve){.network = ph_world_network(world), .world = world, .peer = s->owner->self});
    ph_record_end(&record, begun);
    s->granted = false;
    s->conn = ph_conn_connect_name(s->owner->loop, s->relay.host, s->relay.port, &callbacks, s);
    ph_conn_write(s->conn, ph_buf_bytes(&record));
    ph_buf_free(&record);
    ph_timer_after(s->timer, ANSWER_MS);
}

static void want(ph_reservations *reservations, const ph_service_addr *relay, const uint8_t *world) {
    slot *s;
    LIST_FOREACH (s, &reservations->slots, entry)
        if (ph_service_addr_equal(&s->relay, relay) && memcmp(s->world, world, sizeof s->world) == 0)
            break;
    if (!s) {
        s = ph_memdup(&(slot){.owner = reservations, .relay = *relay, .retry_ms = FIRST_RETRY_MS}, sizeof *s);
        memcpy(s->world, world, sizeof s->world);
        s->timer = ph_timer_new(reservations->loop, on_timer, s);
        ph_timer_after(s->timer, 0);
        LIST_INSERT_HEAD(&reservations->slots, s, entry);
    }
    s->wanted = true;
}

void ph_reservations_set(ph_reservations *reservations, const ph_service_list *relays, ph_bytes worlds) {
    for (size_t at = 0; at < PH_MIN(worlds.len, PH_MAX_RESERVED_WORLDS * PH_HASH_BYTES); at += PH_HASH_BYTES)
        for (size_t i = 0; i < relays->count; i++)
            want(reservations, &relays->items[i], worlds.data + at);
    for (slot *s = LIST_FIRST(&reservations->slots), *next; s; s = next) {
        next = LIST_NEXT(s, entry);
        if (s->wanted) {
            s->wanted = false;
            continue;
        }
        LIST_REMOVE(s, entry);
        ph_conn_close(s->conn);
        ph_timer_close(s->timer);
        free(s);
    }
}

ph_reservations *ph_reservations_new(uv_loop_t *loop, const ph_node_id *self,
                                     const ph_reservations_callbacks *callbacks, void *context) {
    return ph_memdup(&(ph_reservations){.loop = loop, .self = *self, .callbacks = callbacks, .context = context},
                     sizeof(ph_reservations));
}

void ph_reservations_close(ph_reservations *reservations) {
    if (!reservations)
        return;
    ph_reservations_set(reservations, NULL, (ph_bytes){0});
    free(reservations);
}
