#include "cli/frp.h"

#include "cli/loop.h"
#include "cli/output.h"

const ph_option ph_option_frp_key = {.name = "key",
                                     .type = PH_OPTION_TEXT,
                                     .value_name = "K",
                                     .secret = true,
                                     .help = "a passphrase, the same on both sides"};
const ph_option ph_option_frp_max_conns = {.name = "max-conns",
                                           .type = PH_OPTION_NUMBER,
                                           .value_name = "N",
                                           .fallback = "0",
                                           .help = "end after this many connections; 0 is no limit"};
const ph_option ph_option_frp_spread = {.name = "spread",
                                        .type = PH_OPTION_NUMBER,
                                        .value_name = "N",
                                        .fallback = "2",
                                        .max = 256,
                                        .help = "also punch this many ports on either side"};
const ph_option ph_option_signaling_addr = {.name = "signaling-addr",
                                            .type = PH_OPTION_TEXT,
                                            .value_name = "URL",
                                            .setting = true,
                                            .help = "frp-sh's name for the server; http://127.0.0.1:8080 with neither"};
const ph_option ph_option_signaling_udp = {.name = "signaling-udp",
                                           .type = PH_OPTION_TEXT,
                                           .value_name = "HOST:PORT",
                                           .setting = true,
                                           .help = "the probe, where that is not at the server's own port"};
const ph_option ph_option_frp_relay_addr = {.name = "relay-addr",
                                            .type = PH_OPTION_TEXT,
                                            .value_name = "HOST:PORT",
                                            .setting = true,
                                            .help = "frp-sh's relay; port 8081 of the server by default"};

typedef struct {
    ph_frp_game *game;
    ph_error *error;
    int status;
} session;

static void on_ended(void *context, const ph_error *error) {
    session *s = context;
    s->game = NULL;
    if (error) {
        *s->error = *error;
        s->status = error->code;
    }
}

static void stop(void *context, ph_stop_level level PH_UNUSED) {
    const session *s = context;
    if (s->game)
        ph_frp_game_stop(s->game);
}

static int choose_server(const ph_args *args, char server[PH_SERVER_BYTES], ph_error *error) {
    const char *ours = ph_args_text(args, &ph_option_server), *theirs = ph_args_text(args, &ph_option_signaling_addr);
    bool flagged = ours && strcmp(ph_args_value(args, &ph_option_server)->source, "flag") == 0;
    return ph_server_name_parse(server,
                                flagged  ? ours
                                : theirs ? theirs
                                : ours   ? ours
                                         : "http://127.0.0.1:8080",
                                error);
}

static int read_place(const ph_args *args, const ph_option *option, const char **text, ph_error *error) {
    char host[PH_HOST_BYTES];
    uint16_t port = 0;
    *text = ph_args_text(args, option);
    return !*text || ph_host_port_split(*text, host, &port)
               ? 0
               : ph_fail(error, PH_ERR_USAGE, "--%s takes HOST:PORT, not \"%s\".", option->name, *text);
}

int ph_frp_run(const ph_args *args, const ph_option *address, ph_frp_config config, ph_error *error) {
    char server[PH_SERVER_BYTES];
    session s = {.error = error};
    const char *place = ph_args_text(args, address);
    if ((s.status = choose_server(args, server, error)) ||
        (s.status = read_place(args, &ph_option_signaling_udp, &config.probe, error)) ||
        (s.status = read_place(args, &ph_option_frp_relay_addr, &config.relay, error)) ||
        (s.status = ph_listen_parse(&config.address, place ? place : "", error)))
        return s.status;
    if (!ph_addr_is_set(&config.address))
        config.address = ph_addr_loopback(AF_INET, ph_addr_port(&config.address));
    config.events = &ph_output;
    config.server = server;
    config.key = ph_args_text(args, &ph_option_frp_key);
    config.max_connections = ph_args_number(args, &ph_option_frp_max_conns);
    config.spread = (unsigned)ph_args_number(args, &ph_option_frp_spread);
    config.relay_only = ph_args_switch(args, &ph_option_relay);
    config.ended = on_ended;
    config.context = &s;
    uv_loop_t *loop = ph_loop_open();
    s.status = ph_frp_game_start(loop, &config, &s.game, error);
    ph_loop_run(loop, stop, &s);
    return s.status;
}
