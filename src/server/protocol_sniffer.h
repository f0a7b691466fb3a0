/* New connections, until their first byte says which protocol they speak. */
#pragma once

#include "io/tcp.h"
#include "server/address_counts.h"

typedef struct ph_protocol_sniffer ph_protocol_sniffer;

/* The socket is the callee's, with the byte still unread. */
typedef void ph_protocol_sniffer_spoke_fn(void *context, ph_tcp *tcp, const ph_addr *peer, uint8_t first_byte);

/* Each counts in `connections` while it waits. */
ph_protocol_sniffer *ph_protocol_sniffer_new(uv_loop_t *loop, ph_address_counts *connections,
                                             ph_protocol_sniffer_spoke_fn *spoke, void *context);
/* NULL is fine. */
void ph_protocol_sniffer_close(ph_protocol_sniffer *sniffer);
void ph_protocol_sniffer_adopt(ph_protocol_sniffer *sniffer, ph_tcp *tcp, const ph_addr *peer);
