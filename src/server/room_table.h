/* What the server knows of Porthole's rooms. For server/ alone. */
#pragma once

#include "base/rate.h"
#include "io/conn.h"
#include "server/address_counts.h"
#include "server/server.h"
#include "wire/room.h"

#include <sys/queue.h>

typedef struct ph_seat ph_seat;

typedef struct {
    ph_room_name name;
    ph_addr creator;
    ph_seat **seats; /* by number; NULL where one is free */
    size_t seat_count, taken;
    ph_rate relayed;
} ph_served_room;

/* One connection, from its first byte on. */
struct ph_seat {
    struct ph_rooms *rooms;
    ph_conn *conn;
    ph_served_room *room; /* NULL until it has entered */
    uint16_t number;
    ph_node_id node;
    bool challenged, by_udp;
    uint8_t nonce[32], token[PH_RELAY_TOKEN_BYTES];
    ph_addr udp, udp_local; /* as last bound */
    uint32_t binds;
    uint64_t heard_ms;
    TAILQ_ENTRY(ph_seat) entry;
};

typedef struct {
    ph_map by_name, ids;
    ph_address_counts creators;
} ph_room_table;

ph_room_table ph_room_table_make(void);
/* It must be empty. */
void ph_room_table_free(ph_room_table *table);

/* Anyone may use any id with a key of their own, so that none can be squatted; the id alone tells a mistyped secret
 * from a room that is gone. */
ph_served_room *ph_room_table_find(const ph_room_table *table, const ph_room_name *name);
bool ph_room_table_has_id(const ph_room_table *table, const ph_room_name *name);
ph_served_room *ph_room_table_add(ph_room_table *table, const ph_room_name *name, const ph_addr *creator);

ph_seat *ph_served_room_find(const ph_served_room *room, const ph_node_id *node);
void ph_room_table_seat(ph_served_room *room, ph_seat *seat);
/* A room goes with its last member. */
void ph_room_table_unseat(ph_room_table *table, ph_seat *seat);
