#include "cli/loop.h"

#include "base/util.h"

#include <signal.h>

static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};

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

static void mask_signals(int how) {
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < PH_COUNT(numbers); i++)
        sigaddset(&set, numbers[i]);
    pthread_sigmask(how, &set, NULL);
}

uv_loop_t *ph_loop_open(void) {
    mask_signals(SIG_BLOCK);
    return uv_default_loop();
}

void ph_loop_run(uv_loop_t *loop, void (*stop)(void *context, int times), void *context) {
    uv_signal_t handles[PH_COUNT(numbers)];
    stopper s = {stop, context, 0};
    for (size_t i = 0; i < PH_COUNT(numbers); i++) {
        uv_signal_init(loop, &handles[i]);
        handles[i].data = &s;
        if (numbers[i] != SIGHUP || !is_ignored(SIGHUP)) /* nohup asked us to stay */
            uv_signal_start(&handles[i], on_signal, numbers[i]);
        uv_unref((uv_handle_t *)&handles[i]);
    }
    mask_signals(SIG_UNBLOCK);
    uv_run(loop, UV_RUN_DEFAULT);
    for (size_t i = 0; i < PH_COUNT(numbers); i++)
        uv_close((uv_handle_t *)&handles[i], NULL);
    uv_run(loop, UV_RUN_DEFAULT);
    uv_loop_close(loop);
}
