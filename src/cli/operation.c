#include "cli/operation.h"

#include "base/json.h"
#include "cli/loop.h"
#include "cli/output.h"
#include "cli/room_dialogue.h"
#include "daemon/local_service.h"
#include "daemon/routing.h"
#include "io/local_socket.h"

static void keep_result(void *context, json_t *result, const ph_error *error PH_UNUSED) {
    *(json_t **)context = json_incref(result);
}

json_t *ph_cli_processes(void) {
    json_t *processes = NULL;
    uv_loop_t loop;
    uv_loop_init(&loop);
    ph_local_ask_all(&loop, ph_local_request("describe", NULL), PH_PROCESS_PATIENCE_MS,
                     (ph_completion){.done = keep_result, .context = &processes});
    uv_run(&loop, UV_RUN_DEFAULT);
    uv_loop_close(&loop);
    return processes;
}

json_t *ph_cli_daemon(void) {
    json_t *processes = ph_cli_processes(), *process, *found = NULL;
    size_t i;
    json_array_foreach (processes, i, process)
        if (!found && *ph_field_text(process, "dashboard"))
            found = json_incref(process);
    json_decref(processes);
    return found;
}

void ph_cli_expect_daemon(const char *message) {
    json_t *daemon = ph_cli_daemon();
    if (!daemon)
        ph_emit_notice(&ph_output, "no_daemon", "%s", message);
    json_decref(daemon);
}

typedef struct {
    const ph_operation *operation;
    ph_local_call *call; /* while the resident daemon has it */
    ph_daemon *daemon;   /* where it runs here */
    ph_local_service *service;
    ph_room_dialogue *dialogue;
    ph_timer *finish; /* NULL once it has been told to stop */
    bool interrupted;
    ph_error outcome;
} running;

static void stop_daemon(running *r, ph_stop_level level) {
    ph_timer_close(r->finish);
    r->finish = NULL;
    ph_room_dialogue_stop(r->dialogue);
    ph_daemon_stop(r->daemon, level);
}

static void on_finish(void *context) {
    stop_daemon(context, PH_STOP_GENTLY);
}

static void on_interrupt(void *context, ph_stop_level level) {
    running *r = context;
    r->interrupted = true;
    if (r->call)
        ph_local_call_cancel(r->call);
    else if (r->daemon)
        stop_daemon(r, level);
}

static void conclude(void *context, const ph_error *error) {
    running *r = context;
    r->call = NULL;
    if (error)
        r->outcome = *error;
    if (r->finish)
        ph_timer_after(r->finish, 0);
}

static void on_done(void *context, json_t *result PH_UNUSED, const ph_error *error) {
    const running *r = context;
    if (error || !r->operation->stays)
        conclude(context, error);
}

static void on_stopped(void *context) {
    const running *r = context;
    ph_local_service_close(r->service);
}

static int start_here(uv_loop_t *loop, running *r, const ph_args *args, const ph_events *events, ph_error *error) {
    if (r->operation->stays && !ph_output_is_json()) {
        r->dialogue = ph_room_dialogue_new(loop, &r->daemon, events);
        events = ph_room_dialogue_events(r->dialogue);
    }
    ph_daemon_config config = {.parts = r->operation->needs,
                               .flags = args,
                               .events = events,
                               .terminal = true,
                               .can_ask = ph_room_dialogue_can_ask(),
                               .output_fd = ph_output_is_json() ? 2 : 1,
                               .room_ended = conclude,
                               .stopped = on_stopped,
                               .context = r};
    int status = ph_daemon_open(loop, &config, &r->daemon, error);
    if (status) {
        ph_room_dialogue_stop(r->dialogue);
        return status;
    }
    r->finish = ph_timer_new(loop, on_finish, r);
    if (r->operation->stays)
        r->service = ph_local_service_open(loop, r->daemon, NULL, events);
    ph_operation_start(r->daemon, r->operation, args, (ph_completion){on_done, r, events});
    return 0;
}

int ph_cli_operate(const char *operation, const ph_args *args, const ph_events *events, ph_error *error) {
    running r = {.operation = ph_operation_find(operation)};
    json_t *resident = r.operation->needs >= PH_WITH_PUBLIC_NODE ? ph_cli_daemon() : NULL;
    uv_loop_t *loop = ph_loop_open();
    if (resident)
        r.call = ph_local_ask(loop, (int)ph_field_number(resident, "pid"),
                              ph_local_request(operation, ph_args_json(args, r.operation->arguments, NULL)), PH_NEVER,
                              (ph_completion){on_done, &r, events});
    else if (start_here(loop, &r, args, events, error))
        r.outcome = *error;
    json_decref(resident);
    ph_loop_run(loop, on_interrupt, &r);
    ph_daemon_free(r.daemon);
    ph_room_dialogue_free(r.dialogue);
    *error = r.outcome;
    bool was_cut_short = r.outcome.code == PH_ERR_CANCELLED || (r.interrupted && r.outcome.code == PH_ERR_CLOSED);
    if (!was_cut_short || r.operation->stays)
        return r.outcome.code;
    ph_emit_notice(&ph_output, "cancelled", "%s", r.outcome.message);
    return 0;
}

int ph_cli_request(const char *operation, const ph_args *args, json_t *arguments, const ph_events *events,
                   ph_error *error) {
    ph_args request = {.config_path = ph_strdup(args->config_path)};
    int status = ph_args_read_json(&request, ph_operation_find(operation)->arguments, arguments, error);
    if (!status)
        status = ph_cli_operate(operation, &request, events, error);
    ph_args_free(&request);
    json_decref(arguments);
    return status;
}
