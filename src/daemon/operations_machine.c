/* The operations on this computer: its settings and its network. */
#include "config/settings.h"
#include "daemon/operation.h"
#include "daemon/settings_list.h"
#include "doctor/doctor.h"
#include "os/autostart.h"

static const ph_option setting_key = {.name = "key", .type = PH_OPTION_TEXT};
static const ph_option setting_value = {.name = "value", .type = PH_OPTION_TEXT};

static int settings(ph_request *request, ph_error *error) {
    const char *key = ph_args_text(&request->args, &setting_key);
    const ph_option *option = key ? ph_daemon_find_setting(request->daemon, key) : NULL;
    if (key && !option)
        return ph_fail(error, PH_ERR_USAGE, "There is no setting \"%s\".", key);
    int status = option ? ph_setting_save(ph_daemon_settings(request->daemon)->config_path, option,
                                          ph_args_text(&request->args, &setting_value), request->events, error)
                        : 0;
    if (status || (status = ph_daemon_reload_settings(request->daemon, error)))
        return status;
    json_t *list = ph_settings_list(ph_daemon_settings(request->daemon));
    for (size_t i = 0; i < json_array_size(list); i++)
        ph_emit(request->events, "setting", json_incref(json_array_get(list, i)), NULL);
    json_decref(list);
    ph_request_finish(request, NULL, NULL);
    return 0;
}

static const ph_option at_login = {.name = "on", .type = PH_OPTION_SWITCH, .required = true};

static int set_autostart(void *data, ph_store *store PH_UNUSED, ph_progress *progress PH_UNUSED, ph_error *error) {
    return ph_autostart_enable(ph_args_switch(&(*(ph_request **)data)->args, &at_login), error);
}

static void on_autostart_set(void *data, const ph_error *error) {
    ph_request_finish(*(ph_request **)data, NULL, error);
}

static int autostart(ph_request *request, ph_error *error PH_UNUSED) {
    ph_worker_run(ph_request_worker(request), &(ph_task){.work = set_autostart, .done = on_autostart_set}, &request,
                  sizeof(ph_request *));
    return 0;
}

static void on_examined(void *context, json_t *report) {
    ph_request *request = context;
    ph_emit(request->events, "doctor", json_incref(report), NULL);
    ph_request_finish(request, NULL, NULL);
}

static void stop_examining(ph_request *request) {
    ph_doctor_close(request->pending);
    ph_request_finish(request, NULL, &(ph_error){.code = PH_ERR_CANCELLED, .message = "The check was stopped."});
}

static int doctor(ph_request *request, ph_error *error PH_UNUSED) {
    char server[PH_SERVER_BYTES];
    ph_path_options paths = ph_args_paths(&request->args);
    ph_doctor_config config = {.server = ph_args_server(&request->args, server),
                               .stun = paths.stun,
                               .port_mapping = paths.port_mapping,
                               .port_search = paths.port_search,
                               .dht = paths.dht};
    request->cancel = stop_examining;
    request->pending = ph_doctor_new(request->loop, &config, on_examined, request);
    return 0;
}

const ph_operation ph_machine_operations[] = {
    {.name = "settings",
     .arguments = PH_ARGUMENTS(&setting_key, &setting_value),
     .needs = PH_WITH_EVERYTHING,
     .run = settings},
    {.name = "autostart", .arguments = PH_ARGUMENTS(&at_login), .run = autostart},
    {.name = "doctor",
     .arguments = PH_ARGUMENTS(&ph_option_server, &ph_option_dht, &ph_option_stun, &ph_option_port_mapping,
                               &ph_option_port_search),
     .run = doctor},
    {0},
};
