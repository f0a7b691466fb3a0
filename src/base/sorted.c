#include "base/sorted.h"

static char *item_at(const ph_sorted *sorted, size_t index) {
    return (char *)sorted->items + index * sorted->item_bytes;
}

/* The first item that is not before the key. */
static size_t place_of(const ph_sorted *sorted, const void *key) {
    size_t low = 0, high = sorted->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (memcmp(item_at(sorted, middle), key, sorted->key_bytes) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void resize(ph_sorted *sorted) {
    sorted->capacity = sorted->count + sorted->count / 2 + 1;
    sorted->items = ph_realloc(sorted->items, sorted->capacity, sorted->item_bytes);
}

void *ph_sorted_get(const ph_sorted *sorted, const void *key) {
    size_t at = place_of(sorted, key);
    return at < sorted->count && memcmp(item_at(sorted, at), key, sorted->key_bytes) == 0 ? item_at(sorted, at) : NULL;
}

void *ph_sorted_add(ph_sorted *sorted, const void *key) {
    if (sorted->count == sorted->capacity)
        resize(sorted);
    size_t at = place_of(sorted, key);
    char *item = item_at(sorted, at);
    memmove(item + sorted->item_bytes, item, (sorted->count++ - at) * sorted->item_bytes);
    memset(item, 0, sorted->item_bytes);
    return memcpy(item, key, sorted->key_bytes);
}

void ph_sorted_remove(ph_sorted *sorted, void *item) {
    memmove(item, (char *)item + sorted->item_bytes, (size_t)(item_at(sorted, --sorted->count) - (char *)item));
    if (sorted->count == 0)
        ph_sorted_free(sorted);
    else if (sorted->count < sorted->capacity / 4)
        resize(sorted);
}

void ph_sorted_free(ph_sorted *sorted) {
    free(sorted->items);
    sorted->items = NULL;
    sorted->count = sorted->capacity = 0;
}
