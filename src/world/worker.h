/* The store as a loop uses it: jobs run on the thread pool, one at a time and in order, on the worker's own ph_store.
 * Workers are cheap and run side by side, so keep one for long jobs and another for quick ones. */
#pragma once

#include "base/event.h"
#include "world/progress.h"
#include "world/store.h"

#include <uv.h>

typedef struct ph_worker ph_worker;
typedef struct ph_job ph_job;

/* Embed it in a struct with the job's arguments and results, and reach that with PH_OWNER. Zero it first. */
struct ph_job {
    /* On a pool thread: touch nothing but the job and the store. Skipped if the store cannot be opened. */
    int (*work)(ph_job *job, ph_store *store, ph_error *error);
    /* On the loop, exactly once, and never from within a ph_worker_* call. `error` is NULL after success. It may free
     * the job, submit others and close the worker. If `abandoned`, the worker has been closed: only free the job. */
    void (*done)(ph_job *job, const ph_error *error, bool abandoned);
    ph_progress progress;
    /* If both are set, `progress` is reported there as events while the job runs. */
    const ph_events *events;
    const char *task;
    ph_job *next; /* the worker's */
};

/* `folder` is as for ph_store_open. */
ph_worker *ph_worker_new(uv_loop_t *loop, const char *folder);
void ph_worker_submit(ph_worker *worker, ph_job *job);
/* For a job that has no state of its own but `size` bytes, which are copied: `work` and then, unless the worker has
 * been closed, `done`, which may be NULL, get the copy. `release`, which may be NULL, then frees what it points to. */
typedef struct {
    int (*work)(void *data, ph_store *store, ph_progress *progress, ph_error *error);
    void (*done)(void *data, const ph_error *error);
    void (*release)(void *data);
    const ph_events *events; /* with `task`, as in ph_job */
    const char *task;
} ph_task;

/* The result, with which it can be cancelled, is valid until `done`. */
ph_progress *ph_worker_run(ph_worker *worker, const ph_task *task, const void *data, size_t size);

/* Jobs that were submitted still run, so that no write is lost, but with `progress.cancelled` set and no events. They
 * keep the loop alive until then. NULL is fine. */
void ph_worker_close(ph_worker *worker);
