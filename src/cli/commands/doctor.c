#include "doctor/doctor.h"
#include "cli/command.h"
#include "cli/loop.h"
#include "cli/output.h"
#include "daemon/options.h"

static const char *step_for(const char *reason) {
    if (reason && strcmp(reason, "name_server") == 0)
        return " For that: porthole config set server NAME";
    return reason && strcmp(reason, "port_search") == 0 ? " For that: porthole config set port_search true" : "";
}

static void put_sentences(ph_buf *text, const char *heading, const json_t *list, const json_t *reasons) {
    if (json_array_size(list))
        ph_buf_printf(text, "\n%s:", heading);
    for (size_t i = 0; i < json_array_size(list); i++)
        ph_buf_printf(text, "\n  %s%s", json_string_value(json_array_get(list, i)),
                      step_for(json_string_value(json_array_get(reasons, i))));
}

static void on_done(void *context, json_t *report) {
    *(ph_doctor **)context = NULL;
    ph_buf text = {0};
    size_t i;
    json_t *finding;
    json_array_foreach (json_object_get(report, "findings"), i, finding)
        ph_buf_printf(&text, "  %-13s %-8s %s\n", json_string_value(json_object_get(finding, "title")),
                      json_string_value(json_object_get(finding, "state")),
                      json_string_value(json_object_get(finding, "text")));
    put_sentences(&text, "What to expect", json_object_get(report, "expect"), NULL);
    put_sentences(&text, "What would help", json_object_get(report, "advice"),
                  json_object_get(report, "advice_reasons"));
    ph_emit(&ph_output, "doctor", json_incref(report), "%s", (char *)text.data);
    ph_buf_free(&text);
}

static void stop(void *context, ph_stop_level level PH_UNUSED) {
    ph_doctor **doctor = context;
    ph_doctor_close(*doctor);
    *doctor = NULL;
}

static int run(const ph_args *args, ph_error *error PH_UNUSED) {
    char server[PH_SERVER_BYTES];
    ph_path_options paths = ph_args_paths(args);
    ph_doctor_config config = {ph_args_server(args, server), paths.stun, paths.port_mapping, paths.port_search,
                               paths.dht};
    uv_loop_t *loop = ph_loop_open();
    ph_emit(&ph_output, "examining", NULL, "Examining your network...");
    ph_doctor *doctor = ph_doctor_new(loop, &config, on_done, &doctor);
    ph_loop_run(loop, stop, &doctor);
    return 0;
}

const ph_command ph_command_doctor = {
    .name = "doctor",
    .group = PH_GROUP_TOOLS,
    .summary = "Find out what this network allows, and what would help",
    .options = (const ph_option *const[]){&ph_option_server, &ph_option_dht, &ph_option_stun, &ph_option_port_mapping,
                                          &ph_option_port_search, NULL},
    .examples = (const char *const[]){"porthole doctor", "porthole doctor --server play.example.org", NULL},
    .run = run,
};
