#include "base/json.h"
#include "cli/operation.h"
#include "cli/output.h"
#include "os/signals.h"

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

static void print_report(void *context PH_UNUSED, json_t *report) {
    ph_buf text = {0};
    size_t i;
    json_t *finding;
    json_array_foreach (json_object_get(report, "findings"), i, finding)
        ph_buf_printf(&text, "  %-13s %-8s %s\n", ph_field_text(finding, "title"), ph_field_text(finding, "state"),
                      ph_field_text(finding, "text"));
    put_sentences(&text, "What to expect", json_object_get(report, "expect"), NULL);
    put_sentences(&text, "What would help", json_object_get(report, "advice"),
                  json_object_get(report, "advice_reasons"));
    ph_emit(&ph_output, "doctor", json_copy(report), "%s", (char *)text.data);
    ph_buf_free(&text);
}

static int run(const ph_args *args, ph_error *error) {
    ph_signals_hold(); /* a Ctrl-C that answers this line is then neither lost nor fatal */
    ph_emit(&ph_output, "examining", NULL, "Examining your network...");
    return ph_cli_operate("doctor", args, &(ph_events){print_report, NULL}, error);
}

const ph_command ph_command_doctor = {
    .name = "doctor",
    .group = PH_GROUP_TOOLS,
    .operation = "doctor",
    .summary = "Find out what this network allows, and what would help",
    .examples = (const char *const[]){"porthole doctor", "porthole doctor --server play.example.org", NULL},
    .run = run,
};
