#include "cli/command.h"
#include "cli/loop.h"
#include "cli/output.h"
#include "config/identity.h"
#include "os/home.h"
#include "server/server.h"
#include "server/service/pair.h"
#include "wire/room.h"

#include <sodium.h>
#include <strings.h>

#define ADDRESS(flag, short_form, default_text, text)                                                                  \
    {                                                                                                                  \
        .name = (flag), .letter = (short_form), .type = PH_OPTION_TEXT, .value_name = "ADDR",                          \
        .fallback = (default_text), .setting = true, .help = (text)                                                    \
    }
#define LIMIT(flag, default_text, text)                                                                                \
    {                                                                                                                  \
        .name = (flag), .type = PH_OPTION_NUMBER, .value_name = "N", .fallback = (default_text), .setting = true,      \
        .help = (text)                                                                                                 \
    }

static const ph_option addr = ADDRESS("addr", 'a', "0.0.0.0:8080", "rooms, the probe and the relay; TCP and UDP");
static const ph_option relay_addr = {.name = "relay-addr",
                                     .type = PH_OPTION_TEXT,
                                     .value_name = "ADDR",
                                     .fallback = "0.0.0.0:8081",
                                     .help = "frp-sh's relay by TCP, a second probe by UDP"};
static const ph_option tracker_addr = ADDRESS("tracker-addr", 0, "0.0.0.0:25600", "the tracker; TCP and UDP");
static const ph_option rendezvous_addr = ADDRESS("rendezvous-addr", 0, "0.0.0.0:25601", "the rendezvous; TCP and UDP");
static const ph_option tracker_config = {.name = "tracker-config",
                                         .type = PH_OPTION_TEXT,
                                         .value_name = "FILE",
                                         .setting = true,
                                         .help = "the tracker's own settings"};
static const ph_option rendezvous_config = {.name = "rendezvous-config",
                                            .type = PH_OPTION_TEXT,
                                            .value_name = "FILE",
                                            .setting = true,
                                            .help = "the rendezvous's own settings"};
static const ph_option password = {.name = "password",
                                   .type = PH_OPTION_TEXT,
                                   .value_name = "TEXT",
                                   .setting = true,
                                   .secret = true,
                                   .help = "ask for this to create a room; joining needs only the code"};
static const ph_option max_rooms = LIMIT("max-rooms", "20000", "rooms in all");
static const ph_option max_members = {.name = "max-members",
                                      .type = PH_OPTION_NUMBER,
                                      .value_name = "N",
                                      .fallback = "64",
                                      .min = 2,
                                      .max = PH_MAX_ROOM_MEMBERS,
                                      .setting = true,
                                      .help = "members in one room"};
static const ph_option address_rooms = LIMIT("address-rooms", "64", "rooms made from one address");
static const ph_option address_connections = LIMIT("address-connections", "256", "connections from one address");
static const ph_option room_rate = {.name = "room-rate",
                                    .type = PH_OPTION_SIZE,
                                    .value_name = "BYTES",
                                    .fallback = "32MiB",
                                    .setting = true,
                                    .help = "what one room may relay in a second"};

typedef struct {
    ph_server *rooms;
    ph_service_pair services;
} roles;

/* "off" gives no address. */
static int read_address(const ph_args *args, const ph_option *option, ph_addr *out, ph_error *error) {
    const char *text = ph_args_text(args, option);
    ph_addr usual;
    *out = (ph_addr){0};
    ph_addr_parse(&usual, option->fallback, 0);
    if (!text || strcasecmp(text, "off") == 0 || ph_addr_parse(out, text, ph_addr_port(&usual)))
        return 0;
    return ph_fail(error, PH_ERR_USAGE, "--%s takes an address such as %s, or \"off\"; not \"%s\".", option->name,
                   option->fallback, text);
}

static int derive_ticket_key(uint8_t key[32], ph_error *error) {
    ph_keypair identity;
    int status = ph_identity_load(&identity, error);
    if (!status)
        crypto_generichash(key, 32, (const uint8_t *)"tickets", strlen("tickets"), identity.secret, 32);
    sodium_memzero(&identity, sizeof identity);
    return status;
}

static void add_metrics(void *context, ph_buf *out) {
    ph_service_pair_metrics(context, out);
}

static int start_services(uv_loop_t *loop, const ph_args *args, roles *all, ph_error *error) {
    char *folder = ph_home_path(PH_HOME_DATA, "server");
    ph_service_pair_config config = {.tracker_config = ph_args_text(args, &tracker_config),
                                     .rendezvous_config = ph_args_text(args, &rendezvous_config),
                                     .folder = folder};
    int status;
    if (!(status = read_address(args, &tracker_addr, &config.tracker_addr, error)) &&
        !(status = read_address(args, &rendezvous_addr, &config.rendezvous_addr, error)))
        status = ph_service_pair_start(loop, &config, &ph_output, &all->services, error);
    free(folder);
    return status;
}

static uint16_t port_of(const ph_service *service) {
    ph_addr bound = service ? ph_service_address(service) : (ph_addr){0};
    return ph_addr_port(&bound);
}

static int start_rooms(uv_loop_t *loop, const ph_args *args, roles *all, ph_error *error) {
    ph_server_config config = {.password = ph_args_text(args, &password),
                               .more_metrics = add_metrics,
                               .context = &all->services,
                               .limits = {.rooms = ph_args_number(args, &max_rooms),
                                          .room_members = ph_args_number(args, &max_members),
                                          .address_rooms = ph_args_number(args, &address_rooms),
                                          .address_connections = ph_args_number(args, &address_connections),
                                          .room_relay_bytes_per_second = ph_args_number(args, &room_rate)}};
    int status;
    if ((status = read_address(args, &addr, &config.addr, error)) ||
        (status = read_address(args, &relay_addr, &config.relay_addr, error)) ||
        (config.password && (status = derive_ticket_key(config.ticket_key, error))))
        return status;
    return ph_addr_is_set(&config.addr) ? ph_server_new(loop, &config, &all->rooms, error) : 0;
}

static void stop(void *context, ph_stop_level level PH_UNUSED) {
    roles *all = context;
    ph_server_close(all->rooms);
    all->rooms = NULL;
    ph_service_pair_stop(&all->services);
}

static void tell_ready(const roles *all) {
    const struct {
        const char *key, *words;
        uint16_t port;
    } ports[] = {
        {"port", "rooms (TCP and UDP)", all->rooms ? ph_server_port(all->rooms) : 0},
        {"relay_port", "frp-sh's relay and a second probe (TCP and UDP)",
         all->rooms ? ph_server_relay_port(all->rooms) : 0},
        {"tracker_port", "the tracker (TCP and UDP)", port_of(all->services.tracker)},
        {"rendezvous_port", "the rendezvous (TCP and UDP)", port_of(all->services.rendezvous)},
    };
    json_t *fields = json_object();
    ph_buf text = {0};
    ph_buf_printf(&text, "Ready. Let these ports through the firewall:");
    for (size_t i = 0; i < PH_COUNT(ports); i++) {
        json_object_set_new(fields, ports[i].key, ports[i].port ? json_integer(ports[i].port) : json_null());
        if (ports[i].port)
            ph_buf_printf(&text, "\n  %5u  %s", ports[i].port, ports[i].words);
    }
    ph_emit(&ph_output, "ready", fields, "%s", (char *)text.data);
    ph_buf_free(&text);
}

static int run(const ph_args *args, ph_error *error) {
    uv_loop_t *loop = ph_loop_open();
    roles all = {0};
    int status = start_rooms(loop, args, &all, error);
    if (!status)
        status = start_services(loop, args, &all, error);
    if (status)
        stop(&all, PH_STOP_GENTLY);
    else
        tell_ready(&all);
    ph_loop_run(loop, stop, &all);
    return status;
}

const ph_command ph_command_serve = {
    .name = "serve",
    .group = PH_GROUP_SERVERS,
    .summary = "Run a server for players to meet at",
    .details = "0.0.0.0 means IPv6 too, and \"off\" turns a role off. A limit of 0 is no limit.",
    .options = (const ph_option *const[]){&addr, &relay_addr, &tracker_addr, &rendezvous_addr, &tracker_config,
                                          &rendezvous_config, &password, &max_rooms, &max_members, &address_rooms,
                                          &address_connections, &room_rate, NULL},
    .examples =
        (const char *const[]){"porthole serve", "PORTHOLE_PASSWORD=sesame porthole serve --addr 0.0.0.0:443", NULL},
    .run = run,
};
