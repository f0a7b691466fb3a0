#include "path/galois.h"

static uint8_t products[256][256], inverses[256];

static void fill_tables(void) {
    if (inverses[1])
        return;
    for (size_t a = 1; a < 256; a++) {
        for (size_t b = 1; b < 256; b++) {
            unsigned twice = 2U * products[a][b / 2];
            products[a][b] = (uint8_t)((twice > 255 ? twice ^ 0x11d : twice) ^ (b % 2 ? a : 0));
            if (products[a][b] == 1)
                inverses[a] = (uint8_t)b;
        }
    }
}

uint8_t ph_galois_divide(uint8_t dividend, uint8_t divisor) {
    fill_tables();
    return products[dividend][inverses[divisor]];
}

void ph_galois_add(uint8_t *sum, uint8_t factor, ph_bytes part) {
    if (!factor)
        return;
    fill_tables();
    size_t at = 0;
    for (uint64_t ours, theirs; factor == 1 && at + sizeof ours <= part.len; at += sizeof ours) {
        memcpy(&ours, sum + at, sizeof ours);
        memcpy(&theirs, part.data + at, sizeof theirs);
        ours ^= theirs;
        memcpy(sum + at, &ours, sizeof ours);
    }
    const uint8_t *times = products[factor];
#pragma GCC unroll 8
    for (; at < part.len; at++)
        sum[at] ^= times[part.data[at]];
}
