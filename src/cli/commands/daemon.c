#include "cli/daemon_client.h"
#include "cli/loop.h"
#include "cli/output.h"
#include "cli/settings.h"
#include "cli/user_unit.h"
#include "control/control.h"
#include "control/dashboard.h"
#include "io/local_socket.h"
#include "nodera/nodera_home.h"

static const ph_option install = {
    .name = "install", .type = PH_OPTION_SWITCH, .help = "run it as a systemd user service, now and at each login"};
static const ph_option uninstall = {.name = "uninstall", .type = PH_OPTION_SWITCH, .help = "remove that service"};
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
    ph_local_socket *local;
} running;

static void on_event(void *context, json_t *event) {
    const running *r = context;
    ph_output.receive(NULL, event);
    ph_control_tell(r->control, event);
    ph_dashboard_tell(r->dashboard, event);
}

/* The file as it is now, under the flags that the daemon was started with. */
static int settle_again(const ph_args *args, ph_args *settled, ph_error *error) {
    int status = ph_settings_settle(settled, args, ph_daemon_options, true, error);
    for (size_t i = 0; i < args->value_count; i++) {
        const ph_value *flag = &args->values[i];
        if (strcmp(flag->source, "flag") != 0)
            continue;
        settled->values = ph_realloc(settled->values, settled->value_count + 1, sizeof *flag);
        settled->values[settled->value_count++] = (ph_value){flag->option, ph_strdup(flag->text), flag->source};
    }
    return status;
}

static int serve_settings(void *context, const char *key, const char *value, const ph_events *events, ph_error *error) {
    const running *r = context;
    const ph_option *option = key ? ph_setting_find(key) : NULL;
    if (key && !option)
        return ph_fail(error, PH_ERR_USAGE, "There is no setting \"%s\".", key);
    int status = option ? ph_setting_set(r->args, option, value, error) : 0;
    if (status)
        return status;
    ph_args settled;
    ph_daemon_settings settings;
    if (!(status = settle_again(r->args, &settled, error)) &&
        !(status = ph_daemon_settings_read(&settled, &settings, error))) {
        const ph_daemon_settings *before = ph_daemon_settings_of(r->daemon);
        if (option != &ph_option_upload_rate && option != &ph_option_download_rate)
            settings.budget = before->budget; /* Nodera's app may have set it */
        settings.budget.paused = before->budget.paused;
        ph_daemon_change(r->daemon, &settings);
    }
    for (const ph_option *const *each = ph_daemon_options; !status && *each; each++) {
        json_t *fields = ph_setting_describe(&settled, *each);
        bool at_once =
            *each == &ph_option_upload_rate || *each == &ph_option_download_rate || *each == &ph_option_replicate;
        json_object_update_new(fields, json_pack("{ss sb}", "holds", at_once ? "now" : "next_room", "switch",
                                                 (*each)->type == PH_OPTION_SWITCH));
        ph_emit(events, "setting", fields, NULL);
    }
    ph_args_free(&settled);
    return status;
}

static json_t *describe(void *context) {
    const running *r = context;
    return json_pack("{si ss so}", "pid", uv_os_getpid(), "dashboard", ph_dashboard_url(r->dashboard), "rooms",
                     ph_daemon_rooms(r->daemon));
}

static void stop(void *context, ph_stop_level level) {
    running *r = context;
    ph_local_socket_close(r->local);
    ph_control_close(r->control);
    ph_dashboard_close(r->dashboard);
    *r = (running){.daemon = r->daemon};
    if (r->daemon)
        ph_daemon_stop(r->daemon, level);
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
    return ph_user_unit_install(error);
}

static int run(const ph_args *args, ph_error *error) {
    if (ph_args_switch(args, &install) || ph_args_switch(args, &uninstall))
        return ph_args_switch(args, &install) ? install_service(args, error) : ph_user_unit_uninstall(error);
    if (ph_args_switch(args, &debug))
        ph_output_start(ph_output_is_json(), true);
    running r = {.args = args};
    ph_daemon_config config = {.events = &(ph_events){on_event, &r}};
    int status = ph_daemon_settings_read(args, &config.settings, error);
    if (status)
        return status;
    uv_loop_t *loop = ph_loop_open();
    if ((status = ph_daemon_open(loop, &config, &r.daemon, error)) || (status = open_control(loop, &r, error)) ||
        (status = ph_dashboard_open(
             loop,
             &(ph_dashboard_config){r.daemon, (uint16_t)ph_args_number(args, &dashboard_port), serve_settings, &r},
             &r.dashboard, error))) {
        stop(&r, PH_STOP_GENTLY);
    } else {
        r.local = ph_local_socket_open(loop, describe, &r);
        ph_emit(&ph_output, "ready", json_pack("{ss}", "dashboard", ph_dashboard_url(r.dashboard)),
                "The daemon is running. Its dashboard:\n    %s", ph_dashboard_url(r.dashboard));
    }
    ph_loop_run(loop, stop, &r);
    ph_daemon_free(r.daemon);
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
