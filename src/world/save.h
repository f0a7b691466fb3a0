/* Where a save is: a folder, or one file with its companions in a folder that may hold other things. Blocks. */
#pragma once

#include "world/progress.h"
#include "world/store.h"

/* Porthole's own files in a save's folder have names that start with this. */
#define PH_MARKER_NAME ".porthole-world"
#define PH_OWN_NAMES ".names"         /* see world/substitutes.h */
#define PH_OWN_JOURNAL ".journal"     /* see world/install.h */
#define PH_OWN_MOVING ".moving"       /* the same; in subfolders too */
#define PH_OWN_UNPACKING ".unpacking" /* see world/unpack.h */

typedef struct {
    char *path;                       /* real */
    char *folder;                     /* that holds its files: `path`, or the folder above that */
    char files[PH_WORLD_FILES_BYTES]; /* as in ph_world */
    char marker[32];                  /* the marker's name. Several saves that are files can share a folder */
} ph_save;

void ph_save_init(ph_save *save, const char *real_path, const char *files);
/* For one whose world is not known yet: it is a folder if there is one at that path, and else the file alone. */
void ph_save_init_as_found(ph_save *save, const char *real_path);
void ph_save_free(ph_save *save);
/* The path of the marker with `ending` after it. The caller frees it. */
char *ph_save_own_path(const ph_save *save, const char *ending);
/* For a save that is files: whether `name` is one of them. */
bool ph_save_has_file(const ph_save *save, const char *name);

/* Where `world` goes, for somebody who gave the path `given`: that folder; or, for a save that is a file, the file of
 * its own name in that folder, unless `given` is that file. The caller frees it. */
char *ph_save_path(const ph_world *world, const char *given);

/* The real path of a save that need not exist, from a path as a person gave it. It makes nothing. The caller frees
 * *real_path in any case. */
int ph_save_real_path(const char *given, char **real_path, ph_error *error);
/* The same for one that exists, and that does not hold the store. */
int ph_save_resolve(const ph_store *store, const char *given, char **real_path, ph_error *error);
/* Whether a real path is a folder that holds the store, and so the user's key. */
bool ph_save_holds_store(const ph_store *store, const char *real_path);

/* One snapshot or restore at a time for each save, across processes. */
int ph_save_folder_lock(ph_store *store, const char *real_path, ph_progress *progress, ph_error *error);
void ph_save_folder_unlock(ph_store *store, const char *real_path);
