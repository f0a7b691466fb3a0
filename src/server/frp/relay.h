/* frp-sh's TCP relay: pairs a room's HOST with its GUEST. */
#pragma once

#include "io/tcp.h"
#include "server/address_counts.h"
#include "server/frp/rooms.h"

typedef struct ph_frp_relay ph_frp_relay;

/* `rooms` and `connections` must outlive it. */
ph_frp_relay *ph_frp_relay_new(uv_loop_t *loop, ph_frp_rooms *rooms, ph_address_counts *connections,
                               uint64_t bytes_per_second);
/* NULL is fine. */
void ph_frp_relay_close(ph_frp_relay *relay);
/* Takes the socket. It counts in `connections` for as long as it is open. */
void ph_frp_relay_adopt(ph_frp_relay *relay, ph_tcp *tcp, const ph_addr *peer);
void ph_frp_relay_metrics(const ph_frp_relay *relay, ph_buf *out);
