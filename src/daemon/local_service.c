#include "daemon/local_service.h"

#include "base/json.h"
#include "daemon/operations.h"
#include "io/local_socket.h"

struct ph_local_service {
    ph_daemon *daemon;
    char *dashboard;
    ph_local_socket *socket;
};

static void handle(void *context, const json_t *request, ph_completion reply) {
    const ph_local_service *service = context;
    if (!ph_field_is(request, "operation", "describe")) {
        ph_operation_call(service->daemon, ph_field_text(request, "operation"), json_object_get(request, "arguments"),
                          reply);
        return;
    }
    bool is_resident = ph_daemon_parts_of(service->daemon) == PH_WITH_EVERYTHING;
    ph_complete(&reply,
                json_pack("{si ss* so}", "pid", (int)uv_os_getpid(), "dashboard",
                          is_resident ? service->dashboard : NULL, "rooms", ph_daemon_describe_rooms(service->daemon)),
                NULL);
}

ph_local_service *ph_local_service_open(uv_loop_t *loop, ph_daemon *daemon, const char *dashboard,
                                        const ph_events *events) {
    ph_local_service *service = ph_alloc(sizeof *service);
    *service = (ph_local_service){.daemon = daemon, .dashboard = ph_strdup_or_null(dashboard)};
    ph_error error;
    if (ph_local_socket_open(loop, handle, service, &service->socket, &error) == 0)
        return service;
    ph_emit_notice(events, "no_local_socket", "Your other commands and the page cannot reach this one. %s",
                   error.message);
    ph_local_service_close(service);
    return NULL;
}

void ph_local_service_close(ph_local_service *service) {
    if (!service)
        return;
    ph_local_socket_close(service->socket);
    free(service->dashboard);
    free(service);
}
