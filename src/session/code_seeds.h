/* The seeds of the codes that this user has made for rooms with no world, kept so that a restarted host has the same
 * invite. */
#pragma once

#include "directory/invite.h"
#include "tunnel/share.h"

/* Made on first use, and with `renew`. */
int ph_code_seed_for_ports(const ph_shares *shares, bool renew, uint8_t seed[PH_FOUNDER_SEED_BYTES], ph_error *error);
