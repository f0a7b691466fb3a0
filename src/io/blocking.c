#include "io/blocking.h"

#include "base/util.h"
#include "os/thread.h"

#include <sodium.h>
#include <sys/queue.h>

struct ph_blocking {
    uv_async_t finished;
    ph_blocking_task task;
    void *data;
    size_t data_bytes;
    int owners; /* of the loop and the threads */
    bool closed;
    STAILQ_ENTRY(ph_blocking) entry;
};

static uv_mutex_t lock; /* of these two, and of every request's `owners` and `closed` */
static STAILQ_HEAD(, ph_blocking) waiting = STAILQ_HEAD_INITIALIZER(waiting);
static int thread_count;

static void make_lock(void) {
    uv_mutex_init(&lock);
}

static void disown(ph_blocking *blocking) {
    uv_mutex_lock(&lock);
    bool is_last = --blocking->owners == 0;
    uv_mutex_unlock(&lock);
    if (!is_last)
        return;
    if (blocking->task.release)
        blocking->task.release(blocking->data);
    sodium_memzero(blocking->data, blocking->data_bytes);
    free(blocking->data);
    free(blocking);
}

static void work_off(void *unused PH_UNUSED) {
    uv_mutex_lock(&lock);
    for (ph_blocking *next; (next = STAILQ_FIRST(&waiting));) {
        STAILQ_REMOVE_HEAD(&waiting, entry);
        if (!next->closed) {
            uv_mutex_unlock(&lock);
            next->task.work(next->data);
            uv_mutex_lock(&lock);
        }
        if (!next->closed)
            uv_async_send(&next->finished);
        uv_mutex_unlock(&lock);
        disown(next);
        uv_mutex_lock(&lock);
    }
    thread_count--;
    uv_mutex_unlock(&lock);
}

static void on_closed(uv_handle_t *handle) {
    disown(handle->data);
}

void ph_blocking_close(ph_blocking *blocking) {
    if (!blocking)
        return;
    uv_mutex_lock(&lock);
    blocking->closed = true;
    uv_mutex_unlock(&lock);
    uv_close((uv_handle_t *)&blocking->finished, on_closed);
}

static void on_finished(uv_async_t *handle) {
    ph_blocking *blocking = handle->data;
    ph_blocking_close(blocking);
    blocking->task.done(blocking->task.context, blocking->data);
}

ph_blocking *ph_blocking_start(uv_loop_t *loop, const ph_blocking_task *task, const void *data, size_t data_bytes) {
    static uv_once_t once = UV_ONCE_INIT;
    uv_once(&once, make_lock);
    ph_blocking *blocking = ph_alloc(sizeof *blocking);
    *blocking =
        (ph_blocking){.task = *task, .data = ph_memdup(data, data_bytes), .data_bytes = data_bytes, .owners = 2};
    uv_async_init(loop, &blocking->finished, on_finished);
    blocking->finished.data = blocking;
    uv_mutex_lock(&lock);
    STAILQ_INSERT_TAIL(&waiting, blocking, entry);
    bool needs_thread = thread_count < PH_BLOCKING_MAX_THREADS;
    thread_count += needs_thread;
    uv_mutex_unlock(&lock);
    if (needs_thread && !ph_thread_start(work_off, NULL))
        work_off(NULL); /* a stalled loop is better than no answer */
    return blocking;
}
