/* Holds a port mapping until SIGTERM, and prints a `mapping` event at each change. SIGUSR1 refreshes it.
 * usage: portmap PORT udp|both */
#include "path/portmap.h"
#include "cli/loop.h"
#include "cli/output.h"

#include <signal.h>

static ph_portmap *portmap;
static uv_signal_t refresh;

static void on_changed(void *context PH_UNUSED, const ph_addr *outside) {
    char text[PH_ADDR_TEXT_BYTES];
    json_t *fields = json_pack("{ss?ss?}", "outside", outside ? ph_addr_text(text, outside) : NULL, "protocol",
                               ph_portmap_protocol(portmap));
    ph_emit(&ph_output, "mapping", fields, NULL);
}

static void on_refresh(uv_signal_t *handle PH_UNUSED, int number PH_UNUSED) {
    ph_portmap_refresh(portmap);
}

static void on_running(uv_idle_t *handle) {
    ph_emit(&ph_output, "ready", NULL, NULL);
    uv_close((uv_handle_t *)handle, NULL);
}

static void stop(void *context PH_UNUSED, ph_stop_level level) {
    if (level == PH_STOP_NOW)
        return;
    ph_portmap_close(portmap);
    uv_close((uv_handle_t *)&refresh, NULL);
}

int main(int argc, char **argv) {
    if (argc != 3)
        return 2;
    uv_loop_t *loop = uv_default_loop();
    uv_idle_t running;
    ph_output_start(true, true);
    uv_idle_init(loop, &running);
    uv_idle_start(&running, on_running);
    uv_signal_init(loop, &refresh);
    uv_signal_start(&refresh, on_refresh, SIGUSR1);
    portmap = ph_portmap_new(loop, (uint16_t)atoi(argv[1]), strcmp(argv[2], "both") == 0, on_changed, NULL);
    ph_loop_run(loop, stop, NULL);
    return 0;
}
