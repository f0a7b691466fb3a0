/* What a member tells the others about its hosting. Bytes after the known fields are for later versions. */
#pragma once

#include "base/bytes.h"

#define PH_MAX_SHARES 64
#define PH_FOUNDER_SEED_BYTES 16
#define PH_LAN_TITLE_BYTES 256
#define PH_GAME_NAME_BYTES 33

/* With no ports it does not host. */
typedef struct {
    uint8_t founder_seed[PH_FOUNDER_SEED_BYTES]; /* all zero where there is none */
    struct {
        bool udp;
        uint16_t port;
    } ports[PH_MAX_SHARES];
    size_t port_count;
    char lan_title[PH_LAN_TITLE_BYTES]; /* of a Minecraft world at the first port, or empty; cleaned */
    char game[PH_GAME_NAME_BYTES];      /* the name of a recipe, or empty */
} ph_host_notice;

/* A game's name is lower-case letters, digits and dashes. Anything else gives an empty one, and false. */
bool ph_game_name_copy(char out[PH_GAME_NAME_BYTES], ph_bytes name);

void ph_host_notice_put(ph_buf *out, const ph_host_notice *hosting);
/* False for any other message, and for a list that has port 0 or a port twice. */
bool ph_host_notice_parse(ph_bytes message, ph_host_notice *hosting);
