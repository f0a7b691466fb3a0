#include "frp/frs1_stream.h"
#include "support/test.h"
#include "wire/cnew.h"

#include <sodium.h>

enum { MAX_IN_FLIGHT = 4096 };

typedef struct {
    uint64_t due_ms;
    size_t len;
    uint8_t bytes[PH_FRS1_MAX_BYTES];
} datagram;

/* One direction of a network that loses, repeats and reorders. */
typedef struct {
    uint64_t seed, now_ms, loss_percent, jitter_ms;
    datagram flying[MAX_IN_FLIGHT];
    size_t count;
} wire;

static wire ab, ba;
static ph_frs1 a, b;

static void put_on_wire(void *context, ph_bytes bytes) {
    wire *w = context;
    int copies = test_random_below(&w->seed, 100) < w->loss_percent ? 0 : 1;
    copies += w->loss_percent && test_random_below(&w->seed, 20) == 0;
    for (; copies && w->count < MAX_IN_FLIGHT; copies--) {
        datagram *d = &w->flying[w->count++];
        d->due_ms = w->now_ms + test_random_below(&w->seed, w->jitter_ms + 1);
        d->len = bytes.len;
        memcpy(d->bytes, bytes.data, bytes.len);
    }
}

static void deliver(wire *w, ph_frs1 *to) {
    size_t kept = 0;
    for (size_t i = 0; i < w->count; i++) {
        ph_frs1_frame frame;
        if (w->flying[i].due_ms > w->now_ms) {
            w->flying[kept++] = w->flying[i];
            continue;
        }
        assert_true(ph_frs1_parse((ph_bytes){w->flying[i].bytes, w->flying[i].len}, &frame));
        ph_frs1_on_frame(to, &frame, w->now_ms);
    }
    w->count = kept;
}

static void start(const char *key_a, const char *key_b, uint64_t seed, uint64_t loss_percent) {
    ph_frs1_free(&a);
    ph_frs1_free(&b);
    for (wire *w = &ab; w; w = w == &ab ? &ba : NULL) {
        w->seed = seed++;
        w->now_ms = w->count = 0;
        w->loss_percent = loss_percent;
        w->jitter_ms = loss_percent ? 12 : 0;
    }
    ph_frs1_init(&a, key_a, put_on_wire, &ab, 0);
    ph_frs1_init(&b, key_b, put_on_wire, &ba, 0);
}

static void step(void) {
    ba.now_ms = ab.now_ms += 5;
    ph_frs1_poll(&a, ab.now_ms);
    ph_frs1_poll(&b, ab.now_ms);
    deliver(&ab, &b);
    deliver(&ba, &a);
}

TEST(frames_are_these_bytes) {
    start(NULL, NULL, 1, 0);
    ph_queue_put(&a.output, "hi", 2);
    assert_int_equal(ph_frs1_poll(&a, 0), 150);
    assert_memory_equal(ab.flying[0].bytes, "FRS1\1\0\0\0\1\0\0\0\1\0\2hi", 17);
    deliver(&ab, &b);
    assert_memory_equal(ba.flying[0].bytes, "FRS1\0\0\0\0\1\0\0\0\2\0\0", 15);
    deliver(&ba, &a);
    assert_int_equal(ph_frs1_poll(&a, 10), 1000);
    ph_frs1_finish(&a, 10);
    ph_frs1_poll(&a, 10);
    assert_memory_equal(ab.flying[0].bytes, "FRS1\2\0\0\0\2\0\0\0\1\0\0", 15);
    ph_frs1_poll(&a, 5009);
    assert_int_equal(a.state, PH_FRS1_OPEN);
    ph_frs1_poll(&a, 5010);
    assert_int_equal(a.state, PH_FRS1_CLOSED);
    ph_frs1_frame frame;
    assert_false(ph_frs1_parse((ph_bytes){(const uint8_t *)"FRS1\1\0\0\0\1\0\0\0\1\0\2hi!", 18}, &frame));
}

TEST(a_sealed_payload_has_the_seq_as_its_nonce) {
    static const uint8_t plain[1185], nonce[12] = {0, 0, 0, 2};
    uint8_t key[32], expected[17];
    start("secret", "other", 1, 0);
    ph_queue_put(&a.output, plain, sizeof plain);
    ph_frs1_poll(&a, 0);
    crypto_hash_sha256(key, (const uint8_t *)"secret", 6);
    crypto_aead_chacha20poly1305_ietf_encrypt(expected, NULL, plain, 1, NULL, 0, NULL, nonce, key);
    assert_int_equal(ab.flying[0].len, 15 + 1200);
    assert_memory_equal(ab.flying[1].bytes + 15, expected, sizeof expected);
    deliver(&ab, &b);
    assert_int_equal(b.state, PH_FRS1_KEY_MISMATCH);
}

TEST(every_byte_arrives_in_order_over_a_bad_network) {
    static uint8_t sent[100000], got[sizeof sent];
    for (uint64_t seed = 1; seed <= 20; seed++) {
        uint64_t random = seed;
        const char *key = seed % 2 ? "key" : NULL;
        start(key, key, 2 * seed, seed);
        test_random_bytes(&random, sent, sizeof sent);
        ph_queue_put(&a.output, sent, sizeof sent);
        ph_queue_put(&b.output, sent, sizeof sent / 2);
        while (ab.now_ms < 50000 && (b.input.len < sizeof sent || a.input.len < sizeof sent / 2)) {
            step();
            assert_in_range(a.next - a.oldest, 0, PH_FRS1_WINDOW);
        }
        assert_int_equal(b.input.len + a.input.len, sizeof sent * 3 / 2);
        ph_queue_copy(&b.input, got, sizeof got);
        ph_queue_copy(&a.input, got, a.input.len);
        assert_memory_equal(got, sent, sizeof sent);
    }
}

TEST(a_full_buffer_acknowledges_nothing_that_it_drops) {
    static const uint8_t block[PH_FRS1_RECEIVE_BYTES + 5000];
    start(NULL, NULL, 1, 0);
    ph_queue_put(&a.output, block, sizeof block);
    for (int i = 0; i < 100; i++)
        step();
    size_t first = b.input.len;
    assert_in_range(first, PH_FRS1_RECEIVE_BYTES - 1200, PH_FRS1_RECEIVE_BYTES);
    ph_queue_consume(&b.input, first);
    for (int i = 0; i < 100; i++)
        step();
    assert_int_equal(first + b.input.len, sizeof block);
}

TEST(cnew_is_read_alike_however_it_is_cut) {
    static const char stream[] = "\0\0\0\4CNEW\0\0\0\0CNEW\0\0\0\4CNEW\0\0\0\1!\0\0\0\0\0\x10\0\1";
    for (size_t cut = 1; cut < sizeof stream; cut++) {
        ph_cnew reader = {0};
        ph_buf seen = {0};
        bool idle = true;
        for (size_t at = 0; at < sizeof stream - 1; at += cut) {
            ph_bytes input = {(const uint8_t *)stream + at, PH_MIN(cut, sizeof stream - 1 - at)}, data;
            for (ph_cnew_event event; (event = ph_cnew_take(&reader, idle, &input, &data));) {
                idle = event == PH_CNEW_END;
                ph_buf_put(&seen, event == PH_CNEW_DATA ? (const char *)data.data : &" < >X"[event],
                           event == PH_CNEW_DATA ? data.len : 1);
            }
        }
        assert_true(ph_bytes_equal(ph_buf_bytes(&seen), ph_text_bytes("<CNEW!>X")));
        ph_buf_free(&seen);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(frames_are_these_bytes),
        cmocka_unit_test(a_sealed_payload_has_the_seq_as_its_nonce),
        cmocka_unit_test(every_byte_arrives_in_order_over_a_bad_network),
        cmocka_unit_test(a_full_buffer_acknowledges_nothing_that_it_drops),
        cmocka_unit_test(cnew_is_read_alike_however_it_is_cut),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
