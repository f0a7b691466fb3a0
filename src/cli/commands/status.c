#include "base/text.h"
#include "cli/operation.h"
#include "cli/output.h"

static const char *text_of(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static long long number_of(const json_t *object, const char *key) {
    return (long long)json_number_value(json_object_get(object, key));
}

static void put_member(ph_buf *text, const json_t *room, const json_t *member) {
    char sent[PH_SIZE_TEXT_BYTES], received[PH_SIZE_TEXT_BYTES];
    ph_buf_printf(text, "\n  %s%s: %s, ping %lld ms, %s sent, %s received", text_of(member, "name"),
                  strcmp(text_of(member, "node"), text_of(room, "host")) == 0 ? " (host)" : "", text_of(member, "path"),
                  number_of(member, "rtt_ms"), ph_size_text(sent, (uint64_t)number_of(member, "sent_bytes")),
                  ph_size_text(received, (uint64_t)number_of(member, "received_bytes")));
    if (number_of(member, "silent_ms") >= 3000)
        ph_buf_printf(text, ", silent for %lld s", number_of(member, "silent_ms") / 1000);
}

static void tell_room(json_t *room, json_t *pid) {
    ph_buf text = {0};
    size_t i;
    json_t *each, *members = json_object_get(room, "members");
    ph_buf_printf(&text, "%s %s (process %lld)", json_is_true(json_object_get(room, "hosting")) ? "Hosting" : "In",
                  text_of(room, "invite"), json_integer_value(pid));
    if (!json_is_true(json_object_get(room, "server_reachable")))
        ph_buf_printf(&text, "\n  The server is out of reach.");
    json_array_foreach (json_object_get(room, "ports"), i, each)
        ph_buf_printf(&text, "\n  %s port %lld at %s", text_of(each, "protocol"), number_of(each, "port"),
                      text_of(each, "address"));
    const json_t *world = json_object_get(room, "world");
    if (json_is_object(world))
        ph_buf_printf(&text, "\n  %s: you hold version %lld%s", text_of(world, "name"), number_of(world, "number"),
                      json_is_object(json_object_get(world, "fetching")) ? ", and are fetching another" : "");
    json_array_foreach (members, i, each)
        put_member(&text, room, each);
    if (!json_array_size(members))
        ph_buf_printf(&text, "\n  Nobody else is here.");
    json_object_set(room, "pid", pid);
    ph_emit(&ph_output, "room", json_incref(room), "%s", (char *)text.data);
    ph_buf_free(&text);
}

static int run(const ph_args *args PH_UNUSED, ph_error *error PH_UNUSED) {
    json_t *processes = ph_cli_processes(), *process, *room;
    size_t i, j;
    json_array_foreach (processes, i, process) {
        if (json_object_get(process, "dashboard"))
            ph_emit(&ph_output, "daemon", json_pack("{sO}", "pid", json_object_get(process, "pid")),
                    "The daemon is running (process %lld). Open it with: porthole ui", number_of(process, "pid"));
        json_array_foreach (json_object_get(process, "rooms"), j, room)
            tell_room(room, json_object_get(process, "pid"));
    }
    if (!json_array_size(processes))
        ph_emit(&ph_output, "idle", NULL, "Nothing is running. Start with: porthole host, or: porthole join INVITE");
    json_decref(processes);
    return 0;
}

const ph_command ph_command_status = {
    .name = "status",
    .group = PH_GROUP_TOOLS,
    .summary = "Show what is running: rooms, ports, people, paths and pings",
    .examples = (const char *const[]){"porthole status", "porthole status --json", NULL},
    .run = run,
};
