#include "base/addr.h"

#include "base/text.h"

#include <ctype.h>
#include <stdio.h>
#include <strings.h>

ph_addr ph_addr_of(ph_bytes ip, uint16_t port) {
    static const uint8_t mapped[12] = {[10] = 0xff, 0xff};
    ph_addr addr = {0};
    if (ip.len == 16 && memcmp(ip.data, mapped, sizeof mapped) == 0)
        ip = (ph_bytes){ip.data + sizeof mapped, 4};
    if (ip.len == 4) {
        addr.v4.sin_family = AF_INET;
        addr.v4.sin_port = htons(port);
        memcpy(&addr.v4.sin_addr, ip.data, 4);
    } else if (ip.len == 16) {
        addr.v6.sin6_family = AF_INET6;
        addr.v6.sin6_port = htons(port);
        memcpy(&addr.v6.sin6_addr, ip.data, 16);
    }
    return addr;
}

ph_addr ph_addr_from(const struct sockaddr *address) {
    ph_addr raw = {0};
    if (address->sa_family == AF_INET || address->sa_family == AF_INET6)
        memcpy(&raw, address, address->sa_family == AF_INET ? sizeof raw.v4 : sizeof raw.v6);
    ph_addr addr = ph_addr_of(ph_addr_ip(&raw), ph_addr_port(&raw));
    if (addr.any.sa_family == AF_INET6)
        addr.v6.sin6_scope_id = raw.v6.sin6_scope_id;
    return addr;
}

ph_addr ph_addr_loopback(int family, uint16_t port) {
    static const uint8_t v4[4] = {127, 0, 0, 1}, v6[16] = {[15] = 1};
    return ph_addr_of(family == AF_INET ? (ph_bytes){v4, 4} : (ph_bytes){v6, 16}, port);
}

ph_bytes ph_addr_ip(const ph_addr *addr) {
    if (addr->any.sa_family == AF_INET)
        return (ph_bytes){(const uint8_t *)&addr->v4.sin_addr, 4};
    return (ph_bytes){addr->v6.sin6_addr.s6_addr, addr->any.sa_family == AF_INET6 ? 16 : 0};
}

/* The port is at the same offset in both families. */
uint16_t ph_addr_port(const ph_addr *addr) {
    return ntohs(addr->v6.sin6_port);
}

ph_addr ph_addr_with_port(const ph_addr *addr, uint16_t port) {
    ph_addr changed = *addr;
    changed.v6.sin6_port = htons(port);
    return changed;
}

socklen_t ph_addr_len(const ph_addr *addr) {
    return addr->any.sa_family == AF_INET ? sizeof addr->v4 : sizeof addr->v6;
}

ph_addr ph_addr_subscriber(const ph_addr *addr) {
    ph_addr subscriber = ph_addr_of(ph_addr_ip(addr), 0);
    if (subscriber.any.sa_family == AF_INET6)
        memset(subscriber.v6.sin6_addr.s6_addr + 8, 0, 8);
    return subscriber;
}

bool ph_addr_same_ip(const ph_addr *a, const ph_addr *b) {
    return ph_bytes_equal(ph_addr_ip(a), ph_addr_ip(b));
}

bool ph_addr_equal(const ph_addr *a, const ph_addr *b) {
    return ph_addr_port(a) == ph_addr_port(b) && ph_addr_same_ip(a, b);
}

bool ph_addr_is_wildcard(const ph_addr *addr) {
    return addr->any.sa_family == AF_INET ? addr->v4.sin_addr.s_addr == 0
                                          : IN6_IS_ADDR_UNSPECIFIED(&addr->v6.sin6_addr);
}

bool ph_addr_is_loopback(const ph_addr *addr) {
    return addr->any.sa_family == AF_INET ? ph_addr_ip(addr).data[0] == 127 : IN6_IS_ADDR_LOOPBACK(&addr->v6.sin6_addr);
}

bool ph_addr_is_unicast(const ph_addr *addr) {
    ph_bytes ip = ph_addr_ip(addr);
    return ip.len == 4 ? ip.data[0] != 0 && ip.data[0] < 224 : !ph_addr_is_wildcard(addr) && ip.data[0] != 0xff;
}

bool ph_addr_is_public(const ph_addr *addr) {
    if (!ph_addr_is_unicast(addr) || ph_addr_is_loopback(addr))
        return false;
    ph_bytes ip = ph_addr_ip(addr);
    uint8_t a = ip.data[0], b = ip.data[1];
    if (ip.len == 16)
        return (a & 0xe0) == 0x20;
    /* 464XLAT gives a phone's tethered devices the first, and proxies make up addresses in the second. */
    if ((a == 192 && b == 0 && ip.data[2] == 0) || (a == 198 && (b & 0xfe) == 18))
        return false;
    return !(a == 10 || (a == 172 && (b & 0xf0) == 16) || (a == 192 && b == 168) || (a == 169 && b == 254) ||
             (a == 100 && (b & 0xc0) == 64));
}

/* Other alphabets are the resolver's matter. */
static bool is_host(const char *host) {
    char plain[PH_HOST_BYTES];
    if (strchr(host, ':')) { /* IPv6, perhaps with an interface */
        snprintf(plain, sizeof plain, "%.*s", (int)strcspn(host, "%"), host);
        if (inet_pton(AF_INET6, plain, (uint8_t[16]){0}) != 1)
            return false;
        host += strlen(plain) + (host[strlen(plain)] == '%');
    } else if (strchr("-._", *host)) {
        return false;
    }
    for (const unsigned char *c = (const unsigned char *)host; *c; c++)
        if (*c < 0x80 && !isalnum(*c) && !strchr("-._", *c))
            return false;
    return true;
}

bool ph_host_port_split(const char *text, char host[PH_HOST_BYTES], uint16_t *port) {
    char copy[PH_HOST_BYTES];
    if (snprintf(copy, sizeof copy, "%s", text) >= (int)sizeof copy)
        return false;
    char *name = ph_text_trim(copy), *colon = strrchr(name, ':');
    if (*name == '[') {
        char *close = strchr(++name, ']');
        if (!close || (close[1] && close[1] != ':'))
            return false;
        colon = close[1] ? close + 1 : NULL;
        *close = 0;
    } else if (colon != strchr(name, ':')) {
        colon = NULL;
    }
    if (colon) {
        uint64_t number;
        if (!ph_text_number(colon + 1, UINT16_MAX, &number))
            return false;
        *port = (uint16_t)number;
        *colon = 0;
    }
    memcpy(host, name, strlen(name) + 1);
    return is_host(host);
}

bool ph_addr_parse(ph_addr *addr, const char *text, uint16_t default_port) {
    char host[PH_HOST_BYTES];
    uint8_t ip[16];
    uint16_t port = default_port;
    if (!ph_host_port_split(text, host, &port))
        return false;
    if (strcasecmp(host, "localhost") == 0)
        *addr = ph_addr_loopback(AF_INET, port);
    else if (inet_pton(AF_INET, host, ip) == 1)
        *addr = ph_addr_of((ph_bytes){ip, 4}, port);
    else if (inet_pton(AF_INET6, host, ip) == 1)
        *addr = ph_addr_of((ph_bytes){ip, 16}, port);
    else
        return false;
    return true;
}

char *ph_addr_ip_text(char out[PH_ADDR_TEXT_BYTES], const ph_addr *addr) {
    if (!inet_ntop(addr->any.sa_family, ph_addr_ip(addr).data, out, PH_ADDR_TEXT_BYTES))
        *out = 0;
    return out;
}

char *ph_addr_text(char out[PH_ADDR_TEXT_BYTES], const ph_addr *addr) {
    char ip[PH_ADDR_TEXT_BYTES];
    snprintf(out, PH_ADDR_TEXT_BYTES, addr->any.sa_family == AF_INET6 ? "[%.45s]:%u" : "%.45s:%u",
             ph_addr_ip_text(ip, addr), ph_addr_port(addr));
    return out;
}

void ph_buf_put_addr(ph_buf *buf, const ph_addr *addr) {
    ph_buf_put_sized(buf, 1, ph_addr_ip(addr));
    ph_buf_put_be(buf, 2, ph_addr_port(addr));
}

ph_addr ph_read_addr(ph_reader *reader) {
    ph_bytes ip = ph_read_sized(reader, 1);
    reader->failed |= ip.len != 0 && ip.len != 4 && ip.len != 16;
    return ph_addr_of(ip, (uint16_t)ph_read_be(reader, 2));
}
