/* An array kept in the order of the bytes that its items start with. For a few thousand items: adding moves the rest.
 */
#pragma once

#include "base/util.h"

typedef struct {
    void *items;
    uint32_t count, capacity;
    uint16_t item_bytes, key_bytes;
} ph_sorted;

/* An empty array of `type`, whose first member is `key`. */
#define PH_SORTED(type, key) ((ph_sorted){.item_bytes = sizeof(type), .key_bytes = sizeof(((type *)0)->key)})

/* A pointer to an item lasts until the next addition or removal. */
void *ph_sorted_get(const ph_sorted *sorted, const void *key);
/* The key must not be there yet. The rest of the new item is zero. */
void *ph_sorted_add(ph_sorted *sorted, const void *key);
/* An array that becomes empty holds no memory. */
void ph_sorted_remove(ph_sorted *sorted, void *item);
void ph_sorted_free(ph_sorted *sorted);
