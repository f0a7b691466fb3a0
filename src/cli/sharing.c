#include "cli/sharing.h"

#include "cli/loop.h"
#include "cli/output.h"
#include "cli/qr.h"
#include "os/kiosk.h"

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

typedef struct {
    ph_party *party;
    ph_kiosk *kiosk;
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

static void on_event(void *context, json_t *event) {
    const session *s = context;
    ph_output.receive(NULL, event);
    if (s->qr && strcmp(json_string_value(json_object_get(event, "event")), "hosting") == 0)
        ph_qr_print(json_string_value(json_object_get(event, "invite")));
}

static json_t *describe(void *context) {
    const session *s = context;
    return json_pack("{si s[o]}", "pid", uv_os_getpid(), "rooms", ph_party_describe(s->party));
}

static void on_ended(void *context, const ph_error *error) {
    session *s = context;
    s->party = NULL;
    ph_kiosk_close(s->kiosk);
    if (error) {
        *s->error = *error;
        s->status = error->code;
    }
}

static void stop(void *context, int times PH_UNUSED) {
    const session *s = context;
    if (s->party)
        ph_party_stop(s->party);
}

int ph_sharing_run(const ph_args *args, const ph_party_config *config, ph_error *error) {
    char server[PH_SERVER_BYTES];
    ph_self self;
    session s = {.error = error, .qr = ph_args_switch(args, &ph_option_qr) && !ph_output_is_json()};
    if ((s.status = ph_sharing_server(args, server, error)) ||
        (s.status = ph_self_open(&self, ph_args_text(args, &ph_option_name), false, error)))
        return s.status;
    ph_events events = {on_event, &s};
    ph_party_config whole = *config;
    whole.self = &self;
    whole.events = &events;
    whole.server = *server ? server : NULL;
    whole.password = ph_args_text(args, &ph_option_server_password);
    whole.paths = ph_sharing_paths(args);
    whole.ended = on_ended;
    whole.context = &s;
    uv_loop_t *loop = ph_loop_open();
    if ((s.status = ph_party_start(loop, &whole, &s.party, error)) == 0)
        s.kiosk = ph_kiosk_open(loop, describe, &s);
    ph_loop_run(loop, stop, &s);
    ph_self_close(&self);
    return s.status;
}
