#include "cli/command.h"
#include "cli/loop.h"
#include "cli/output.h"
#include "control/control.h"
#include "control/dashboard.h"
#include "daemon/local_service.h"
#include "nodera/nodera_home.h"
#include "os/autostart.h"
#include "os/desktop.h"

static const ph_option install = {
    .name = "install", .type = PH_OPTION_SWITCH, .help = "start it now, and at each log-in"};
static const ph_option uninstall = {
    .name = "uninstall", .type = PH_OPTION_SWITCH, .help = "no longer start it at log-in"};
static const ph_option dashboard_port = {.name = "dashboard-port",
                                         .type = PH_OPTION_NUMBER,
                                         .value_name = "PORT",
                                         .max = UINT16_MAX,
                                         .setting = true,
                                         .help = "the dashboard's port on loopback; 25680 or a free one by default"};
static const ph_option test_mode = {
    .name = "test-mode", .type = PH_OPTION_SWITCH, .help = "answer NODERA-TEST, for Nodera's own tests"};
static const ph_option role = {
    .name = "role", .type = PH_OPTION_TEXT, .value_name = "ROLE", .help = "the same, under this role"};
static const ph_option debug = {.name = "debug", .type = PH_OPTION_SWITCH, .help = "Nodera's name for --verbose"};

typedef struct {
    const ph_args *args;
    ph_daemon *daemon;
    ph_control *control;
    ph_dashboard *dashboard;
    ph_local_service *local;
    bool starts_again;
} running;

static void on_event(void *context, json_t *event) {
    const running *r = context;
    ph_output.receive(NULL, event);
    ph_control_tell(r->control, event);
    ph_dashboard_tell(r->dashboard, event);
}

/* The page and the other commands can watch, and hurry, until the last room has been left. */
static void on_stopped(void *context) {
    running *r = context;
    ph_local_service_close(r->local);
    ph_dashboard_close(r->dashboard);
    r->local = NULL;
    r->dashboard = NULL;
}

static void stop(void *context, ph_stop_level level) {
    running *r = context;
    r->starts_again = false;
    ph_control_close(r->control);
    r->control = NULL;
    if (r->daemon)
        ph_daemon_stop(r->daemon, level);
}

static void on_outdated(void *context) {
    stop(context, PH_STOP_GENTLY);
    ((running *)context)->starts_again = true;
}

/* Only Nodera's programs need the control port, so another user's daemon may have it unless they started us. */
static int open_control(uv_loop_t *loop, running *r, ph_error *error) {
    const char *given = ph_args_text(r->args, &role);
    int status = ph_control_open(loop, ph_daemon_nodera_node(r->daemon),
                                 given                                 ? given
                                 : ph_args_switch(r->args, &test_mode) ? "spare"
                                                                       : NULL,
                                 &r->control, error);
    if (status != PH_ERR_PORT_IN_USE || ph_nodera_variable("CONTROL_PORT", NULL) ||
        ph_nodera_variable("SERVICES_FILE", NULL))
        return status;
    ph_emit_notice(&ph_output, "no_control_port", "%s Until then Nodera's mod cannot use this daemon.", error->message);
    return 0;
}

/* The service is started with no flags, so one given here would be lost without a word. */
static int install_service(const ph_args *args, ph_error *error) {
    for (size_t i = 0; i < args->value_count; i++) {
        const ph_option *option = args->values[i].option;
        char key[PH_SETTING_NAME_BYTES];
        if (strcmp(args->values[i].source, "flag") != 0 || option == &install || option == &ph_option_json ||
            option == &ph_option_verbose)
            continue;
        if (!option->setting)
            return ph_fail(error, PH_ERR_USAGE, "The service would not get --%s. Leave it out.", option->name);
        return ph_fail(error, PH_ERR_USAGE,
                       "The service would not get --%s. Leave it out, and save it with: porthole config set %s VALUE",
                       option->name, ph_setting_key(key, option));
    }
    char *place = NULL;
    int status = ph_autostart_install(&place, error);
    if (!status)
        ph_emit(&ph_output, "installed", json_pack("{so}", "path", ph_json_text(place)),
                "The daemon runs now, and whenever you log in. %s", ph_autostart_advice());
    free(place);
    return status;
}

static int uninstall_service(ph_error *error) {
    int status = ph_autostart_uninstall(error);
    if (!status)
        ph_emit(&ph_output, "uninstalled", NULL, "The daemon no longer starts by itself. Your worlds stay.");
    return status;
}

static int serve(const ph_args *args, bool *again, ph_error *error) {
    running r = {.args = args};
    ph_daemon_config config = {.parts = PH_WITH_EVERYTHING,
                               .flags = args,
                               .events = &(ph_events){on_event, &r},
                               .output_fd = 2,
                               .find_setting = ph_setting_find,
                               .stopped = on_stopped,
                               .outdated = on_outdated,
                               .can_ask = true,
                               .context = &r};
    uv_loop_t *loop = ph_loop_open();
    int status = ph_daemon_open(loop, &config, &r.daemon, error);
    if (status || (status = open_control(loop, &r, error)) ||
        (status =
             ph_dashboard_open(loop, r.daemon, (uint16_t)ph_args_number(args, &dashboard_port), &r.dashboard, error))) {
        stop(&r, PH_STOP_GENTLY);
    } else {
        r.local = ph_local_service_open(loop, r.daemon, ph_dashboard_url(r.dashboard), &ph_output);
        ph_daemon_resume(r.daemon);
        if (!*again)
            ph_desktop_show_icon(ph_dashboard_url(r.dashboard));
        ph_emit(&ph_output, "ready", json_pack("{ss}", "dashboard", ph_dashboard_url(r.dashboard)),
                "The daemon is running. Its dashboard:\n    %s", ph_dashboard_url(r.dashboard));
    }
    ph_loop_run(loop, stop, &r);
    ph_daemon_free(r.daemon);
    *again = r.starts_again;
    return status;
}

static int run(const ph_args *args, ph_error *error) {
    if (ph_args_switch(args, &install) || ph_args_switch(args, &uninstall))
        return ph_args_switch(args, &install) ? install_service(args, error) : uninstall_service(error);
    if (ph_args_switch(args, &debug))
        ph_output_start(ph_output_is_json(), true);
    bool again = false;
    int status;
    do
        status = serve(args, &again, error);
    while (!status && again);
    return status;
}

const ph_command ph_command_daemon = {
    .name = "daemon",
    .alias = "nodera-headless",
    .group = PH_GROUP_TOOLS,
    .summary = "Stay on: keep worlds and their rooms, and serve the dashboard",
    .details = "Keeps the rooms and worlds of `world follow`, serves the dashboard, and is a peer of Nodera's public "
               "network, with the control port and the NODERA_* variables of nodera-headless.",
    .options = (const ph_option *const[]){&install, &uninstall, &dashboard_port, PH_DAEMON_OPTIONS, &test_mode, &role,
                                          &debug, NULL},
    .examples =
        (const char *const[]){"porthole daemon", "porthole daemon --install", "porthole daemon --replicate 8GiB", NULL},
    .run = run,
};
