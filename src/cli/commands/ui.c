#include "base/json.h"
#include "cli/loop.h"
#include "cli/operation.h"
#include "cli/output.h"
#include "os/autostart.h"
#include "os/browser.h"
#include "os/signals.h"

#include <ctype.h>
#include <limits.h>
#include <strings.h>

#define LINK_SCHEME "porthole:"

enum { POLL_MS = 50, START_MS = 15000, FIRST_WAIT_MS = 1000, LAST_WAIT_MS = 60000 };

static const ph_option no_browser = {.name = "no-browser", .type = PH_OPTION_SWITCH, .help = "only print the address"};

typedef struct {
    const ph_args *args;
    uv_loop_t *loop;
    char binary[PATH_MAX]; /* as at the start: after an upgrade, the system names the deleted file */
    ph_timer *poll, *restart;
    uv_process_t *child;
    uint64_t started_ms, wait_ms;
    bool shown, stopping;
    ph_error *error;
} supervisor;

/* NULL if the daemon is not running. The caller frees it. */
static char *find_dashboard(void) {
    json_t *daemon = ph_cli_daemon();
    char *url = daemon ? ph_strdup(ph_field_text(daemon, "dashboard")) : NULL;
    json_decref(daemon);
    return url;
}

/* The page only fills the invite in, and it is the page that says what is wrong with one. Frees `url`. */
static char *with_invite(char *url, const char *link) {
    ph_buf whole = {0};
    ph_buf_printf(&whole, "%s&invite=", url);
    if (strncasecmp(link, LINK_SCHEME, strlen(LINK_SCHEME)) == 0)
        link += strlen(LINK_SCHEME);
    link += strspn(link, "/");
    for (size_t i = 0; link[i] && i < PH_INVITE_TEXT_BYTES && strcmp(link + i, "/") != 0; i++)
        ph_buf_printf(&whole, isalnum((unsigned char)link[i]) || strchr("-.%", link[i]) ? "%c" : "%%%02X",
                      (unsigned char)link[i]);
    free(url);
    return (char *)whole.data;
}

static void free_handle(uv_handle_t *handle) {
    free(handle);
}

/* In a session of its own, so that a Ctrl-C reaches the daemon only once, from us. NULL if it cannot start. */
static uv_process_t *spawn(supervisor *s, const char **argv, uv_exit_cb on_exit) {
    uv_stdio_container_t stdio[] = {{UV_IGNORE, {0}}, {UV_IGNORE, {0}}, {UV_INHERIT_FD, {.fd = 2}}};
    uv_process_options_t options = {.file = argv[0],
                                    .args = (char **)argv,
                                    .exit_cb = on_exit,
                                    .flags = UV_PROCESS_DETACHED,
                                    .stdio_count = PH_COUNT(stdio),
                                    .stdio = stdio};
    uv_process_t *process = ph_alloc(sizeof *process);
    int status = uv_spawn(s->loop, process, &options);
    process->data = s;
    if (status)
        uv_close((uv_handle_t *)process, free_handle);
    return status ? NULL : process;
}

static void stop(void *context, ph_stop_level level PH_UNUSED) {
    supervisor *s = context;
    ph_timer_close(s->poll);
    ph_timer_close(s->restart);
    s->poll = s->restart = NULL;
    s->stopping = true;
    if (s->child)
        ph_signals_pass_on(s->child);
}

static void give_up(supervisor *s) {
    ph_error_set(s->error, PH_ERR_FAILED, "The daemon did not start. To see why, run: porthole daemon");
    stop(s, PH_STOP_GENTLY);
}

static void on_daemon_exit(uv_process_t *process, int64_t code, int signal_number) {
    supervisor *s = process->data;
    uv_close((uv_handle_t *)process, free_handle);
    s->child = NULL;
    if (s->stopping || (!code && !signal_number)) {
        stop(s, PH_STOP_GENTLY);
    } else if (!s->shown) {
        give_up(s);
    } else {
        s->wait_ms =
            uv_now(s->loop) - s->started_ms > LAST_WAIT_MS ? FIRST_WAIT_MS : PH_MIN(2 * s->wait_ms, LAST_WAIT_MS);
        ph_emit_notice(&ph_output, "daemon_died", "The daemon has died. It starts again in %d s.",
                       (int)(s->wait_ms / 1000));
        ph_timer_after(s->restart, s->wait_ms);
    }
}

static void start_daemon(void *context) {
    supervisor *s = context;
    const char *config = ph_args_text(s->args, &ph_option_config);
    s->started_ms = uv_now(s->loop);
    if (!(s->child = spawn(s, (const char *[]){s->binary, "daemon", config ? "--config" : NULL, config, NULL},
                           on_daemon_exit)))
        give_up(s);
}

static void show(void *context) {
    supervisor *s = context;
    char *url = find_dashboard();
    if (!url && uv_now(s->loop) - s->started_ms >= START_MS) {
        give_up(s);
    } else if (!url) {
        ph_timer_after(s->poll, POLL_MS);
    } else {
        s->shown = true;
        if (s->args->operand_count)
            url = with_invite(url, s->args->operands[0]);
        if (!ph_args_switch(s->args, &no_browser))
            ph_browser_open(s->loop, url);
        ph_emit(&ph_output, "ready", json_pack("{ss sb}", "dashboard", url, "supervising", s->child != NULL),
                "If no browser opens, go to:\n    %s%s", url,
                s->child ? "\nLeave this running. To do without it: porthole daemon --install" : "");
        if (!s->child)
            stop(s, PH_STOP_GENTLY);
    }
    free(url);
}

static int run(const ph_args *args, ph_error *error) {
    char *url = find_dashboard();
    bool is_run_by_others = url || ph_autostart_start();
    free(url);
    supervisor s = {.args = args, .loop = ph_loop_open(), .wait_ms = FIRST_WAIT_MS / 2, .error = error};
    uv_exepath(s.binary, &(size_t){sizeof s.binary});
    s.started_ms = uv_now(s.loop);
    s.poll = ph_timer_new(s.loop, show, &s);
    s.restart = ph_timer_new(s.loop, start_daemon, &s);
    error->code = 0;
    if (!is_run_by_others)
        ph_timer_after(s.restart, 0);
    ph_timer_after(s.poll, 0);
    ph_loop_run(s.loop, stop, &s);
    return error->code;
}

const ph_command ph_command_ui = {
    .name = "ui",
    .group = PH_GROUP_PLAY,
    .operands = "[LINK]",
    .max_operands = 1,
    .summary = "Open the dashboard in your browser",
    .details = "Opens the dashboard, and starts the daemon if that is not running. Unless the daemon is installed as a "
               "service, this command then stays, and starts it again should it die.\nLINK is an invite, perhaps as a "
               "porthole: link. The page has it filled in, and joins only after a click.",
    .options = (const ph_option *const[]){&no_browser, NULL},
    .examples = (const char *const[]){"porthole ui", NULL},
    .run = run,
};
