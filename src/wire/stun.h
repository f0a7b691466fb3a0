/* STUN's binding exchange (RFC 8489): asking a standard server which address it sees. */
#pragma once

#include "base/addr.h"

#define PH_STUN_PORT 3478
#define PH_STUN_TRANSACTION_BYTES 12

void ph_stun_put_request(ph_buf *out, const uint8_t transaction[PH_STUN_TRANSACTION_BYTES]);
/* True for a well-formed success response that names an address. The caller checks that the transaction is its own. */
bool ph_stun_parse_response(ph_bytes datagram, uint8_t transaction[PH_STUN_TRANSACTION_BYTES], ph_addr *mapped);
