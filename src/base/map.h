/* A hash table of objects that carry their own fixed-size key. The hash is keyed, so peers cannot aim collisions. */
#pragma once

#include "base/util.h"

typedef struct {
    size_t key_offset, key_bytes;
    size_t count, capacity;
    void **slots;
    uint8_t hash_key[16];
} ph_map;

/* An empty map of `type` objects, found by their `member`, which must have no padding and must not change. */
#define PH_MAP(type, member) ((ph_map){.key_offset = offsetof(type, member), .key_bytes = sizeof(((type *)0)->member)})

void *ph_map_get(const ph_map *map, const void *key);
/* The key must not be there yet. The map does not own the object. */
void ph_map_add(ph_map *map, void *object);
/* Returns what was removed, or NULL. */
void *ph_map_remove(ph_map *map, const void *key);
/* Visits every object once, starting from *cursor = 0; NULL at the end. After removing the object just returned,
 * subtract 1 from *cursor; others may then be visited twice. Adding ends the visit. */
void *ph_map_next(const ph_map *map, size_t *cursor);
/* Frees the table and not the objects; leaves it empty and usable. */
void ph_map_free(ph_map *map);
/* The same, and passes each object to free(). */
void ph_map_free_all(ph_map *map);
