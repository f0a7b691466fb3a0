#include "cli/nodera_service.h"

#include "cli/loop.h"
#include "cli/output.h"
#include "server/service/service.h"

enum { HEALTH_MS = 5000 };

static const ph_option bind_at = {
    .name = "bind", .type = PH_OPTION_TEXT, .value_name = "ADDR", .help = "where to listen"};
static const ph_option healthcheck = {.name = "healthcheck",
                                      .type = PH_OPTION_TEXT,
                                      .value_name = "ADDR",
                                      .help = "ask a running one for a sign of life, and exit"};
static const ph_option print_env = {
    .name = "print-env", .type = PH_OPTION_SWITCH, .help = "list the variables, and exit"};
static const ph_option version = {
    .name = "version", .letter = 'V', .type = PH_OPTION_SWITCH, .help = "print the version, and exit"};

const ph_option *const ph_nodera_service_options[] = {&bind_at, &healthcheck, &print_env, &version, NULL};

typedef struct {
    ph_exchange *exchange;
    uint16_t expected;
    const char *fault;
} checkup;

static void on_answer(void *context, const ph_exchange_result *result) {
    checkup *c = context;
    c->exchange = NULL;
    c->fault = result->status                                              ? uv_strerror(result->status)
               : result->reply && result->reply->frame.kind == c->expected ? NULL
                                                                           : "it gave another answer";
}

static void stop_checking(void *context, ph_stop_level level PH_UNUSED) {
    checkup *c = context;
    ph_exchange_close(c->exchange);
    c->exchange = NULL;
}

static int check_health(uint16_t kind, const char *text, ph_error *error) {
    static const uint8_t nowhere[PH_HASH_BYTES];
    bool is_tracker = kind == PH_SERVICE_TRACKER;
    checkup c = {.expected = is_tracker ? PH_KIND_TRACKER_RESPONSE : PH_KIND_RENDEZVOUS_PEERS,
                 .fault = "it is not an address"};
    ph_service_addr addr;
    if (ph_service_addr_parse(&addr, ph_text_bytes(text), is_tracker ? PH_TRACKER_PORT : PH_RENDEZVOUS_PORT)) {
        ph_buf request = {0};
        if (is_tracker)
            ph_put_tracker_query(&request, &(ph_world_query){.world = {nowhere, sizeof nowhere}});
        else
            ph_put_rendezvous_discover(&request, &(ph_discover){.world = {nowhere, sizeof nowhere}, .limit = 1});
        uv_loop_t *loop = ph_loop_open();
        c.fault = "the check was interrupted";
        c.exchange = ph_exchange_new(loop, &addr, ph_buf_bytes(&request), HEALTH_MS, on_answer, &c);
        ph_loop_run(loop, stop_checking, &c);
        ph_buf_free(&request);
    }
    if (c.fault)
        return ph_fail(error, PH_ERR_SERVER_UNREACHABLE, "%s: %s unhealthy: %s", ph_service_program(kind), text,
                       c.fault);
    ph_emit(&ph_output, "healthy", NULL, "%s: %s healthy", ph_service_program(kind), text);
    return 0;
}

static void stop_serving(void *context, ph_stop_level level PH_UNUSED) {
    ph_service_stop(*(ph_service **)context);
}

static int serve(uint16_t kind, const ph_args *args, ph_error *error) {
    ph_service_settings settings;
    ph_service *service = NULL;
    ph_error cause;
    uv_loop_t *loop = ph_loop_open();
    ph_service_settings_init(&settings, kind);
    int status = ph_service_settings_load(&settings, ph_args_text(args, &ph_option_config), &cause);
    if (!status && ph_args_text(args, &bind_at))
        status = ph_service_settings_set(&settings, "bind_addr", ph_args_text(args, &bind_at), &cause);
    if (!status)
        status = ph_service_start(loop, &settings, &ph_output, &service, &cause);
    ph_service_settings_free(&settings);
    if (!status)
        ph_emit(&ph_output, "ready", NULL, NULL);
    ph_loop_run(loop, stop_serving, &service);
    return status ? ph_fail(error, status, "%s: %s", ph_service_program(kind), cause.message) : 0;
}

int ph_nodera_service_run(uint16_t kind, const ph_args *args, ph_error *error) {
    if (ph_args_switch(args, &version)) {
        ph_emit(&ph_output, "about", json_pack("{ss}", "version", PORTHOLE_VERSION), "%s " PORTHOLE_VERSION,
                ph_service_program(kind));
        return 0;
    }
    if (ph_args_switch(args, &print_env)) {
        ph_buf names = {0};
        ph_service_variables(&names, kind);
        ph_emit(&ph_output, "variables", NULL, "%s", (char *)names.data);
        ph_buf_free(&names);
        return 0;
    }
    const char *other = ph_args_text(args, &healthcheck);
    return other ? check_health(kind, other, error) : serve(kind, args, error);
}
