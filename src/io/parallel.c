#include "io/parallel.h"

#include <stdatomic.h>
#include <uv.h>

typedef struct {
    size_t count;
    atomic_size_t next;
    void (*run)(void *context, size_t index, unsigned thread);
    void *context;
} work;

typedef struct {
    work *shared;
    unsigned number;
    uv_thread_t thread;
} helper;

static void help(void *context) {
    const helper *self = context;
    for (size_t index; (index = self->shared->next++) < self->shared->count;)
        self->shared->run(self->shared->context, index, self->number);
}

void ph_parallel_for(size_t count, bool is_worth_threads, void (*run)(void *context, size_t index, unsigned thread),
                     void *context) {
    work shared = {.count = count, .run = run, .context = context};
    helper helpers[PH_PARALLEL_MAX_THREADS] = {{.shared = &shared}};
    size_t cores = is_worth_threads ? uv_available_parallelism() : 1;
    unsigned started = 1;
    for (; started < PH_MIN(PH_MIN(cores, count), PH_PARALLEL_MAX_THREADS); started++) {
        helpers[started] = (helper){.shared = &shared, .number = started};
        if (uv_thread_create(&helpers[started].thread, help, &helpers[started]))
            break;
    }
    help(&helpers[0]);
    while (--started)
        uv_thread_join(&helpers[started].thread);
}
