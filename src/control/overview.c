#include "control/overview.h"

#include "nodera/lan_sessions.h"
#include "os/socket_table.h"

#include <qrencode.h>

static const struct {
    const char *name, *ports;
    bool udp;
    uint16_t port;
} known_games[] = {
    {"Minecraft server", "25565", false, 25565}, {"Minecraft Bedrock server", "19132/udp", true, 19132},
    {"Minetest", "30000/udp", true, 30000},      {"OpenTTD", "3979", false, 3979},
    {"Terraria", "7777", false, 7777},           {"Factorio", "34197/udp", true, 34197},
    {"Valheim", "2456-2457/udp", true, 2456},
};

/* Sharing no port follows the world that is open to LAN. */
static json_t *games_json(const ph_nodera_node *nodera) {
    json_t *games = json_array(), *lan = nodera ? ph_lan_sessions_describe(nodera) : NULL;
    json_t *open = json_array_get(json_object_get(lan, "sessions"), 0);
    if (open)
        json_array_append_new(games,
                              json_pack("{so ss}", "name",
                                        json_sprintf("Minecraft: %s", json_string_value(json_object_get(open, "name"))),
                                        "ports", ""));
    json_decref(lan);
    for (size_t i = 0; i < PH_COUNT(known_games); i++) {
        ph_addr found = ph_socket_table_find(known_games[i].udp, known_games[i].port);
        if (ph_addr_is_set(&found))
            json_array_append_new(games,
                                  json_pack("{ss ss}", "name", known_games[i].name, "ports", known_games[i].ports));
    }
    return games;
}

json_t *ph_overview(const ph_daemon *daemon) {
    return json_pack("{so so so}", "rooms", ph_daemon_describe_rooms(daemon), "follows",
                     ph_follower_describe(ph_daemon_follower(daemon)), "games",
                     games_json(ph_daemon_nodera_node(daemon)));
}

json_t *ph_qr_rows(const char *text) {
    json_t *rows = json_array();
    QRcode *code = QRcode_encodeString(text, 0, QR_ECLEVEL_M, QR_MODE_8, 1);
    for (int y = 0; code && y < code->width; y++) {
        char *row = ph_alloc((size_t)code->width + 1);
        for (int x = 0; x < code->width; x++)
            row[x] = code->data[y * code->width + x] & 1 ? '1' : '0';
        json_array_append_new(rows, json_string(row));
        free(row);
    }
    QRcode_free(code);
    return rows;
}
