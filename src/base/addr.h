/* An IP address and port. An IPv4-mapped IPv6 address is always held as IPv4. */
#pragma once

#include "base/bytes.h"

#include <uv.h> /* for the system's socket types */

/* All zero is "no address". Unused bytes are always zero, so it can be a map key. */
typedef union {
    struct sockaddr_in6 v6;
    struct sockaddr_in v4;
    struct sockaddr any;
} ph_addr;

#define PH_ADDR_TEXT_BYTES 56
#define PH_HOST_BYTES 256

ph_addr ph_addr_from(const struct sockaddr *address);
/* From 4 or 16 bytes; no address for any other length. */
ph_addr ph_addr_of(ph_bytes ip, uint16_t port);
ph_addr ph_addr_loopback(int family, uint16_t port);
/* The 4 or 16 bytes, inside *addr. */
ph_bytes ph_addr_ip(const ph_addr *addr);
uint16_t ph_addr_port(const ph_addr *addr);
ph_addr ph_addr_with_port(const ph_addr *addr, uint16_t port);
socklen_t ph_addr_len(const ph_addr *addr);
/* What limits per address count: the IPv4 address or the IPv6 /64, without a port. */
ph_addr ph_addr_subscriber(const ph_addr *addr);

static inline bool ph_addr_is_set(const ph_addr *addr) {
    return addr->any.sa_family != AF_UNSPEC;
}

bool ph_addr_equal(const ph_addr *a, const ph_addr *b);
bool ph_addr_same_ip(const ph_addr *a, const ph_addr *b);
bool ph_addr_is_wildcard(const ph_addr *addr);
bool ph_addr_is_loopback(const ph_addr *addr);
/* One machine's address: not the wildcard, multicast or broadcast. */
bool ph_addr_is_unicast(const ph_addr *addr);
/* Unicast, and not loopback, private, link-local or a carrier NAT's. */
bool ph_addr_is_public(const ph_addr *addr);

/* Splits "name", "name:80", "[::1]:80" or "::1". *port stays as it is where the text has none. False for what
 * can be no host's name or address. */
bool ph_host_port_split(const char *text, char host[PH_HOST_BYTES], uint16_t *port);
/* A numeric address or "localhost", with or without a port. */
bool ph_addr_parse(ph_addr *addr, const char *text, uint16_t default_port);
/* "1.2.3.4:80" or "[::1]:80". Both return `out`. */
char *ph_addr_text(char out[PH_ADDR_TEXT_BYTES], const ph_addr *addr);
char *ph_addr_ip_text(char out[PH_ADDR_TEXT_BYTES], const ph_addr *addr);

/* In Porthole's own messages: a length byte (0, 4 or 16), the IP and the port. */
void ph_buf_put_addr(ph_buf *buf, const ph_addr *addr);
ph_addr ph_read_addr(ph_reader *reader);
