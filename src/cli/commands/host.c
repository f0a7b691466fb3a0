#include "cli/operation.h"
#include "cli/qr.h"

static int run(const ph_args *args, ph_error *error) {
    return ph_cli_operate("host", args, ph_qr_output(args), error);
}

const ph_command ph_command_host = {
    .name = "host",
    .group = PH_GROUP_PLAY,
    .operation = "host",
    .operands = "[WORLD] [PORT...]",
    .summary = "Share a game, and get an invite for your friends",
    .details =
        "WORLD is a save that `porthole games` shows, a save's path, or a world that was hosted or joined here, which "
        "is then hosted as last time. Porthole starts the game's server on it, and friends keep a copy.\n"
        "PORT is 25565, 30000/udp, 2456-2458/udp or 192.168.1.5:7777/udp. With neither, it is the Minecraft world that "
        "is open on this machine, and else 25565.\n"
        "With no server set, the invite is a bare code, and friends find you through the BitTorrent DHT.\n"
        "The same ports, or the same world, give the same invite each time.",
    .options = (const ph_option *const[]){&ph_option_qr, NULL},
    .examples =
        (const char *const[]){"porthole host valley", "porthole host",
                              "porthole host 30000/udp --server play.example.org", "porthole host 25565 24454/udp --qr",
                              "porthole host 25565 --world world --run 'java -jar server.jar nogui'", NULL},
    .run = run,
};
