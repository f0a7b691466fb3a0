#include "daemon/options.h"

#include "base/text.h"
#include "dht/dht.h"
#include "nodera/services.h"

#include <stdio.h>

static int check_server(const char *text, const char *as PH_UNUSED, ph_error *error) {
    char server[PH_SERVER_BYTES];
    return ph_server_name_parse(server, text, error);
}

static char *spell_server(const char *text) {
    char server[PH_SERVER_BYTES];
    return ph_strdup(ph_server_name_parse(server, text, NULL) ? text : server);
}

static int check_host_port(const char *text, const char *as, ph_error *error) {
    char host[PH_HOST_BYTES];
    uint16_t port = 1;
    if (!ph_host_port_split(text, host, &port) || !port)
        return ph_fail(error, PH_ERR_USAGE,
                       "%s must be a host, or host:port, such as stun.example.org:3478, not \"%s\".", as, text);
    return 0;
}

static int check_dht(const char *text, const char *as PH_UNUSED, ph_error *error) {
    return ph_dht_check_contacts(text, error);
}

static int check_name(const char *text, const char *as, ph_error *error) {
    return text[strspn(text, " \t\r\n")] ? 0 : ph_fail(error, PH_ERR_USAGE, "%s must not be blank.", as);
}

const ph_option ph_option_server = {.name = "server",
                                    .letter = 's',
                                    .type = PH_OPTION_TEXT,
                                    .value_name = "SERVER",
                                    .setting = true,
                                    .check = check_server,
                                    .spell = spell_server,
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
                                  .check = check_name,
                                  .help = "what the others see you as; your login name by default"};
const ph_option ph_option_stun = {.name = "stun",
                                  .type = PH_OPTION_TEXT,
                                  .value_name = "HOST[:PORT]",
                                  .setting = true,
                                  .check = check_host_port,
                                  .help = "a STUN server, as a second way to learn your public address"};
const ph_option ph_option_dht = {.name = "dht",
                                 .type = PH_OPTION_TEXT,
                                 .value_name = "HOST:PORT[,...]",
                                 .setting = true,
                                 .check = check_dht,
                                 .help = "the DHT's first contacts, in place of the built-in ones; off for none"};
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

const ph_option ph_option_world = {
    .name = "world",
    .key = "folder",
    .type = PH_OPTION_PATH,
    .value_name = "DIR",
    .help = "the save, a folder or a file; for a guest, where the world goes if it comes to host"};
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
                                   .help = "time between snapshots; if not given, less where they are cheap"};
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
                                         .type = PH_OPTION_RATE,
                                         .value_name = "RATE",
                                         .fallback = "0",
                                         .setting = true,
                                         .help = "the most of worlds to send in a second; 0 is no limit"};
const ph_option ph_option_download_rate = {.name = "download-rate",
                                           .type = PH_OPTION_RATE,
                                           .value_name = "RATE",
                                           .fallback = "0",
                                           .setting = true,
                                           .help = "the most of worlds to fetch in a second; 0 is no limit"};

const ph_option ph_option_history = {.name = "history",
                                     .type = PH_OPTION_SIZE,
                                     .value_name = "SIZE",
                                     .fallback = "2GiB",
                                     .setting = true,
                                     .help = "disk space for the old versions of each world"};
const ph_option ph_option_replicate = {.name = "replicate",
                                       .type = PH_OPTION_SIZE,
                                       .value_name = "SIZE",
                                       .fallback = "0",
                                       .setting = true,
                                       .help = "disk space for copies of strangers' public worlds; 0 keeps none"};

static int check_trackers(const char *text, const char *as, ph_error *error) {
    if (ph_service_list_parse(&(ph_service_list){0}, ph_text_bytes(text), PH_TRACKER_PORT))
        return ph_fail(error, PH_ERR_USAGE, "%s must be addresses with commas between them, not \"%s\".", as, text);
    return 0;
}

const ph_option ph_option_trackers = {.name = "trackers",
                                      .type = PH_OPTION_TEXT,
                                      .value_name = "HOST[:PORT],...",
                                      .setting = true,
                                      .check = check_trackers,
                                      .help = "where public worlds are listed; your server by default"};

const ph_option *const ph_daemon_options[] = {PH_DAEMON_OPTIONS, NULL};

const char *ph_args_server(const ph_args *args, char out[PH_SERVER_BYTES]) {
    const char *text = ph_args_text(args, &ph_option_server);
    return text && ph_server_name_parse(out, text, NULL) == 0 ? out : NULL;
}

ph_path_options ph_args_paths(const ph_args *args) {
    bool relay_only = ph_args_switch(args, &ph_option_relay);
    const char *dht = ph_args_text(args, &ph_option_dht);
    ph_path_options paths = {.relay_only = relay_only,
                             .port_mapping = !relay_only && ph_args_switch(args, &ph_option_port_mapping),
                             .port_search = ph_args_switch(args, &ph_option_port_search),
                             .stun = ph_args_text(args, &ph_option_stun)};
    snprintf(paths.dht, sizeof paths.dht, "%s", dht ? dht : "");
    return paths;
}
