/* frp-sh's address probe: "ECHO <token>", answered by "ADDR <token> <ip>:<port>". */
#pragma once

#include "base/addr.h"

/* Up to 32 printable characters without spaces, and a NUL. */
#define PH_PROBE_TOKEN_BYTES 33
#define PH_PROBE_MAX_BYTES (5 + PH_PROBE_TOKEN_BYTES + PH_ADDR_TEXT_BYTES)

/* Both return the datagram, which is in `out`. */
ph_bytes ph_probe_put_echo(uint8_t out[PH_PROBE_MAX_BYTES], const char *token);
ph_bytes ph_probe_put_addr(uint8_t out[PH_PROBE_MAX_BYTES], const char *token, const ph_addr *seen);

/* False for any other datagram. A line end after it is allowed. */
bool ph_probe_parse_echo(ph_bytes datagram, char token[PH_PROBE_TOKEN_BYTES]);
bool ph_probe_parse_addr(ph_bytes datagram, char token[PH_PROBE_TOKEN_BYTES], ph_addr *seen);

/* frp-sh's PUNCH and ACK have the form of ECHO with another verb, of at most 5 letters. */
ph_bytes ph_probe_put(uint8_t out[PH_PROBE_MAX_BYTES], const char *verb, const char *token);
bool ph_probe_parse(ph_bytes datagram, const char *verb, char token[PH_PROBE_TOKEN_BYTES]);
