/* A port that a host shares. */
#pragma once

#include "base/addr.h"
#include "base/error.h"
#include "os/named_lock.h"
#include "wire/host_notice.h"

typedef struct {
    bool udp;
    uint16_t port;  /* the number that guests know it by */
    ph_addr target; /* on the host alone. With the wildcard IP, this machine's loopback of either family */
} ph_share;

typedef struct {
    ph_share items[PH_MAX_SHARES];
    size_t count;
} ph_shares;

/* Adds "25565", "30000/udp", "192.168.1.5:7777/udp" or a range such as "2456-2458/udp"; PH_ERR_USAGE otherwise. */
int ph_shares_add(ph_shares *shares, const char *text, ph_error *error);
/* Reads a guest's "[ADDR:]PORT". With no ADDR the result has no family, which stands for both loopbacks. */
int ph_listen_parse(ph_addr *listen, const char *text, ph_error *error);
/* A share of this machine's port `local_port`, which guests know as `port`. */
ph_share ph_share_local(bool udp, uint16_t port, uint16_t local_port);
const ph_share *ph_shares_find(const ph_shares *shares, bool udp, uint16_t port);

static inline const char *ph_share_protocol(const ph_share *share) {
    return share->udp ? "udp" : "tcp";
}

static inline bool ph_share_is_local(const ph_share *share) {
    return ph_addr_is_wildcard(&share->target) || ph_addr_is_loopback(&share->target);
}

/* Marks a port of this machine as a game's, so that no guest here takes it while the game is down, and the host then
 * dials the guest. May return NULL. */
ph_named_lock *ph_share_reserve(const ph_share *share);
bool ph_share_is_reserved(bool udp, uint16_t port);
