#include "mesh/election.h"

#include <math.h>

#define MIX_START 0x9e3779b97f4a7c15

static uint64_t mix(uint64_t z) {
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return z ^ z >> 31;
}

uint64_t ph_mix_values(const uint64_t *values, size_t count) {
    uint64_t state = MIX_START;
    for (size_t i = 0; i < count; i++)
        state = mix(state + values[i]);
    return mix(state);
}

static uint64_t id_half(const ph_node_id *id, size_t half) {
    return ph_load_be(id->bytes + 8 * half, 8);
}

uint64_t ph_mix_id(const ph_node_id *id) {
    return ph_mix_values((uint64_t[]){id_half(id, 0), id_half(id, 1)}, 2);
}

uint64_t ph_mix_text(ph_bytes text) {
    uint64_t state = mix(MIX_START + text.len);
    for (size_t i = 0; i < text.len; i++)
        state = mix(state + text.data[i]);
    return mix(state);
}

int ph_nodera_id_order(const ph_node_id *a, const ph_node_id *b) {
    for (size_t half = 0; half < 2; half++) {
        int64_t left = (int64_t)id_half(a, half), right = (int64_t)id_half(b, half);
        if (left != right)
            return left < right ? -1 : 1;
    }
    return 0;
}

static unsigned clamp(int64_t value, int64_t max) {
    return (unsigned)PH_MIN(PH_MAX(value, 0), max);
}

unsigned ph_election_weight(uint32_t cores, uint64_t memory_bytes, uint32_t latency_ms, uint64_t reliability_bits) {
    double reliability;
    memcpy(&reliability, &reliability_bits, sizeof reliability);
    reliability = reliability > 0 ? fmin(reliability, 1) : 0; /* NaN too is 0 */
    unsigned gibibytes = (int64_t)memory_bytes < 0 ? 0 : clamp((int64_t)(memory_bytes >> 30), 32);
    return clamp((int32_t)cores, 16) + gibibytes + (200 - clamp((int32_t)latency_ms, 200)) / 10 +
           (unsigned)floor(reliability * 10000 + 0.5) / 500;
}

static uint64_t score(const ph_node_id *id, uint64_t epoch) {
    return ph_mix_values((uint64_t[]){id_half(id, 0), id_half(id, 1), epoch}, 3);
}

bool ph_election_beats(const ph_contender *a, const ph_contender *b, uint64_t epoch) {
    if (a->bootstrap != b->bootstrap)
        return a->bootstrap;
    if (a->weight != b->weight)
        return a->weight > b->weight;
    uint64_t score_a = score(&a->id, epoch), score_b = score(&b->id, epoch);
    return score_a != score_b ? score_a > score_b : ph_nodera_id_order(&a->id, &b->id) > 0;
}
