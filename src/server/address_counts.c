#include "server/address_counts.h"

typedef struct {
    ph_addr subscriber;
    uint64_t amount, closes_ms;
} count;

ph_address_counts ph_address_counts_make(void) {
    return (ph_address_counts){PH_MAP(count, subscriber)};
}

void ph_address_counts_free(ph_address_counts *counts) {
    ph_map_free_all(&counts->counts);
}

static count *find(const ph_address_counts *counts, const ph_addr *addr) {
    ph_addr subscriber = ph_addr_subscriber(addr);
    return ph_map_get(&counts->counts, &subscriber);
}

static count *open_count(ph_address_counts *counts, const ph_addr *addr) {
    count *made = ph_alloc(sizeof *made);
    made->subscriber = ph_addr_subscriber(addr);
    ph_map_add(&counts->counts, made);
    return made;
}

uint64_t ph_address_counts_get(const ph_address_counts *counts, const ph_addr *addr) {
    const count *found = find(counts, addr);
    return found ? found->amount : 0;
}

void ph_address_counts_add(ph_address_counts *counts, const ph_addr *addr, int change) {
    count *found = find(counts, addr);
    if (!found)
        found = open_count(counts, addr);
    found->amount += (uint64_t)change;
    if (found->amount == 0)
        free(ph_map_remove(&counts->counts, &found->subscriber));
}

bool ph_address_counts_charge(ph_address_counts *counts, const ph_addr *addr, uint64_t limit, uint64_t window_ms,
                              uint64_t now_ms) {
    if (limit == 0)
        return true;
    count *found = find(counts, addr);
    if (!found && counts->counts.count >= PH_QUOTA_MAX_ADDRESSES)
        return false;
    if (!found)
        found = open_count(counts, addr);
    if (now_ms >= found->closes_ms) {
        found->closes_ms = now_ms + window_ms;
        found->amount = 0;
    }
    return ++found->amount <= limit;
}

void ph_address_counts_prune(ph_address_counts *counts, uint64_t now_ms) {
    size_t cursor = 0;
    for (count *each; (each = ph_map_next(&counts->counts, &cursor));) {
        if (now_ms >= each->closes_ms) {
            free(ph_map_remove(&counts->counts, &each->subscriber));
            cursor--;
        }
    }
}

uint64_t ph_subnet_of(const ph_addr *addr) {
    if (!ph_addr_is_set(addr))
        return 0;
    ph_bytes ip = ph_addr_ip(addr);
    return (uint64_t)ip.len << 48 | ph_load_be(ip.data, ip.len == 4 ? 3 : 6);
}
