/* Patterns that say what is left out of a save. No I/O.
 *
 * One with no "/" fits a name at any depth; any other fits a path from the top. One that ends in "/" fits only folders.
 * "!" before one takes back in what it fits. The last that fits decides. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"

#define PH_EXCLUDES_MAX_BYTES 4096

/* All zero is none. */
typedef struct {
    size_t len;
    char text[PH_EXCLUDES_MAX_BYTES]; /* each ends in a NUL */
} ph_excludes;

/* False if there is no room. An empty pattern is passed over. */
bool ph_excludes_add(ph_excludes *excludes, ph_bytes pattern);
/* From patterns as people type them, ending in NULL. */
int ph_excludes_set(ph_excludes *excludes, const char *const *patterns, ph_error *error);
bool ph_excludes_fit(const ph_excludes *excludes, const char *path, bool is_folder);

static inline ph_bytes ph_excludes_bytes(const ph_excludes *excludes) {
    return (ph_bytes){(const uint8_t *)excludes->text, excludes->len};
}
