#include "daemon/routing.h"

#include "base/json.h"
#include "base/text.h"
#include "io/local_socket.h"
#include "world/lookup.h"

const ph_option ph_argument_room_world = {.name = "world", .type = PH_OPTION_TEXT, .place = PH_AS_OPERAND};
const ph_option ph_argument_room = {
    .name = "room", .type = PH_OPTION_NUMBER, .place = PH_AS_KEY_ALONE, .max = INT32_MAX};
const ph_option ph_argument_pid = {.name = "pid", .type = PH_OPTION_NUMBER, .place = PH_AS_KEY_ALONE, .max = INT32_MAX};

json_t *ph_local_request(const char *operation, json_t *arguments) {
    return json_pack("{ss so*}", "operation", operation, "arguments", arguments);
}

static void stop_waiting(ph_request *request) {
    ph_local_call_cancel(request->pending);
}

static int run_at(ph_request *request, int pid, int room, ph_error *error) {
    if (pid && pid != uv_os_getpid()) {
        json_t *arguments = ph_args_json(&request->args, request->operation->arguments, "flag");
        json_object_update_new(arguments, json_pack("{si si}", "room", room, "pid", pid));
        request->cancel = stop_waiting;
        request->pending = ph_local_ask(request->loop, pid, ph_local_request(request->operation->name, arguments),
                                        PH_NEVER, ph_request_completion(request));
        return 0;
    }
    const ph_room_set *rooms = ph_daemon_rooms(request->daemon);
    if (!rooms || !ph_room_set_session(rooms, room))
        return ph_fail(error, PH_ERR_NO_SUCH_ROOM, "You have left that room already.");
    return request->operation->run_in_room(request, room, error);
}

/* The one that runs the game can do most, and one that only keeps the world least. */
static int merit(const json_t *room) {
    return !room ? 0 : ph_field_true(room, "hosting") ? 3 : ph_field_true(room, "keeps") ? 1 : 2;
}

static json_t *best_room(const json_t *rooms, const char *world, json_t *best) {
    size_t i;
    json_t *room;
    json_array_foreach (rooms, i, room)
        if (ph_field_is(json_object_get(room, "world"), "world", world) && merit(room) > merit(best))
            best = room;
    return best;
}

static int run_in_best(ph_request *request, const json_t *own_rooms, const json_t *processes, ph_error *error) {
    char world[PH_HASH_TEXT_BYTES];
    json_t *best = best_room(own_rooms, ph_hex(world, &request->world, PH_HASH_BYTES), NULL), *process;
    long long silent = 0;
    size_t i;
    json_array_foreach (processes, i, process) {
        best = best_room(json_object_get(process, "rooms"), world, best);
        if (ph_field_true(process, "silent"))
            silent = ph_field_number(process, "pid");
    }
    if (best)
        return run_at(request, (int)ph_field_number(best, "pid"), (int)ph_field_number(best, "room"), error);
    if (silent) /* acting without it would take effect only when it woke */
        return ph_fail(error, PH_ERR_TIMED_OUT,
                       "Porthole (process %lld) does not answer, and may be in that world's room. Nothing was done.",
                       silent);
    if (request->operation->run)
        return request->operation->run(request, error);
    return ph_fail_because(error, PH_ERR_NO_SUCH_ROOM, "not_in_room", "You are not in the room of that world.");
}

static void on_described(void *context, json_t *processes, const ph_error *failure PH_UNUSED) {
    ph_request *request = context;
    json_t *own_rooms = ph_daemon_describe_rooms(request->daemon);
    ph_error error;
    if (run_in_best(request, own_rooms, processes, &error))
        ph_request_finish(request, NULL, &error);
    json_decref(own_rooms);
}

static int look_up(void *data, ph_store *store, ph_progress *progress PH_UNUSED, ph_error *error) {
    ph_request *request = *(ph_request **)data;
    ph_world world;
    int status = ph_world_lookup(store, ph_args_text(&request->args, &ph_argument_room_world), &world, error);
    if (!status)
        request->world = world.id;
    return status;
}

static void on_looked_up(void *data, const ph_error *error) {
    ph_request *request = *(ph_request **)data;
    if (error)
        ph_request_finish(request, NULL, error);
    else
        ph_local_ask_all(request->loop, ph_local_request("describe", NULL), PH_PROCESS_PATIENCE_MS,
                         (ph_completion){.done = on_described, .context = request});
}

int ph_route_to_room(ph_request *request, ph_error *error) {
    const ph_args *args = &request->args;
    if (ph_args_value(args, &ph_argument_room))
        return run_at(request, (int)ph_args_number(args, &ph_argument_pid),
                      (int)ph_args_number(args, &ph_argument_room), error);
    if (!ph_args_text(args, &ph_argument_room_world))
        return ph_fail(error, PH_ERR_USAGE, "Name a world.");
    ph_worker_run(ph_request_worker(request), &(ph_task){.work = look_up, .done = on_looked_up}, &request,
                  sizeof(ph_request *));
    return 0;
}
