/* Paths as text. Those that Porthole makes have "/" between their names, on Windows too; those that it is given there
 * may have "\". A `char *` result is the caller's to free. */
#pragma once

#include "base/bytes.h"

typedef enum { PH_PATHS_POSIX, PH_PATHS_WINDOWS } ph_path_rules;

/* This system's. Tests set it to try the other's. */
extern ph_path_rules ph_path_rules_here;

/* `folder` alone if `name` is empty. */
char *ph_path_join(const char *folder, const char *name);
/* "." for a bare name; a root is its own parent. */
char *ph_path_parent(const char *path);
/* The last name, within `path`, which must not end in a separator. */
const char *ph_path_name(const char *path);
bool ph_path_is_absolute(const char *path);
/* Whether `path` is `folder` or under it. Both are real paths. */
bool ph_path_is_inside(const char *path, const char *folder);
/* In place. Returns `path`. */
char *ph_path_with_slashes(char *path);

/* A path as a person gave it, made absolute. A leading `~` that no shell expanded is the home folder. It need not
 * exist, and links are not followed. */
char *ph_path_from_user(const char *given);

/* Whether a file can have exactly this name here, and the name leads nowhere else: it is not "..", holds no separator,
 * and on Windows is no device, names no drive or stream, and would not be shortened. */
bool ph_path_is_safe_name(ph_bytes name);

/* `*` is any text and `?` any character, within one name; `**` goes across names. Letter case counts, but not on
 * Windows. */
bool ph_path_matches(const char *pattern, const char *path);
