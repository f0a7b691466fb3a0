/* The datagram with which Minecraft says that a world is open to LAN. */
#pragma once

#include "wire/host_notice.h"

#define PH_BEACON_PORT 4445

typedef struct {
    char name[PH_LAN_TITLE_BYTES]; /* cleaned */
    uint16_t port;
    bool is_ours; /* a Porthole sent it for a guest's port; the game ignores the mark */
} ph_beacon;

void ph_beacon_put(ph_buf *out, const char *name, uint16_t port);
bool ph_beacon_parse(ph_bytes datagram, ph_beacon *beacon);
