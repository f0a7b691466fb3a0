/* Whom a member reaches without another member's help: it introduces those, and can relay to them. */
#pragma once

#include "wire/room.h"

/* The first byte of a message on the room's own channel. */
enum { PH_ROOM_HELLO = 1, PH_ROOM_NEIGHBOURS };

typedef struct {
    ph_node_id id;
    uint16_t rtt_ms;
    bool by_server; /* through the server's relay */
} ph_neighbour;

typedef struct {
    ph_neighbour items[PH_MAX_ROOM_MEMBERS];
    size_t count;
} ph_neighbours;

void ph_neighbours_put(ph_buf *out, const ph_neighbours *neighbours);
/* False for any other message. Bytes after the list are for later versions. */
bool ph_neighbours_parse(ph_bytes message, ph_neighbours *neighbours);
