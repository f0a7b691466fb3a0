/* The paths in a recipe: a {place} stands for some of this machine's folders, and `*` for any part of a name.
 * These calls block. */
#pragma once

#include "base/texts.h"

/* A {name} that the caller gives a meaning. A list of them ends with a NULL name. With no value it leads nowhere. */
typedef struct {
    const char *name, *value;
} ph_variable;

/* Adds what exists at the patterns, in their order. What one `*` matches is added in falling order of name,
 * so that a later version comes first. `variables` may be NULL. */
void ph_places_find(const ph_texts *patterns, const ph_variable *variables, ph_texts *found);
/* Whether a pattern starts at a root, at a place or at one of `variables`. */
bool ph_places_is_pattern(const char *pattern, const ph_variable *variables);

/* Replaces each known {name}, and nothing within what it put there. The caller frees the result. */
char *ph_variables_fill(const char *text, const ph_variable *variables);

/* Adds the folders that a libraryfolders.vdf of Steam's names. */
void ph_steam_libraries_parse(const char *text, ph_texts *libraries);
