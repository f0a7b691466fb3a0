#include "cli/sharing.h"

#include "cli/loop.h"
#include "cli/output.h"
#include "cli/qr.h"
#include "io/local_socket.h"
#include "world/unpack.h"

#include <unistd.h>

const ph_option ph_option_server = {.name = "server",
                                    .letter = 's',
                                    .type = PH_OPTION_TEXT,
                                    .value_name = "SERVER",
                                    .setting = true,
                                    .help = "the room server: host, host:port or an http(s):// URL"};
const ph_option ph_option_server_password = {.name = "server-password",
                                             .type = PH_OPTION_TEXT,
                                             .value_name = "TEXT",
                                             .setting = true,
                                             .secret = true,
                                             .help = "what the server wants for creating a room"};
const ph_option ph_option_relay = {.name = "relay",
                                   .letter = 'r',
                                   .type = PH_OPTION_SWITCH,
                                   .setting = true,
                                   .help = "use the relay only, and reveal no address to the others"};
const ph_option ph_option_name = {.name = "name",
                                  .type = PH_OPTION_TEXT,
                                  .value_name = "NAME",
                                  .setting = true,
                                  .help = "what the others see you as; your login name by default"};
const ph_option ph_option_stun = {.name = "stun",
                                  .type = PH_OPTION_TEXT,
                                  .value_name = "HOST[:PORT]",
                                  .setting = true,
                                  .help = "a STUN server, as a second way to learn your public address"};
const ph_option ph_option_port_mapping = {.name = "port-mapping",
                                          .type = PH_OPTION_SWITCH,
                                          .fallback = "true",
                                          .setting = true,
                                          .help = "ask the router to open a port, by UPnP or NAT-PMP"};
const ph_option ph_option_port_search = {.name = "port-search",
                                         .type = PH_OPTION_SWITCH,
                                         .fallback = "true",
                                         .setting = true,
                                         .help = "try many ports to get through a strict router"};
const ph_option ph_option_qr = {.name = "qr", .type = PH_OPTION_SWITCH, .help = "also show the invite as a QR code"};

const ph_option ph_option_world = {.name = "world",
                                   .type = PH_OPTION_TEXT,
                                   .value_name = "DIR",
                                   .help = "the save folder; for a guest, where the world goes if it comes to host"};
const ph_option ph_option_run = {.name = "run",
                                 .type = PH_OPTION_TEXT,
                                 .value_name = "CMD",
                                 .help = "start the game server with this, given $PORTHOLE_WORLD and $PORTHOLE_PORT"};
const ph_option ph_option_stop_with = {.name = "stop-with",
                                       .type = PH_OPTION_TEXT,
                                       .value_name = "HOW",
                                       .help =
                                           "what makes the game save and end: a signal (SIGTERM) or a console line"};
const ph_option ph_option_every = {.name = "every",
                                   .type = PH_OPTION_NUMBER,
                                   .value_name = "SECONDS",
                                   .fallback = "60",
                                   .min = 1,
                                   .setting = true,
                                   .help = "time between snapshots"};
const ph_option ph_option_before_snapshot = {.name = "before-snapshot",
                                             .type = PH_OPTION_TEXT,
                                             .value_name = "CMD",
                                             .help = "run before each snapshot; it can write to $PORTHOLE_CONSOLE"};
const ph_option ph_option_after_snapshot = {
    .name = "after-snapshot", .type = PH_OPTION_TEXT, .value_name = "CMD", .help = "run after each snapshot"};
const ph_option ph_option_copy = {.name = "copy",
                                  .type = PH_OPTION_SWITCH,
                                  .fallback = "true",
                                  .setting = true,
                                  .help = "keep a copy of the host's world"};
const ph_option ph_option_copy_limit = {.name = "copy-limit",
                                        .type = PH_OPTION_SIZE,
                                        .value_name = "SIZE",
                                        .fallback = "8GiB",
                                        .setting = true,
                                        .help = "keep no copy of a larger world; 0 is no limit"};
const ph_option ph_option_upload_rate = {.name = "upload-rate",
                                         .type = PH_OPTION_SIZE,
                                         .value_name = "SIZE",
                                         .fallback = "0",
                                         .setting = true,
                                         .help = "the most of worlds to send in a second; 0 is no limit"};
const ph_option ph_option_download_rate = {.name = "download-rate",
                                           .type = PH_OPTION_SIZE,
                                           .value_name = "SIZE",
                                           .fallback = "0",
                                           .setting = true,
                                           .help = "the most of worlds to fetch in a second; 0 is no limit"};

typedef struct {
    ph_session *session;
    ph_local_socket *local;
    ph_error *error;
    int status;
    bool qr;
} session;

int ph_sharing_server(const ph_args *args, char server[PH_SERVER_BYTES], ph_error *error) {
    const char *text = ph_args_text(args, &ph_option_server);
    *server = '\0';
    return text ? ph_server_name_parse(server, text, error) : 0;
}

ph_path_options ph_sharing_paths(const ph_args *args) {
    bool relay_only = ph_args_switch(args, &ph_option_relay);
    return (ph_path_options){.relay_only = relay_only,
                             .port_mapping = !relay_only && ph_args_switch(args, &ph_option_port_mapping),
                             .port_search = ph_args_switch(args, &ph_option_port_search),
                             .stun = ph_args_text(args, &ph_option_stun)};
}

ph_copy_options ph_sharing_copy(const ph_args *args, ph_budget *budget) {
    *budget = (ph_budget){.upload_bytes_per_second = ph_args_number(args, &ph_option_upload_rate),
                          .download_bytes_per_second = ph_args_number(args, &ph_option_download_rate)};
    /* Whoever may come to host needs the copy. */
    bool copies = !ph_args_value(args, &ph_option_copy) || ph_args_switch(args, &ph_option_copy) ||
                  ph_args_text(args, &ph_option_run);
    return (ph_copy_options){copies, ph_args_number(args, &ph_option_copy_limit),
                             ph_args_number(args, &ph_option_history), budget};
}

static ph_hosting_options hosting_options(const ph_args *args, const char *folder) {
    return (ph_hosting_options){.folder = folder,
                                .run = ph_args_text(args, &ph_option_run),
                                .stop_with = ph_args_text(args, &ph_option_stop_with),
                                .before_snapshot = ph_args_text(args, &ph_option_before_snapshot),
                                .after_snapshot = ph_args_text(args, &ph_option_after_snapshot),
                                .every_ms = 1000 * ph_args_number(args, &ph_option_every),
                                .terminal = true,
                                .output_fd = ph_output_is_json() ? STDERR_FILENO : STDOUT_FILENO};
}

static void on_event(void *context, json_t *event) {
    const session *s = context;
    ph_output.receive(NULL, event);
    if (s->qr && strcmp(json_string_value(json_object_get(event, "event")), "hosting") == 0)
        ph_qr_print(json_string_value(json_object_get(event, "invite")));
}

static json_t *describe(void *context) {
    const session *s = context;
    return json_pack("{si s[o]}", "pid", uv_os_getpid(), "rooms", ph_session_describe(s->session));
}

static void on_ended(void *context, const ph_error *error) {
    session *s = context;
    s->session = NULL;
    ph_local_socket_close(s->local);
    if (error) {
        *s->error = *error;
        s->status = error->code;
    }
}

static void stop(void *context, ph_stop_level level) {
    const session *s = context;
    if (s->session)
        ph_session_stop(s->session, level);
}

int ph_sharing_run(const ph_args *args, const ph_session_config *config, ph_error *error) {
    char server[PH_SERVER_BYTES];
    ph_local_node self;
    session s = {.error = error, .qr = ph_args_switch(args, &ph_option_qr) && !ph_output_is_json()};
    const char *given = ph_args_text(args, &ph_option_world);
    char *folder = NULL;
    if ((s.status = ph_sharing_server(args, server, error)) ||
        (given && (s.status = ph_unpack_target(given, &folder, error))) ||
        (s.status = ph_local_node_open(&self, ph_args_text(args, &ph_option_name), false, error))) {
        free(folder);
        return s.status;
    }
    ph_budget budget;
    ph_events events = {on_event, &s};
    ph_session_config whole = *config;
    whole.self = &self;
    whole.events = &events;
    whole.server = *server ? server : NULL;
    whole.password = ph_args_text(args, &ph_option_server_password);
    whole.paths = ph_sharing_paths(args);
    whole.hosting = hosting_options(args, folder);
    whole.copy = ph_sharing_copy(args, &budget);
    whole.ended = on_ended;
    whole.context = &s;
    uv_loop_t *loop = ph_loop_open();
    s.session = ph_session_start(loop, &whole);
    free(folder);
    s.local = ph_local_socket_open(loop, describe, &s);
    ph_loop_run(loop, stop, &s);
    ph_local_node_close(&self);
    return s.status;
}
