/* Two links in one process, whose relay is a pair of buffers. */
#include "link/link.h"

#include "io/timer.h"
#include "support/test.h"

enum { PATIENCE_MS = 60000, CHANNEL = 1 };

typedef struct side {
    ph_keypair keypair;
    ph_endpoint *endpoint;
    ph_link *link;
    ph_timer *delivery;
    ph_buf inbox;
    struct side *other;
    bool ready, ended;
    ph_link_end why;
    size_t received_bytes, awaited_bytes;
} side;

static uv_loop_t loop;
static side sides[2];
static const uint8_t secret[32] = {1};

static void deliver(void *context) {
    side *self = context;
    ph_buf packets = self->inbox;
    self->inbox = (ph_buf){0};
    for (ph_reader each = ph_reader_of(packets.data, packets.len); each.len;)
        ph_endpoint_receive(self->endpoint, ph_read_sized(&each, 2));
    ph_buf_free(&packets);
}

static void relay(void *context, uint16_t seat PH_UNUSED, ph_bytes bytes, size_t segment_bytes) {
    side *to = ((side *)context)->other;
    for (ph_reader rest = ph_reader_of(bytes.data, bytes.len); rest.len;)
        ph_buf_put_sized(&to->inbox, 2,
                         ph_read_bytes(&rest, segment_bytes ? PH_MIN(segment_bytes, rest.len) : rest.len));
    ph_timer_after(to->delivery, 1);
}

static void on_ready(void *context) {
    ((side *)context)->ready = true;
}

static void on_message(void *context, size_t channel, ph_bytes message) {
    assert_int_equal(channel, CHANNEL);
    ((side *)context)->received_bytes += message.len;
}

static void on_drained(void *context PH_UNUSED, size_t channel PH_UNUSED) {}

static void on_path_changed(void *context PH_UNUSED) {}

static void on_ended(void *context, ph_link_end why) {
    side *self = context;
    self->ended = true;
    self->why = why;
    ph_link_close(self->link, why);
    self->link = NULL;
}

/* Until the side is ready and has what it awaits, or its link has ended. */
static void run(const side *self) {
    uv_update_time(&loop);
    for (uint64_t deadline_ms = uv_now(&loop) + PATIENCE_MS;
         !self->ended && (!self->ready || self->received_bytes < self->awaited_bytes);) {
        assert_true(uv_now(&loop) < deadline_ms);
        uv_run(&loop, UV_RUN_ONCE);
    }
}

static int connect_sides(void **state PH_UNUSED) {
    static const ph_relay_carrier carrier = {.send = relay};
    static const ph_link_callbacks callbacks = {on_ready, on_message, on_drained, on_path_changed, on_ended};
    assert_int_equal(uv_loop_init(&loop), 0);
    for (size_t i = 0; i < 2; i++) {
        sides[i] = (side){.other = &sides[!i], .delivery = ph_timer_new(&loop, deliver, &sides[i])};
        ph_keypair_from_seed(&sides[i].keypair, (uint8_t[32]){(uint8_t)i});
    }
    for (side *self = sides; self < sides + 2; self++) {
        ph_link_config config = {&self->keypair, ph_node_id_of(self->keypair.public_key, 1),
                                 ph_node_id_of(self->other->keypair.public_key, 1), secret};
        ph_endpoint_config endpoint = {config.self, secret, {.relay_only = true}, &carrier, self};
        assert_int_equal(ph_endpoint_new(&loop, &endpoint, &self->endpoint, NULL), 0);
        self->link = ph_link_new(&loop, self->endpoint, &config, &callbacks, self);
        ph_link_set_seat(self->link, 0);
    }
    run(&sides[0]);
    run(&sides[1]);
    return sides[0].ended || sides[1].ended;
}

static int close_sides(void **state PH_UNUSED) {
    for (size_t i = 0; i < 2; i++) {
        ph_link_close(sides[i].link, PH_LINK_GOODBYE);
        ph_endpoint_close(sides[i].endpoint);
    }
    for (size_t i = 0; i < 2; i++) {
        ph_timer_close(sides[i].delivery);
        ph_buf_free(&sides[i].inbox);
    }
    uv_run(&loop, UV_RUN_DEFAULT);
    return uv_loop_close(&loop);
}

static void send_messages(size_t count, size_t each_bytes) {
    uint8_t *message = ph_alloc(each_bytes);
    for (size_t i = 0; i < count; i++)
        ph_link_send(sides[0].link, CHANNEL, (ph_bytes){message, each_bytes});
    sides[1].awaited_bytes += count * each_bytes;
    free(message);
}

TEST(seven_of_the_largest_messages_can_wait_and_all_arrive) {
    send_messages(7, PH_LINK_MAX_MESSAGE_BYTES);
    run(&sides[1]);
    assert_int_equal(sides[1].received_bytes, 7 * (4 << 20));
}

TEST(a_larger_message_ends_the_link_unread) {
    send_messages(1, (4 << 20) + 1);
    run(&sides[1]);
    assert_true(sides[1].ended);
    assert_int_equal(sides[1].why, PH_LINK_BROKEN);
    assert_int_equal(sides[1].received_bytes, 0);
}

TEST(a_backlog_past_the_limit_is_not_kept_and_ends_the_link) {
    send_messages(1000, 1 << 20);
    assert_in_range(ph_link_backlog(sides[0].link, CHANNEL), 0, 32 << 20);
    run(&sides[1]);
    assert_true(sides[0].ended && sides[1].ended);
    assert_int_equal(sides[0].why, PH_LINK_BROKEN);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(seven_of_the_largest_messages_can_wait_and_all_arrive, connect_sides,
                                        close_sides),
        cmocka_unit_test_setup_teardown(a_larger_message_ends_the_link_unread, connect_sides, close_sides),
        cmocka_unit_test_setup_teardown(a_backlog_past_the_limit_is_not_kept_and_ends_the_link, connect_sides,
                                        close_sides),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
