#include "cli/sharing.h"

static const ph_option new_code = {
    .name = "new-code", .type = PH_OPTION_SWITCH, .help = "make a new code, which shuts out all who have the old one"};
static const ph_option server_port = {.name = "server-port",
                                      .type = PH_OPTION_NUMBER,
                                      .value_name = "PORT",
                                      .max = UINT16_MAX,
                                      .setting = true,
                                      .help = "with no server: the TCP and UDP port at which friends reach you"};

static int run(const ph_args *args, ph_error *error) {
    ph_session_config config = {.hosts = true,
                                .new_code = ph_args_switch(args, &new_code),
                                .own_server_port = (uint16_t)ph_args_number(args, &server_port)};
    int status = 0;
    for (size_t i = 0; i < args->operand_count && !status; i++)
        status = ph_shares_add(&config.shares, args->operands[i], error);
    return status ? status : ph_sharing_run(args, &config, error);
}

const ph_command ph_command_host = {
    .name = "host",
    .group = PH_GROUP_PLAY,
    .operands = "[PORT...]",
    .max_operands = SIZE_MAX,
    .summary = "Share a game, and get an invite for your friends",
    .details =
        "PORT is 25565, 30000/udp, 2456-2458/udp or 192.168.1.5:7777/udp. With none, it is the Minecraft world that "
        "is open to LAN on this machine, and else 25565.\n"
        "With no server set, this process is the server, and says who can reach it.\n"
        "The same ports, or the same world, give the same invite each time.",
    .options = (const ph_option *const[]){&new_code, PH_SHARING_OPTIONS, &server_port, PH_WORLD_OPTIONS, NULL},
    .examples = (const char *const[]){"porthole host", "porthole host 30000/udp --server play.example.org",
                                      "porthole host 25565 24454/udp --qr",
                                      "porthole host 25565 --world world --run 'java -jar server.jar nogui'", NULL},
    .run = run,
};
