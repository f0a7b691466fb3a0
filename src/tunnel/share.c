#include "tunnel/share.h"

#include "base/text.h"
#include "os/named_lock.h"

#include <stdio.h>
#include <strings.h>

enum { CLAIM_NAME_BYTES = 32 };

ph_share ph_share_local(bool udp, uint16_t port, uint16_t local_port) {
    static const uint8_t wildcard[4];
    return (ph_share){udp, port, ph_addr_of((ph_bytes){wildcard, sizeof wildcard}, local_port)};
}

const ph_share *ph_shares_find(const ph_shares *shares, bool udp, uint16_t port) {
    for (const ph_share *share = shares->items; share < shares->items + shares->count; share++)
        if (share->udp == udp && share->port == port)
            return share;
    return NULL;
}

static int add_one(ph_shares *shares, const ph_share *share, ph_error *error) {
    const ph_share *same = ph_shares_find(shares, share->udp, share->port);
    if (same && ph_addr_equal(&same->target, &share->target))
        return 0;
    if (same)
        return ph_fail(error, PH_ERR_USAGE, "Port %u/%s is given for two addresses. Guests know a port by its number.",
                       share->port, ph_share_protocol(share));
    if (shares->count == PH_MAX_SHARES)
        return ph_fail(error, PH_ERR_USAGE, "At most %d ports can be shared.", PH_MAX_SHARES);
    shares->items[shares->count++] = *share;
    return 0;
}

/* Cuts `text` at the last `mark`, and returns what followed, or NULL. */
static char *cut(char *text, char mark) {
    char *found = strrchr(text, mark);
    if (found)
        *found++ = 0;
    return found;
}

int ph_shares_add(ph_shares *shares, const char *text, ph_error *error) {
    char copy[128];
    bool valid = snprintf(copy, sizeof copy, "%s", text) < (int)sizeof copy;
    char *protocol = cut(copy, '/'), *after_host = cut(copy, ':');
    char *first_text = after_host ? after_host : copy, *last_text = cut(first_text, '-');
    const char *name = protocol ? ph_text_trim(protocol) : "tcp";
    ph_share share = ph_share_local(strcasecmp(name, "udp") == 0, 0, 0);
    uint64_t first = 0, last = 0;
    valid = valid && (share.udp || strcasecmp(name, "tcp") == 0) && ph_text_number(first_text, UINT16_MAX, &first) &&
            ph_text_number(last_text ? last_text : first_text, UINT16_MAX, &last) && first && first <= last;
    if (after_host && strcasecmp(ph_text_trim(copy), "localhost") != 0)
        valid = valid && ph_addr_parse(&share.target, copy, 0) &&
                (ph_addr_is_unicast(&share.target) || ph_addr_is_wildcard(&share.target));
    if (!valid)
        return ph_fail(error, PH_ERR_USAGE,
                       "\"%s\" is not a port. Write it as 25565, 30000/udp, 2456-2458/udp or 192.168.1.5:7777/udp.",
                       text);
    int status = 0;
    for (uint64_t port = first; port <= last && !status; port++) {
        share.port = (uint16_t)port;
        share.target = ph_addr_with_port(&share.target, share.port);
        status = add_one(shares, &share, error);
    }
    return status;
}

static const char *claim_name(char out[CLAIM_NAME_BYTES], bool udp, uint16_t port) {
    snprintf(out, CLAIM_NAME_BYTES, "game-port/%s/%u", udp ? "udp" : "tcp", port);
    return out;
}

ph_named_lock *ph_share_reserve(const ph_share *share) {
    char name[CLAIM_NAME_BYTES];
    return ph_share_is_local(share) ? ph_named_lock_acquire(claim_name(name, share->udp, ph_addr_port(&share->target)))
                                    : NULL;
}

bool ph_share_is_reserved(bool udp, uint16_t port) {
    char name[CLAIM_NAME_BYTES];
    return ph_named_lock_is_held(claim_name(name, udp, port));
}

int ph_listen_parse(ph_addr *listen, const char *text, ph_error *error) {
    char copy[128];
    uint64_t port;
    bool fits = snprintf(copy, sizeof copy, "%s", text) < (int)sizeof copy;
    const char *plain = ph_text_trim(copy);
    if (strncasecmp(plain, "localhost:", strlen("localhost:")) == 0)
        plain += strlen("localhost:");
    if (fits && ph_text_number(plain, UINT16_MAX, &port))
        *listen = ph_addr_with_port(&(ph_addr){0}, (uint16_t)port);
    else if (!fits || !ph_addr_parse(listen, plain, 0))
        return ph_fail(error, PH_ERR_USAGE, "\"%s\" is not a port or an address. Write it as 25566 or 0.0.0.0:25566.",
                       text);
    return 0;
}
