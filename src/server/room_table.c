#include "server/room_table.h"

typedef struct {
    char id[PH_ROOM_NAME_BYTES];
    size_t rooms;
} id_use;

ph_room_table ph_room_table_make(void) {
    return (ph_room_table){PH_MAP(ph_served_room, name), PH_MAP(id_use, id), ph_address_counts_make()};
}

void ph_room_table_free(ph_room_table *table) {
    ph_map_free(&table->by_name);
    ph_map_free(&table->ids);
    ph_address_counts_free(&table->creators);
}

ph_served_room *ph_room_table_find(const ph_room_table *table, const ph_room_name *name) {
    return ph_map_get(&table->by_name, name);
}

bool ph_room_table_has_id(const ph_room_table *table, const ph_room_name *name) {
    return ph_map_get(&table->ids, name->id) != NULL;
}

ph_served_room *ph_room_table_add(ph_room_table *table, const ph_room_name *name, const ph_addr *creator) {
    ph_served_room *room = ph_alloc(sizeof *room);
    room->name = *name;
    room->creator = *creator;
    ph_map_add(&table->by_name, room);
    ph_address_counts_add(&table->creators, creator, 1);
    id_use *use = ph_map_get(&table->ids, name->id);
    if (!use) {
        use = ph_alloc(sizeof *use);
        memcpy(use->id, name->id, sizeof use->id);
        ph_map_add(&table->ids, use);
    }
    use->rooms++;
    return room;
}

ph_seat *ph_served_room_find(const ph_served_room *room, const ph_node_id *node) {
    for (size_t i = 0; i < room->seat_count; i++)
        if (room->seats[i] && ph_node_id_equal(&room->seats[i]->node, node))
            return room->seats[i];
    return NULL;
}

void ph_room_table_seat(ph_served_room *room, ph_seat *seat) {
    size_t number = 0;
    while (number < room->seat_count && room->seats[number])
        number++;
    if (number == room->seat_count)
        room->seats = ph_realloc(room->seats, ++room->seat_count, sizeof *room->seats);
    room->seats[number] = seat;
    room->taken++;
    seat->room = room;
    seat->number = (uint16_t)number;
}

void ph_room_table_unseat(ph_room_table *table, ph_seat *seat) {
    ph_served_room *room = seat->room;
    seat->room = NULL;
    room->seats[seat->number] = NULL;
    if (--room->taken)
        return;
    id_use *use = ph_map_get(&table->ids, room->name.id);
    if (--use->rooms == 0)
        free(ph_map_remove(&table->ids, room->name.id));
    ph_address_counts_add(&table->creators, &room->creator, -1);
    ph_map_remove(&table->by_name, &room->name);
    free(room->seats);
    free(room);
}
