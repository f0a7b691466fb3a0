#include "cli/world_action.h"

#include "cli/loop.h"
#include "cli/output.h"

const ph_option ph_option_history = {.name = "history",
                                     .type = PH_OPTION_SIZE,
                                     .value_name = "SIZE",
                                     .fallback = "2GiB",
                                     .setting = true,
                                     .help = "disk space for the old versions of each world"};

typedef struct {
    ph_worker *worker;
    ph_progress *progress;
    ph_error *error;
    int status;
} waiting;

static void on_done(void *context, const ph_error *error) {
    waiting *self = context;
    if (error) {
        *self->error = *error;
        self->status = error->code;
    }
    self->progress = NULL;
    ph_worker_close(self->worker);
}

static void on_stop(void *context, ph_stop_level level PH_UNUSED) {
    waiting *self = context;
    if (self->progress)
        self->progress->cancelled = true;
}

int ph_world_action_run(ph_action action, ph_error *error) {
    uv_loop_t loop;
    uv_loop_init(&loop);
    waiting self = {.worker = ph_worker_new(&loop, NULL), .error = error};
    action.events = action.events ? action.events : &ph_output;
    action.done = on_done;
    action.context = &self;
    self.progress = ph_action_start(self.worker, &action);
    ph_loop_run(&loop, on_stop, &self);
    if (self.status != PH_ERR_CANCELLED)
        return self.status;
    ph_emit_notice(&ph_output, "cancelled", "%s", error->message);
    return 0;
}
