#include "cli/loop.h"

#include "base/util.h"

#include <signal.h>

typedef struct {
    void (*stop)(void *context, int times);
    void *context;
    int times;
} stopper;

static void on_signal(uv_signal_t *handle, int number PH_UNUSED) {
    stopper *s = handle->data;
    s->stop(s->context, ++s->times);
}

static bool is_ignored(int number) {
    struct sigaction action;
    return sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

void ph_loop_run(uv_loop_t *loop, void (*stop)(void *context, int times), void *context) {
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    uv_signal_t handles[PH_COUNT(numbers)];
    stopper s = {stop, context, 0};
    for (size_t i = 0; i < PH_COUNT(numbers); i++) {
        uv_signal_init(loop, &handles[i]);
        handles[i].data = &s;
        if (numbers[i] != SIGHUP || !is_ignored(SIGHUP)) /* nohup asked us to stay */
            uv_signal_start(&handles[i], on_signal, numbers[i]);
        uv_unref((uv_handle_t *)&handles[i]);
    }
    uv_run(loop, UV_RUN_DEFAULT);
    for (size_t i = 0; i < PH_COUNT(numbers); i++)
        uv_close((uv_handle_t *)&handles[i], NULL);
    uv_run(loop, UV_RUN_DEFAULT);
    uv_loop_close(loop);
}
