#include "cli/daemon_client.h"

#include "cli/loop.h"
#include "cli/output.h"
#include "cli/settings.h"
#include "daemon/operations.h"
#include "io/local_socket.h"
#include "nodera/nodera_home.h"

#include <curl/curl.h>
#include <stdio.h>
#include <unistd.h>

const ph_option ph_option_replicate = {.name = "replicate",
                                       .type = PH_OPTION_SIZE,
                                       .value_name = "SIZE",
                                       .fallback = "0",
                                       .setting = true,
                                       .help = "disk space for copies of strangers' public worlds; 0 keeps none"};
const ph_option ph_option_world_password = {.name = "world-password",
                                            .letter = 'p',
                                            .type = PH_OPTION_TEXT,
                                            .value_name = "TEXT",
                                            .setting = true,
                                            .secret = true,
                                            .help = "the password of a public world"};

const ph_option *const ph_daemon_options[] = {PH_DAEMON_OPTIONS, NULL};

static void copy_text(char *out, size_t out_bytes, const char *text) {
    snprintf(out, out_bytes, "%s", text ? text : "");
}

int ph_daemon_settings_read(const ph_args *args, ph_daemon_settings *s, ph_error *error) {
    uint64_t replicate = ph_args_number(args, &ph_option_replicate);
    s->paths = ph_sharing_paths(args);
    s->copy = ph_sharing_copy(args, &s->budget);
    s->every_ms = 1000 * ph_args_number(args, &ph_option_every);
    s->replication_bytes = replicate ? replicate : ph_nodera_number("REPLICATION_BUDGET", INT64_MAX, 0);
    copy_text(s->password, sizeof s->password, ph_args_text(args, &ph_option_server_password));
    copy_text(s->name, sizeof s->name, ph_args_text(args, &ph_option_name));
    copy_text(s->stun, sizeof s->stun, s->paths.stun);
    s->paths.stun = NULL;
    return ph_sharing_server(args, s->server, error);
}

char *ph_daemon_find(void) {
    json_t *processes = ph_local_socket_visit_all(), *process;
    char *url = NULL;
    size_t i;
    json_array_foreach (processes, i, process)
        if (!url && json_is_string(json_object_get(process, "dashboard")))
            url = ph_strdup(json_string_value(json_object_get(process, "dashboard")));
    json_decref(processes);
    return url;
}

json_t *ph_json_path(const char *folder) {
    char *here = getcwd(NULL, 0),
         *whole = *folder == '/' || !here ? ph_strdup(folder) : ph_format("%s/%s", here, folder);
    json_t *text = ph_json_text(whole);
    free(whole);
    free(here);
    return text;
}

typedef struct {
    ph_buf lines;
    ph_error *error;
} answer;

static void take_event(answer *a, json_t *event) {
    const char *name = json_string_value(json_object_get(event, "event"));
    const char *reason = json_string_value(json_object_get(event, "reason"));
    if (name && strcmp(name, "done") == 0)
        a->error->code = 0;
    else if (name && reason && strcmp(name, "error") == 0)
        ph_error_set(a->error, ph_error_code(reason), "%s", json_string_value(json_object_get(event, "message")));
    else if (name)
        ph_output.receive(NULL, event);
    json_decref(event);
}

static size_t on_body(char *data, size_t size, size_t count, void *context) {
    answer *a = context;
    ph_buf_put(&a->lines, data, size * count);
    for (const uint8_t *end; a->lines.len && (end = memchr(a->lines.data, '\n', a->lines.len));) {
        size_t len = (size_t)(end - a->lines.data);
        take_event(a, json_loadb((const char *)a->lines.data, len, 0, NULL));
        ph_buf_consume(&a->lines, len + 1);
    }
    return size * count;
}

static int call_remote(char *dashboard, const char *operation, const json_t *call_args, ph_error *error) {
    char *token = dashboard;
    char *url = ph_format("%sapi/%s", strsep(&token, "#"), operation), *body = json_dumps(call_args, 0);
    answer a = {.error = error};
    ph_error_set(error, PH_ERR_CLOSED, "The daemon stopped before it had answered. Try again.");
    CURL *curl = ph_must_have(curl_easy_init());
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
    curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, token);
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, body);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, &a);
    curl_easy_perform(curl);
    curl_easy_cleanup(curl);
    ph_buf_free(&a.lines);
    free(body);
    free(url);
    return error->code;
}

typedef struct {
    ph_call call;
    ph_timer *end;
    ph_error *error;
} local_call;

static void on_end(void *context) {
    local_call *local = context;
    ph_timer_close(local->end);
    local->end = NULL;
    ph_daemon_stop(local->call.daemon, PH_STOP_GENTLY);
}

static void on_done(ph_call *call, const ph_error *error) {
    local_call *local = PH_OWNER(call, local_call, call);
    if (!local->end) /* it was interrupted */
        return;
    *local->error = error ? *error : (ph_error){0};
    ph_timer_after(local->end, 0);
}

static void on_stop(void *context, ph_stop_level level PH_UNUSED) {
    on_end(context);
}

static int read_saved_settings(const ph_args *args, ph_daemon_settings *settings, ph_error *error) {
    ph_args settled;
    int status = ph_settings_settle(&settled, args, ph_daemon_options, true, error);
    if (!status)
        status = ph_daemon_settings_read(&settled, settings, error);
    ph_args_free(&settled);
    return status;
}

static int call_here(const ph_args *args, const char *operation, json_t *call_args, ph_error *error) {
    ph_daemon_config config = {.events = NULL, .passing = true};
    int status = read_saved_settings(args, &config.settings, error);
    if (status)
        return status;
    uv_loop_t *loop = ph_loop_open();
    local_call local = {
        {.args = call_args, .events = ph_output, .done = on_done}, ph_timer_new(loop, on_end, &local), error};
    error->code = 0;
    if (ph_daemon_open(loop, &config, &local.call.daemon, error)) {
        ph_timer_close(local.end);
        uv_run(loop, UV_RUN_DEFAULT);
        return error->code;
    }
    error->code = 0;
    ph_operation_run(operation, &local.call);
    ph_loop_run(loop, on_stop, &local);
    ph_daemon_free(local.call.daemon);
    return error->code;
}

int ph_daemon_call(const ph_args *args, const char *operation, json_t *call_args, bool *was_running, ph_error *error) {
    char *dashboard = ph_daemon_find();
    int status =
        dashboard ? call_remote(dashboard, operation, call_args, error) : call_here(args, operation, call_args, error);
    if (was_running)
        *was_running = dashboard != NULL;
    free(dashboard);
    json_decref(call_args);
    return status;
}
