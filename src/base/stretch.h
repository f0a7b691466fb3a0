/* Turns a secret that people can type into a key, slowly enough that guessing it is out of reach. */
#pragma once

#include "base/bytes.h"

/* Argon2id with 16 MiB and 2 passes: some tens of milliseconds. Safe on any thread. */
void ph_stretch(uint8_t key[32], ph_bytes secret, const uint8_t salt[16]);
