#include "base/stretch.h"

#include <sodium.h>

void ph_stretch(uint8_t key[32], ph_bytes secret, const uint8_t salt[16]) {
    enum { PASSES = 2, MEMORY_BYTES = 16 << 20 };
    if (crypto_pwhash(key, 32, (const char *)secret.data, secret.len, salt, PASSES, MEMORY_BYTES,
                      crypto_pwhash_ALG_ARGON2ID13))
        abort(); /* out of memory, which ends the process everywhere else too */
}
