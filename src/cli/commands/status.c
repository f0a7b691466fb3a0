#include "base/json.h"
#include "base/text.h"
#include "cli/operation.h"
#include "cli/output.h"
#include "cli/remedy.h"
#include "world/wording.h"

/* A sound link is heard every second. */
#define SILENT_MS 3000

static void put_member(ph_buf *text, const json_t *room, const json_t *member) {
    char sent[PH_SIZE_TEXT_BYTES], received[PH_SIZE_TEXT_BYTES];
    ph_buf_printf(text, "\n  %s%s: %s, ", ph_field_text(member, "name"),
                  ph_field_is(member, "node", ph_field_text(room, "host")) ? " (host)" : "",
                  ph_field_text(member, "path"));
    if (ph_field_number(member, "silent_ms") >= SILENT_MS)
        ph_buf_printf(text, "silent for %lld s", ph_field_number(member, "silent_ms") / 1000);
    else
        ph_buf_printf(text, "ping %lld ms", ph_field_number(member, "rtt_ms"));
    ph_buf_printf(text, ", %s sent, %s received", ph_size_text(sent, (uint64_t)ph_field_number(member, "sent_bytes")),
                  ph_size_text(received, (uint64_t)ph_field_number(member, "received_bytes")));
}

/* A person with two processes stands once. */
static void put_names(ph_buf *text, const char *heading, const json_t *names, bool with_you) {
    json_t *seen = json_object();
    ph_buf_printf(text, "\n  %s: %s", heading, with_you ? "you" : json_array_size(names) ? "" : "nobody");
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        if (name && !json_object_get(seen, name))
            ph_buf_printf(text, "%s%s", i || with_you ? ", " : "", name);
        json_object_set(seen, name, json_null());
    }
    json_decref(seen);
}

static void put_world(ph_buf *text, const json_t *room, const json_t *world) {
    char age[PH_TIME_TEXT_BYTES];
    bool holds_one = ph_field_number(world, "number") > 0;
    ph_buf_printf(text, "\n  %s: ", ph_field_text(world, "name"));
    if (holds_one)
        ph_buf_printf(text, "you hold version %s, saved %s ago", ph_field_text(world, "label"),
                      ph_duration_text(age, (uint64_t)ph_field_number(world, "age_s")));
    else
        ph_buf_printf(text, "you hold no version yet");
    if (json_is_object(json_object_get(world, "fetching")))
        ph_buf_printf(text, ", and are fetching %s", holds_one ? "another" : "one");
    if (holds_one)
        put_names(text, "Others here who hold it", json_object_get(world, "held_by"), false);
    put_names(text, "Could take over", json_object_get(world, "heirs"),
              ph_field_true(room, "can_host") && ph_field_is(room, "phase", "guest"));
}

static void put_conditions(ph_buf *text, json_t *conditions) {
    for (size_t i = 0; i < json_array_size(conditions); i++) {
        json_t *worded = json_copy(json_array_get(conditions, i));
        char *message = ph_remedy_message(worded);
        ph_buf_printf(text, "\n  ! %s", message ? message : ph_field_text(worded, "reason"));
        if (message)
            json_object_set_new(worded, "message", ph_json_text(message));
        json_array_set_new(conditions, i, worded);
        free(message);
    }
}

static void put_heading(ph_buf *text, const json_t *room) {
    static const char *const phases[][2] = {{"catching_up", "fetching the newest version, in order to host"},
                                            {"preparing", "preparing the save"},
                                            {"starting", "starting the game"},
                                            {"stopping_game", "letting the game save"},
                                            {"saving", "saving"},
                                            {"handing_over", "handing over"}};
    ph_buf_printf(text, "%s %s (process %lld)",
                  ph_field_true(room, "hosting") ? "Hosting"
                  : ph_field_true(room, "keeps") ? "Keeping"
                                                 : "In",
                  ph_field_text(room, "invite"), ph_field_number(room, "pid"));
    for (size_t i = 0; i < PH_COUNT(phases); i++)
        if (ph_field_is(room, "phase", phases[i][0]))
            ph_buf_printf(text, ": %s", phases[i][1]);
    if (ph_field_is(room, "phase", "guest") && !*ph_field_text(room, "host"))
        ph_buf_printf(text, "\n  Nobody is hosting.");
}

static void tell_room(json_t *room) {
    ph_buf text = {0};
    size_t i;
    json_t *each, *members = json_object_get(room, "members"), *world = json_object_get(room, "world");
    put_heading(&text, room);
    json_array_foreach (json_object_get(room, "ports"), i, each)
        ph_buf_printf(&text, "\n  %s port %lld at %s", ph_field_text(each, "protocol"), ph_field_number(each, "port"),
                      ph_field_text(each, "address"));
    if (json_is_object(world))
        put_world(&text, room, world);
    if (json_array_size(json_object_get(room, "players")))
        put_names(&text, "In the game", json_object_get(room, "players"), false);
    json_array_foreach (members, i, each)
        put_member(&text, room, each);
    if (!json_array_size(members))
        ph_buf_printf(&text, "\n  Nobody else is here.");
    put_conditions(&text, json_object_get(room, "conditions"));
    json_object_del(room, "arguments"); /* they may hold a password */
    ph_emit(&ph_output, "room", json_incref(room), "%s", (char *)text.data);
    ph_buf_free(&text);
}

/* A room tells of its own forks. `context` has the ids of the worlds that are in one. */
static void tell_undecided(void *context, json_t *world) {
    if (ph_field_number(world, "undecided") && !json_object_get(context, ph_field_text(world, "world")))
        ph_emit(&ph_output, "notice",
                json_pack("{ss ss}", "reason", "undecided", "world", ph_field_text(world, "world")),
                "%s went on in two places, and nobody has chosen between them. See: porthole world log %.8s",
                ph_field_text(world, "name"), ph_field_text(world, "world"));
}

static int run(const ph_args *args, ph_error *error) {
    json_t *processes = ph_cli_processes(), *in_rooms = json_object(), *process, *room;
    size_t i, j;
    json_array_foreach (processes, i, process) {
        long long pid = ph_field_number(process, "pid");
        if (ph_field_true(process, "silent"))
            ph_emit(&ph_output, "notice", json_pack("{ss sI}", "reason", "not_answering", "pid", pid),
                    "Porthole (process %lld) does not answer. It may be suspended.", pid);
        if (json_object_get(process, "dashboard"))
            ph_emit(&ph_output, "daemon", json_pack("{sI}", "pid", pid),
                    "The daemon is running (process %lld). Open it with: porthole ui", pid);
        json_array_foreach (json_object_get(process, "rooms"), j, room) {
            json_object_set(in_rooms, ph_field_text(json_object_get(room, "world"), "world"), json_null());
            tell_room(room);
        }
    }
    if (!json_array_size(processes))
        ph_emit(&ph_output, "idle", NULL, "Nothing is running. Start with: porthole host, or: porthole join INVITE");
    if (ph_cli_request("worlds", args, json_object(), &(ph_events){tell_undecided, in_rooms}, error))
        ph_emit_notice_because(&ph_output, "store_failed", error->cause, "%s", error->message);
    json_decref(in_rooms);
    json_decref(processes);
    return 0;
}

const ph_command ph_command_status = {
    .name = "status",
    .group = PH_GROUP_TOOLS,
    .summary = "Show what is running: rooms, people, the last save, and warnings",
    .details = "Shows each room that you are in: its ports, how old your last version is, who else holds it, who could "
               "take over, each member's path and ping, and after a ! every warning that is still true.",
    .examples = (const char *const[]){"porthole status", "porthole status --json", NULL},
    .run = run,
};
