#include "world/chunker.h"

#include <uv.h>

/* The gear hash: each byte shifts the state left, so its top bits depend on the last 64 bytes alone. */
enum { WINDOW_BYTES = 64 };

static uint64_t gear[256];

static void fill_gear(void) {
    for (uint64_t i = 0; i < PH_COUNT(gear); i++) {
        uint64_t z = (i + 1) * 0x9e3779b97f4a7c15; /* SplitMix64 from 0 */
        z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
        z = (z ^ z >> 27) * 0x94d049bb133111eb;
        gear[i] = z ^ z >> 31;
    }
}

size_t ph_chunk_length(ph_bytes data, unsigned bits) {
    static uv_once_t once = UV_ONCE_INIT;
    uv_once(&once, fill_gear);
    size_t shortest = (size_t)1 << (bits - 1), longest = PH_MIN(data.len, PH_CHUNK_MAX_BYTES(bits));
    if (longest <= shortest)
        return longest;
    uint64_t state = 0, below = (uint64_t)1 << (65 - bits);
    for (size_t i = shortest - WINDOW_BYTES; i < shortest; i++)
        state = 2 * state + gear[data.data[i]];
#pragma GCC unroll 8
    for (size_t i = shortest; i < longest; i++) {
        state = 2 * state + gear[data.data[i]];
        if (state < below)
            return i + 1;
    }
    return longest;
}
