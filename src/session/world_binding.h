/* The founder's signed word that a code's room keeps a world. Any member can pass it on, so it outlasts the founder's
 * presence; nobody else can make it, so a room without a world has no takeover. It holds the code's seed, and is as
 * secret as the code. */
#pragma once

#include "directory/invite.h"
#include "tunnel/share.h"
#include "world/head.h"

#define PH_CHARTER_MAX_BYTES 4096

/* Owns no memory. */
typedef struct {
    uint8_t founder[PH_KEY_BYTES];
    uint8_t seed[PH_FOUNDER_SEED_BYTES];
    ph_world world;
    uint64_t serial; /* of two for one code and world, the higher holds */
    ph_shares ports; /* the numbers only */
    ph_code code;
    size_t len;
    uint8_t bytes[PH_CHARTER_MAX_BYTES];
} ph_charter;

static inline ph_bytes ph_charter_bytes(const ph_charter *charter) {
    return (ph_bytes){charter->bytes, charter->len};
}

/* Fills in `founder`, `code` and the bytes from the other members. */
void ph_charter_sign(ph_charter *charter, const ph_keypair *founder);
/* PH_ERR_TOO_NEW for a later format, and PH_ERR_MALFORMED unless it is sound and signed. The caller checks the code. */
int ph_charter_open(ph_charter *charter, ph_bytes bytes);
