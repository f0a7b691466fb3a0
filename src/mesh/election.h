/* Nodera's 64-bit hash and the election that is built on it. Every member gets the same answer from the same list. */
#pragma once

#include "base/keys.h"

uint64_t ph_mix_values(const uint64_t *values, size_t count);
uint64_t ph_mix_id(const ph_node_id *id);
uint64_t ph_mix_text(ph_bytes text);

/* Nodera's order of ids, which takes each half as a signed number and so differs from ph_node_id_compare. */
int ph_nodera_id_order(const ph_node_id *a, const ph_node_id *b);

/* What a member's reported capabilities count for, from 0 to 88. The numbers are as they are on the wire. */
unsigned ph_election_weight(uint32_t cores, uint64_t memory_bytes, uint32_t latency_ms, uint64_t reliability_bits);

typedef struct {
    ph_node_id id;
    bool bootstrap; /* beats any weight */
    unsigned weight;
} ph_contender;

/* Whether `a` beats `b` in the election for `epoch`. It is a strict total order of different ids. */
bool ph_election_beats(const ph_contender *a, const ph_contender *b, uint64_t epoch);
