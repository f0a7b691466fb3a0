/* What is in a save, as far as its files' sizes and times show. Blocks. */
#pragma once

#include "world/excludes.h"
#include "world/fingerprint.h"
#include "world/manifest.h"
#include "world/save.h"

/* Differs after any change to a file, or to the names in a folder, that comes a clock tick after the one before. */
typedef struct {
    uint64_t inode, size, modified_ns, changed_ns;
} ph_stamp;

/* Whether an unchanged stamp means an unchanged file. */
typedef enum {
    PH_STAMP_GOOD,
    PH_STAMP_LAGS,
    PH_STAMP_FORGOTTEN, /* at an earlier snapshot it was not good, so the store did not keep it */
} ph_stamp_trust;

/* Why a folder cannot be moved with the rest of the save. */
typedef enum { PH_ANCHOR_NONE, PH_ANCHOR_LINK, PH_ANCHOR_MOUNT } ph_anchor;

typedef struct {
    char *path;      /* from the save's folder; "" is that folder itself */
    char *disk_path; /* where a substitute makes that another; else NULL */
    ph_stamp stamp;
    ph_stamp_trust trust;
    ph_anchor anchor;
    ph_piece_list pieces; /* of a file's archive entry; none until it has been read */
    ph_buf fingerprints;  /* one for each piece, or none */
    bool folder, empty, executable;
    bool remembered; /* the store has this entry from an earlier snapshot */
} ph_entry;

static inline const char *ph_entry_disk_path(const ph_entry *entry) {
    return entry->disk_path ? entry->disk_path : entry->path;
}

static inline const ph_fingerprint *ph_entry_fingerprints(const ph_entry *entry) {
    return (const ph_fingerprint *)entry->fingerprints.data;
}

void ph_entry_forget_pieces(ph_entry *entry);
/* False unless both have been read. */
bool ph_entry_same_pieces(const ph_entry *a, const ph_entry *b);

/* Something in the save's folder that is in no version. */
typedef enum {
    PH_LEFT_EXCLUDED, /* by a pattern, or because it is no part of a save */
    PH_LEFT_LOCK,     /* it only says that a game has the save open */
    PH_LEFT_SKIPPED,  /* no version can hold it: a dead link, a socket, a link that leads back into the save */
} ph_left_reason;

typedef struct {
    char *disk_path;
    ph_left_reason why;
} ph_left_out;

/* All zero is empty. */
typedef struct {
    ph_entry *at;
    size_t count, capacity;
    ph_left_out *left_out;
    size_t left_out_count, left_out_capacity;
} ph_tree;

/* Takes `path`. The result is valid until the next call. */
ph_entry *ph_tree_add(ph_tree *tree, char *path);
/* Into the archive's order. */
void ph_tree_sort(ph_tree *tree);
/* Moves fingerprints from `earlier` to the files that have the same pieces. Both are sorted. */
void ph_tree_take_fingerprints(ph_tree *tree, ph_tree *earlier);
void ph_tree_free(ph_tree *tree);

typedef struct {
    const ph_save *save;
    const ph_excludes *excludes; /* may be NULL */
    const ph_store *store;       /* no link is followed to a folder that holds it. With NULL, none at all is */
    bool top_only;
} ph_scan_rules;

/* Whether they leave out more than lock files and Porthole's own. */
bool ph_scan_leaves_out(const ph_scan_rules *rules);

/* Fills an empty tree, sorted. What vanishes meanwhile is left out. */
int ph_tree_scan(ph_tree *tree, const ph_scan_rules *rules, ph_progress *progress, ph_error *error);
