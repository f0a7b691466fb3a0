/* Text kept under paths. No I/O. */
#pragma once

#include "base/map.h"

/* All zero is empty. */
typedef struct {
    ph_map map;
} ph_path_map;

/* Copies both. A path that is there already keeps its text. */
void ph_path_map_add(ph_path_map *paths, const char *path, const char *text);
/* NULL if it is not there. */
const char *ph_path_map_get(const ph_path_map *paths, const char *path);
void ph_path_map_free(ph_path_map *paths);
