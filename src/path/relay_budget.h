/* How much a member relays for the others. The rate falls while its own links queue, so that its own game goes first.
 * No I/O. */
#pragma once

#include "base/rate.h"

/* 2 Mbit/s: several players of any game that we know, and under half of a thin uplink. */
#define PH_RELAY_MOST_BYTES_PER_SECOND 250000
/* What is left however long the queue, which may be somebody else's doing: two or three players. */
#define PH_RELAY_LEAST_BYTES_PER_SECOND 24000
#define PH_RELAY_REVIEW_MS 300

/* All zero is a budget at its highest rate. */
typedef struct {
    ph_rate bucket;
    double cut_bytes_per_second; /* below the highest */
    uint64_t reviewed_ms, carried_bytes;
} ph_relay_budget;

/* Call it before a packet, once PH_RELAY_REVIEW_MS have passed since `reviewed_ms`. `queue_ms` is the most by which one
 * of our own round trips exceeds its best. */
void ph_relay_budget_review(ph_relay_budget *budget, double queue_ms, uint64_t now_ms);
/* Whether to pass a packet on. A download cannot use the part that is kept for urgent ones. */
bool ph_relay_budget_take(ph_relay_budget *budget, size_t bytes, bool urgent, uint64_t now_ms);
