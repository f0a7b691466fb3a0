/* What is in a save folder, as far as its files' sizes and times show. Blocks. */
#pragma once

#include "world/manifest.h"
#include "world/progress.h"
#include "world/store.h"

/* Differs after any change to a file, or to the names in a folder, that comes a clock tick after the one before. */
typedef struct {
    uint64_t inode, size, modified_ns, changed_ns;
} ph_stamp;

typedef struct {
    char *path; /* from the save folder; "" is that folder itself */
    ph_stamp stamp;
    ph_piece_list pieces; /* of a file's archive entry; none until it has been read */
    bool folder, empty;
    bool remembered; /* the store has this entry from an earlier snapshot */
    bool uncertain;  /* it may change again without its stamp changing */
} ph_entry;

/* All zero is empty. */
typedef struct {
    ph_entry *at;
    size_t count, capacity;
    size_t skipped; /* as in ph_snapshot */
    char first_skipped[256];
} ph_tree;

/* Takes `path`. The result is valid until the next call. */
ph_entry *ph_tree_add(ph_tree *tree, char *path);
/* Into the archive's order. */
void ph_tree_sort(ph_tree *tree);
void ph_tree_free(ph_tree *tree);

/* Fills an empty tree, sorted, with all but lock files and the marker. What vanishes meanwhile is left out. */
int ph_tree_scan(ph_tree *tree, const char *folder, ph_progress *progress, ph_error *error);

/* Files that only say that a game has the save open. */
bool ph_is_lock_file(const char *name);

/* The real path of an existing folder that does not hold the store. The caller frees it, whatever this returns. */
int ph_save_folder_resolve(const ph_store *store, const char *folder, char **real_path, ph_error *error);
/* One snapshot or restore at a time for each folder, across processes. */
int ph_save_folder_lock(ph_store *store, const char *real_path, ph_progress *progress, ph_error *error);
void ph_save_folder_unlock(ph_store *store, const char *real_path);
