#include "os/signals.h"

#include "base/util.h"

#include <signal.h>

static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};

struct ph_signals {
    uv_signal_t handles[PH_COUNT(numbers)];
    size_t open_handles;
    void (*stop)(void *context, ph_stop_level level);
    void *context;
    ph_stop_level level;
    int interrupts;
};

static void on_signal(uv_signal_t *handle, int number) {
    ph_signals *signals = handle->data;
    signals->interrupts += number == SIGINT;
    ph_stop_level level = signals->interrupts > 1 ? PH_STOP_NOW : PH_STOP_GENTLY;
    if (level > signals->level)
        signals->stop(signals->context, signals->level = level);
}

static bool is_ignored(int number) {
    struct sigaction action;
    return sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

static void mask(int how) {
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < PH_COUNT(numbers); i++)
        sigaddset(&set, numbers[i]);
    pthread_sigmask(how, &set, NULL);
}

void ph_signals_hold(void) {
    mask(SIG_BLOCK);
}

ph_signals *ph_signals_open(uv_loop_t *loop, void (*stop)(void *context, ph_stop_level level), void *context) {
    ph_signals *signals = ph_alloc(sizeof *signals);
    *signals = (ph_signals){.open_handles = PH_COUNT(numbers), .stop = stop, .context = context};
    for (size_t i = 0; i < PH_COUNT(numbers); i++) {
        uv_signal_t *handle = &signals->handles[i];
        uv_signal_init(loop, handle);
        handle->data = signals;
        if (numbers[i] != SIGHUP || !is_ignored(SIGHUP)) /* nohup asked us to stay */
            uv_signal_start(handle, on_signal, numbers[i]);
        uv_unref((uv_handle_t *)handle);
    }
    mask(SIG_UNBLOCK);
    return signals;
}

static void on_closed(uv_handle_t *handle) {
    ph_signals *signals = handle->data;
    if (--signals->open_handles == 0)
        free(signals);
}

void ph_signals_close(ph_signals *signals) {
    for (size_t i = 0; i < PH_COUNT(numbers); i++) {
        uv_close((uv_handle_t *)&signals->handles[i], on_closed);
        if (signals->level) /* on the way out, a repeat must not replace the exit status */
            signal(numbers[i], SIG_IGN);
    }
}

void ph_signals_pass_on(uv_process_t *child) {
    uv_process_kill(child, SIGINT);
}
