#include "os/unix/helper_program.h"

#include "base/util.h"

static void on_ended(uv_process_t *process, int64_t status, int signal_number) {
    *(bool *)process->data = !status && !signal_number;
}

bool ph_helper_program_run(const char *const *arguments) {
    uv_stdio_container_t stdio[] = {{UV_IGNORE, {0}}, {UV_IGNORE, {0}}, {UV_INHERIT_FD, {.fd = 2}}};
    uv_process_options_t options = {.file = arguments[0],
                                    .args = (char **)arguments,
                                    .exit_cb = on_ended,
                                    .stdio = stdio,
                                    .stdio_count = PH_COUNT(stdio)};
    uv_loop_t loop;
    uv_process_t process;
    bool succeeded = false;
    if (uv_loop_init(&loop))
        return false;
    uv_spawn(&loop, &process, &options);
    process.data = &succeeded;
    uv_run(&loop, UV_RUN_DEFAULT);
    uv_close((uv_handle_t *)&process, NULL);
    uv_run(&loop, UV_RUN_DEFAULT);
    uv_loop_close(&loop);
    return succeeded;
}

static void free_handle(uv_handle_t *handle) {
    free(handle);
}

void ph_helper_program_launch(uv_loop_t *loop, const char *const *arguments) {
    uv_process_t *process = ph_alloc(sizeof *process);
    uv_spawn(loop, process,
             &(uv_process_options_t){.file = arguments[0], .args = (char **)arguments, .flags = UV_PROCESS_DETACHED});
    uv_close((uv_handle_t *)process, free_handle);
}
