#include "world/worker.h"

#include "io/timer.h"

enum { PROGRESS_MS = 200 };

struct ph_worker {
    uv_loop_t *loop;
    char *folder;
    ph_store *store;      /* the pool thread's, while a job runs */
    ph_job *first, *last; /* the first is running */
    uv_work_t request;
    int status;
    ph_error error;
    ph_timer *progress_timer;
    bool busy, closed, reported;
};

static void report_progress(void *context) {
    ph_worker *worker = context;
    ph_job *job = worker->first;
    uint64_t done = job->progress.done, total = job->progress.total;
    if (done < total) {
        worker->reported = true;
        ph_emit_progress(job->events, job->task, done, total);
    }
}

static void run_job(uv_work_t *request) {
    ph_worker *worker = PH_OWNER(request, ph_worker, request);
    ph_job *job = request->data;
    worker->status = worker->store ? 0 : ph_store_open(&worker->store, worker->folder, &worker->error);
    if (!worker->status)
        worker->status = job->work(job, worker->store, &worker->error);
}

/* Closing may write out the index's log. */
static void close_store(uv_work_t *request) {
    ph_store_close(PH_OWNER(request, ph_worker, request)->store);
}

static void free_worker(uv_work_t *request, int cancelled PH_UNUSED) {
    ph_worker *worker = PH_OWNER(request, ph_worker, request);
    free(worker->folder);
    free(worker);
}

static void finish_job(uv_work_t *request, int cancelled);

static void start_next(ph_worker *worker) {
    ph_job *job = worker->request.data = worker->first;
    worker->busy = job || worker->closed;
    if (job)
        uv_queue_work(worker->loop, &worker->request, run_job, finish_job);
    else if (worker->closed)
        uv_queue_work(worker->loop, &worker->request, close_store, free_worker);
    if (job && job->events && job->task && !worker->closed)
        ph_timer_every(worker->progress_timer, PROGRESS_MS);
}

static void finish_job(uv_work_t *request, int cancelled PH_UNUSED) {
    ph_worker *worker = PH_OWNER(request, ph_worker, request);
    ph_job *job = worker->first;
    if (!worker->closed)
        ph_timer_at(worker->progress_timer, PH_NEVER);
    if (worker->reported && !worker->closed)
        ph_emit_progress(job->events, job->task, job->progress.total, job->progress.total);
    worker->reported = false;
    worker->first = job->next;
    worker->error.code = worker->status;
    job->done(job, worker->status ? &worker->error : NULL, worker->closed);
    start_next(worker);
}

ph_worker *ph_worker_new(uv_loop_t *loop, const char *folder) {
    ph_worker *worker = ph_alloc(sizeof *worker);
    worker->loop = loop;
    worker->folder = ph_strdup_or_null(folder);
    worker->progress_timer = ph_timer_new(loop, report_progress, worker);
    return worker;
}

void ph_worker_submit(ph_worker *worker, ph_job *job) {
    job->next = NULL;
    *(worker->first ? &worker->last->next : &worker->first) = job;
    worker->last = job;
    if (!worker->busy)
        start_next(worker);
}

typedef struct {
    ph_job job;
    ph_task task;
    max_align_t data[];
} task_job;

static int do_task(ph_job *job, ph_store *store, ph_error *error) {
    task_job *self = PH_OWNER(job, task_job, job);
    return self->task.work(self->data, store, &job->progress, error);
}

static void end_task(ph_job *job, const ph_error *error, bool abandoned) {
    task_job *self = PH_OWNER(job, task_job, job);
    if (!abandoned && self->task.done)
        self->task.done(self->data, error);
    if (self->task.release)
        self->task.release(self->data);
    free(self);
}

ph_progress *ph_worker_run(ph_worker *worker, const ph_task *task, const void *data, size_t size) {
    task_job *self = ph_alloc(sizeof *self + size);
    self->job = (ph_job){.work = do_task, .done = end_task, .events = task->events, .task = task->task};
    self->task = *task;
    memcpy(self->data, data, size);
    ph_worker_submit(worker, &self->job);
    return &self->job.progress;
}

void ph_worker_close(ph_worker *worker) {
    if (!worker)
        return;
    worker->closed = true;
    ph_timer_close(worker->progress_timer);
    for (ph_job *job = worker->first; job; job = job->next)
        job->progress.cancelled = true;
    if (!worker->busy)
        start_next(worker);
}
