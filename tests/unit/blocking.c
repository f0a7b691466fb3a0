#include "io/blocking.h"

#include "base/util.h"
#include "support/test.h"

#include <stdatomic.h>

static uv_sem_t gate, released;
static atomic_int started;

static void wait_at_gate(void *data) {
    started++;
    uv_sem_wait(&gate);
    *(int *)data += 1;
}

static void add_up(void *context, void *data) {
    *(int *)context += *(int *)data;
}

static void note_release(void *data PH_UNUSED) {
    uv_sem_post(&released);
}

static void open_gate(uv_work_t *request) {
    for (int i = 0; i < *(int *)request->data; i++)
        uv_sem_post(&gate);
}

/* Only the pool can open the gate, so this would hang if the work took its threads or the loop's. */
TEST(any_amount_of_work_leaves_the_loop_and_the_pool_free) {
    int count = PH_BLOCKING_MAX_THREADS + 8, sum = 0;
    uv_loop_t loop;
    uv_work_t opener = {.data = &count};
    uv_loop_init(&loop);
    for (int i = 0; i < count; i++)
        ph_blocking_start(&loop, &(ph_blocking_task){.work = wait_at_gate, .done = add_up, .context = &sum}, &(int){1},
                          sizeof(int));
    assert_true(started <= PH_BLOCKING_MAX_THREADS);
    uv_queue_work(&loop, &opener, open_gate, NULL);
    uv_run(&loop, UV_RUN_DEFAULT);
    assert_int_equal(uv_loop_close(&loop), 0);
    assert_int_equal(sum, 2 * count);
}

TEST(the_loop_ends_without_work_that_was_given_up) {
    int sum = 0, before = started;
    uv_loop_t loop;
    uv_loop_init(&loop);
    ph_blocking *blocking =
        ph_blocking_start(&loop, &(ph_blocking_task){wait_at_gate, add_up, note_release, &sum}, &(int){1}, sizeof(int));
    while (started == before)
        uv_sleep(1);
    ph_blocking_close(blocking);
    uv_run(&loop, UV_RUN_DEFAULT);
    assert_int_equal(uv_loop_close(&loop), 0);
    uv_sem_post(&gate);
    uv_sem_wait(&released);
    assert_int_equal(sum, 0);
}

int main(void) {
    uv_sem_init(&gate, 0);
    uv_sem_init(&released, 0);
    const struct CMUnitTest tests[] = {cmocka_unit_test(any_amount_of_work_leaves_the_loop_and_the_pool_free),
                                       cmocka_unit_test(the_loop_ends_without_work_that_was_given_up)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
