/* The founder's signed word that a code's room keeps a world. Any member can pass it on, so it outlasts the founder's
 * presence; nobody else can make it, so a room without a world has no takeover. It holds the code's seed, and is as
 * secret as the code. */
#pragma once

#include "directory/invite.h"
#include "tunnel/share.h"
#include "world/head.h"

#define PH_WORLD_BINDING_MAX_BYTES 4096

/* Owns no memory. */
typedef struct {
    uint8_t founder[PH_KEY_BYTES];
    uint8_t seed[PH_FOUNDER_SEED_BYTES];
    ph_world world;
    uint64_t serial;               /* of two for one code and world, the higher holds */
    ph_shares ports;               /* the numbers only */
    char game[PH_GAME_NAME_BYTES]; /* the name of a recipe, or empty */
    ph_code code;
    size_t len;
    uint8_t bytes[PH_WORLD_BINDING_MAX_BYTES];
} ph_world_binding;

static inline ph_bytes ph_world_binding_bytes(const ph_world_binding *binding) {
    return (ph_bytes){binding->bytes, binding->len};
}

/* Fills in `founder`, `code` and the bytes from the other members. */
void ph_world_binding_sign(ph_world_binding *binding, const ph_keypair *founder);
/* PH_ERR_TOO_NEW for a later format, and PH_ERR_MALFORMED unless it is sound and signed. The caller checks the code. */
int ph_world_binding_open(ph_world_binding *binding, ph_bytes bytes);
