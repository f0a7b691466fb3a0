/* The server's UDP port: the address probe, and packets passed on between the seats of a room by UDP or TCP. */
#pragma once

#include "server/room_table.h"

typedef struct ph_relay ph_relay;

/* With no seats ever added it is a probe port alone. A rate of 0 is no limit. */
int ph_relay_open(uv_loop_t *loop, const ph_addr *addr, uint64_t room_bytes_per_second, ph_relay **opened,
                  ph_error *error);
/* Its seats must be removed first. NULL is fine. */
void ph_relay_close(ph_relay *relay);

/* Gives the seat its token. */
void ph_relay_add(ph_relay *relay, ph_seat *seat);
void ph_relay_remove(ph_relay *relay, ph_seat *seat);

/* Packets to one seat gather until ph_relay_flush, which must come before any seat is removed. */
void ph_relay_pass(ph_relay *relay, ph_seat *from, uint16_t number, ph_bytes payload);
void ph_relay_flush(ph_relay *relay);

void ph_relay_metrics(const ph_relay *relay, ph_buf *out);
