/* Members' TCP connections: entering a room, who comes and goes, and the relay's TCP form. */
#pragma once

#include "server/relay.h"

typedef struct ph_rooms ph_rooms;

/* `relay` and `connections` must outlive it. */
ph_rooms *ph_rooms_new(uv_loop_t *loop, const ph_server_config *config, ph_relay *relay, uint16_t second_probe_port,
                       ph_address_counts *connections);
/* NULL is fine. */
void ph_rooms_close(ph_rooms *rooms);
/* Takes the socket. It counts in `connections` for as long as it is open. */
void ph_rooms_adopt(ph_rooms *rooms, ph_tcp *tcp);
void ph_rooms_metrics(const ph_rooms *rooms, ph_buf *out);
