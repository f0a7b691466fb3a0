#include "swarm/promises.h"

/* For one request: some of a run of 64 pieces. */
struct ph_promise {
    uint32_t run;
    uint64_t bits, made_ms;
    void *peer;
    ph_hash version;
};

void ph_promises_add(ph_promises *promises, const ph_hash *version, uint32_t index, void *peer, uint64_t now_ms) {
    if (!promises->ring)
        promises->ring = ph_alloc(PH_MAX_PROMISES * sizeof *promises->ring);
    struct ph_promise *last = &promises->ring[(promises->made - 1) % PH_MAX_PROMISES];
    if (last->peer != peer || last->run != index / 64 || !ph_hash_equal(&last->version, version)) {
        last = &promises->ring[promises->made++ % PH_MAX_PROMISES];
        *last = (struct ph_promise){.run = index / 64, .peer = peer, .version = *version};
    }
    last->bits |= 1ULL << index % 64;
    last->made_ms = now_ms;
}

void *ph_promises_find(const ph_promises *promises, const ph_hash *version, uint32_t index, uint64_t now_ms) {
    for (size_t i = 0; i < PH_MIN(promises->made, PH_MAX_PROMISES); i++) {
        const struct ph_promise *each = &promises->ring[i];
        if (each->run == index / 64 && each->bits >> index % 64 & 1 && each->peer &&
            now_ms - each->made_ms < PH_PROMISE_LASTS_MS && ph_hash_equal(&each->version, version))
            return each->peer;
    }
    return NULL;
}

void ph_promises_forget(ph_promises *promises, const void *peer) {
    for (size_t i = 0; i < PH_MIN(promises->made, PH_MAX_PROMISES); i++)
        if (promises->ring[i].peer == peer)
            promises->ring[i].peer = NULL;
}

void ph_promises_free(ph_promises *promises) {
    free(promises->ring);
    *promises = (ph_promises){0};
}
