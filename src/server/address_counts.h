/* Counts for each address: an IPv4 address or an IPv6 /64. */
#pragma once

#include "base/addr.h"
#include "base/map.h"

typedef struct {
    ph_map counts;
} ph_address_counts;

ph_address_counts ph_address_counts_make(void);
void ph_address_counts_free(ph_address_counts *counts);

/* For things held. An address that holds none takes no memory. */
uint64_t ph_address_counts_get(const ph_address_counts *counts, const ph_addr *addr);
void ph_address_counts_add(ph_address_counts *counts, const ph_addr *addr, int change);

/* Addresses with a window open at once. Any more are refused until some are pruned. */
#define PH_QUOTA_MAX_ADDRESSES 200000
/* For each request that changes something, an address may ask this many questions. */
#define PH_QUERIES_PER_QUOTA 100

/* For requests: counts this one, and says whether it is within `limit`, where 0 is no limit. An address's
 * window opens with its first request. */
bool ph_address_counts_charge(ph_address_counts *counts, const ph_addr *addr, uint64_t limit, uint64_t window_ms,
                              uint64_t now_ms);
/* Forgets the windows that have closed. */
void ph_address_counts_prune(ph_address_counts *counts, uint64_t now_ms);

/* Stands for the address's IPv4 /24 or IPv6 /48, which one session can easily have whole; 0 for no address. */
uint64_t ph_subnet_of(const ph_addr *addr);
