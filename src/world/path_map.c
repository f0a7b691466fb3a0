#include "world/path_map.h"

#include "world/hash.h"

typedef struct {
    ph_hash path;
    char text[];
} item;

const char *ph_path_map_get(const ph_path_map *paths, const char *path) {
    if (!paths->map.count)
        return NULL;
    ph_hash key = ph_hash_of(ph_text_bytes(path));
    const item *found = ph_map_get(&paths->map, &key);
    return found ? found->text : NULL;
}

void ph_path_map_add(ph_path_map *paths, const char *path, const char *text) {
    if (ph_path_map_get(paths, path))
        return;
    if (!paths->map.key_bytes)
        paths->map = PH_MAP(item, path);
    item *made = ph_alloc(sizeof *made + strlen(text) + 1);
    made->path = ph_hash_of(ph_text_bytes(path));
    memcpy(made->text, text, strlen(text) + 1);
    ph_map_add(&paths->map, made);
}

void ph_path_map_free(ph_path_map *paths) {
    ph_map_free_all(&paths->map);
}
