#include "daemon/operations.h"

#include "daemon/routing.h"

static const ph_operation *const groups[] = {ph_room_operations,   ph_store_operations,   ph_identity_operations,
                                             ph_public_operations, ph_machine_operations, ph_page_operations};

const ph_operation *ph_operation_find(const char *name) {
    for (size_t i = 0; i < PH_COUNT(groups); i++)
        for (const ph_operation *each = groups[i]; each->name; each++)
            if (strcmp(each->name, name) == 0)
                return each;
    return NULL;
}

static int run(ph_request *request, ph_error *error) {
    const ph_operation *operation = request->operation;
    if (operation->needs > ph_daemon_parts_of(request->daemon))
        return ph_fail(error, PH_ERR_CLOSED, "Porthole is stopping.");
    ph_args_inherit(&request->args, operation->arguments, ph_daemon_settings(request->daemon), NULL);
    ph_args_default(&request->args, operation->arguments);
    return operation->run_in_room ? ph_route_to_room(request, error) : operation->run(request, error);
}

void ph_operation_start(ph_daemon *daemon, const ph_operation *operation, const ph_args *args,
                        ph_completion completion) {
    ph_request *request = ph_daemon_request(daemon, operation, completion);
    ph_args_inherit(&request->args, operation->arguments, args, NULL);
    ph_error error;
    if (run(request, &error))
        ph_request_finish(request, NULL, &error);
}

void ph_operation_call(ph_daemon *daemon, const char *name, const json_t *arguments, ph_completion completion) {
    const ph_operation *operation = ph_operation_find(name);
    ph_args args = {0};
    ph_error error;
    if (!operation)
        ph_error_set(&error, PH_ERR_USAGE, "The running Porthole has no operation \"%s\". It may be older: restart it.",
                     name);
    if (!operation || ph_args_read_json(&args, operation->arguments, arguments, &error))
        ph_complete(&completion, NULL, &error);
    else
        ph_operation_start(daemon, operation, &args, completion);
    ph_args_free(&args);
}
