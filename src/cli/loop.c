#include "cli/loop.h"

#include "os/signals.h"

uv_loop_t *ph_loop_open(void) {
    ph_signals_hold();
    return uv_default_loop();
}

void ph_loop_run(uv_loop_t *loop, void (*stop)(void *context, ph_stop_level level), void *context) {
    ph_signals *signals = ph_signals_open(loop, stop, context);
    uv_run(loop, UV_RUN_DEFAULT);
    ph_signals_close(signals);
    uv_run(loop, UV_RUN_DEFAULT);
    uv_loop_close(loop);
}
