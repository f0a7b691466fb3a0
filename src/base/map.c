#include "base/map.h"

#include <sodium.h>

static const void *key_of(const ph_map *map, const void *object) {
    return (const char *)object + map->key_offset;
}

static size_t home_of(const ph_map *map, const void *key) {
    uint64_t hash;
    crypto_shorthash((uint8_t *)&hash, key, map->key_bytes, map->hash_key);
    return hash & (map->capacity - 1);
}

/* The slot that holds the key, or the free one where it belongs. */
static size_t slot_of(const ph_map *map, const void *key) {
    size_t at = home_of(map, key);
    while (map->slots[at] && memcmp(key_of(map, map->slots[at]), key, map->key_bytes) != 0)
        at = (at + 1) & (map->capacity - 1);
    return at;
}

static void grow(ph_map *map) {
    ph_map old = *map;
    map->capacity = PH_MAX(8, 2 * old.capacity);
    map->slots = ph_alloc(map->capacity * sizeof *map->slots);
    randombytes_buf(map->hash_key, sizeof map->hash_key);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i])
            map->slots[slot_of(map, key_of(map, old.slots[i]))] = old.slots[i];
    free(old.slots);
}

void *ph_map_get(const ph_map *map, const void *key) {
    return map->count ? map->slots[slot_of(map, key)] : NULL;
}

void ph_map_add(ph_map *map, void *object) {
    if (3 * (map->count + 1) > 2 * map->capacity)
        grow(map);
    map->slots[slot_of(map, key_of(map, object))] = object;
    map->count++;
}

void *ph_map_remove(ph_map *map, const void *key) {
    if (!map->count)
        return NULL;
    size_t mask = map->capacity - 1, hole = slot_of(map, key);
    void *removed = map->slots[hole];
    if (!removed)
        return NULL;
    /* Later members of the run move up into the hole, unless that would put them before their home. */
    for (size_t at = (hole + 1) & mask; map->slots[at]; at = (at + 1) & mask) {
        if (((at - home_of(map, key_of(map, map->slots[at]))) & mask) >= ((at - hole) & mask)) {
            map->slots[hole] = map->slots[at];
            hole = at;
        }
    }
    map->slots[hole] = NULL;
    map->count--;
    return removed;
}

void *ph_map_next(const ph_map *map, size_t *cursor) {
    while (*cursor < map->capacity)
        if (map->slots[(*cursor)++])
            return map->slots[*cursor - 1];
    return NULL;
}

void ph_map_free(ph_map *map) {
    free(map->slots);
    *map = (ph_map){.key_offset = map->key_offset, .key_bytes = map->key_bytes};
}

void ph_map_free_all(ph_map *map) {
    for (size_t i = 0; i < map->capacity; i++)
        free(map->slots[i]);
    ph_map_free(map);
}
