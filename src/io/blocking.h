/* Work that blocks, such as Argon2 or a name's look-up, on a thread of its own. libuv's pool would not do: snapshots
 * need its four threads, and the process cannot exit while one of them is busy. */
#pragma once

#include <stddef.h>
#include <uv.h>

/* Beyond this many at once, work waits for its turn. */
#define PH_BLOCKING_MAX_THREADS 32

typedef struct ph_blocking ph_blocking;

typedef struct {
    void (*work)(void *data); /* on the thread; it may touch nothing but `data` */
    /* Once, from the loop, and the request is then gone. */
    void (*done)(void *context, void *data);
    void (*release)(void *data); /* frees what `data` points to, last of all and on any thread; may be NULL */
    void *context;
} ph_blocking_task;

/* Copies the task and `data`. The copy is wiped in the end, so it may hold secrets. */
ph_blocking *ph_blocking_start(uv_loop_t *loop, const ph_blocking_task *task, const void *data, size_t data_bytes);
/* Gives up before `done`, at once; work that has begun runs out unseen. NULL is fine. */
void ph_blocking_close(ph_blocking *blocking);
