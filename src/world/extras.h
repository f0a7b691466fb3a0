/* What a version says of its files beyond their content: the archive's reserved entry. */
#pragma once

#include "world/excludes.h"
#include "world/path_map.h"
#include "world/store.h"

/* All zero is that of a version that says nothing, as those of the first release do. */
typedef struct {
    bool has_attributes;
    ph_buf times; /* as in PH_EXTRA_TIMES */
    ph_path_map executables;
    ph_excludes excludes;
} ph_extras;

/* Takes in one record. */
void ph_extras_take(ph_extras *extras, unsigned kind, ph_bytes value);
/* Those of a stored version, as far as they can be read. Blocks. */
void ph_extras_load(ph_store *store, const ph_head *head, ph_extras *extras);
void ph_extras_free(ph_extras *extras);
