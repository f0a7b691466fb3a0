/* The relay's UDP form, on the server's probe port. It is all fixed headers, so that a batch of packets is passed on
 * in place. No first byte here is ASCII, STUN's or that of a packet between members. */
#pragma once

/* Member to server: type, token, a number that grows with each one. The highest number so far says where the member
 * is; packets from that address are then the member's. */
#define PH_RELAY_BIND 0xf0
#define PH_RELAY_TOKEN_BYTES 16
#define PH_RELAY_BIND_BYTES (1 + PH_RELAY_TOKEN_BYTES + 4)

/* The answer: the same bytes with this type. A member may pad its BIND, and gets the padding back: that shows whether
 * full-size packets pass. */
#define PH_RELAY_BOUND 0xf1

/* Type, a seat in two bytes, payload. The seat is the receiver's on the way in, and the sender's on the way out. */
#define PH_RELAY_PACKET 0xf2
#define PH_RELAY_HEADER_BYTES 3
#define PH_RELAY_MAX_PAYLOAD_BYTES 1500

/* One byte, from the server, at a limited rate: a PACKET came from an address that nobody has bound. */
#define PH_RELAY_UNBOUND 0xf3
