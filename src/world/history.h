/* A world's versions: a tree of heads, some of which are held whole here. These calls block; see world/store.h. */
#pragma once

#include "world/store.h"

typedef enum {
    PH_HELD_HEAD,    /* only the head: never fetched, or thinned out */
    PH_HELD_PARTLY,  /* being fetched */
    PH_HELD_DAMAGED, /* it was whole, and has lost a piece */
    PH_HELD_WHOLE,
} ph_held;

typedef enum {
    PH_FORK_NONE,
    PH_FORK_OPEN,    /* the last version of a line that was set aside, with nobody's word on that yet */
    PH_FORK_SETTLED, /* somebody decided against it, or went back from it */
} ph_fork_state;

typedef struct {
    ph_head head;
    ph_held held;
    bool newest;        /* of the versions that are whole or damaged */
    ph_fork_state fork; /* a fork is never dropped. A line that nobody entered is none */
    bool told;          /* the user has heard that it is one */
    bool tip;           /* it is the end of a line that matters, or may: nothing kept here is known to follow it */
    uint32_t copies;    /* keys that have vouched for holding it: the author's, and one for each countersignature */
    bool certified;     /* two copies or more, and more than half of head.room.present */
    uint64_t new_bytes; /* what it added to this store */
} ph_version;

/* Notes a head whose signature has been checked. PH_ERR_NO_SUCH_WORLD unless its world was added; PH_ERR_MALFORMED if
 * it does not follow from its parent. One that is known changes nothing. */
int ph_history_add(ph_store *store, const ph_head *head, ph_error *error);

/* Notes the heads in `statements`, each the parent of the one before and the first `first`, which a known head names.
 * Their hashes vouch for them. */
int ph_history_extend(ph_store *store, const ph_hash *world, const ph_hash *first, ph_bytes statements,
                      ph_error *error);
/* Appends up to `most` heads from `first` back. In both, each statement follows its length in 2 bytes. */
int ph_history_ancestors(ph_store *store, const ph_hash *world, const ph_hash *first, size_t most, ph_buf *statements,
                         ph_error *error);

/* Records how much of a version is here, and that `new_bytes` more were stored for it. */
int ph_history_hold(ph_store *store, const ph_hash *id, ph_held held, uint64_t new_bytes, ph_error *error);

/* Each gives PH_ERR_NO_SUCH_VERSION if there is none. `newest`, `fork` and `tip` are not filled in by ph_history_get.
 */
int ph_history_get(ph_store *store, const ph_hash *id, ph_version *version, ph_error *error);
/* The newest that is held at least as fully as `held`. */
int ph_history_newest(ph_store *store, const ph_hash *world, ph_held held, ph_head *head, ph_error *error);

/* The versions of which more than the head is held, newest first. The caller frees *versions. */
int ph_history_list(ph_store *store, const ph_hash *world, ph_version **versions, size_t *count, ph_error *error);

/* Whether `ancestor` is `id` itself or comes before it on its line, as far as the heads known here show. */
int ph_history_descends(ph_store *store, const ph_hash *id, const ph_hash *ancestor, bool *descends, ph_error *error);

/* The newest head that is missing from the line that leads to `id`; none if the line is known back to its start, or for
 * PH_HISTORY_DEPTH versions. */
#define PH_HISTORY_DEPTH 200000
int ph_history_gap(ph_store *store, const ph_hash *id, ph_hash *missing, ph_error *error);

/* The version that put another one back on top of `head`. PH_ERR_NO_SUCH_VERSION if there is none, or if the line that
 * was the newest at the last ph_history_list went on from `head` without it. */
int ph_history_going_back(ph_store *store, const ph_head *head, ph_version *decision, ph_error *error);
/* The versions that somebody went back from and the user has not heard of, held here or not.
 * Appends a ph_version for each. */
int ph_history_untold_going_back(ph_store *store, const ph_hash *world, ph_buf *versions, ph_error *error);
/* Sets ph_version.told. */
int ph_history_mark_told(ph_store *store, const ph_hash *id, ph_error *error);

#define PH_MAX_COUNTERSIGNATURES 64 /* of one version; more are ignored */

/* Keeps countersignatures that have been checked. PH_ERR_NO_SUCH_VERSION unless their heads are known. */
int ph_history_countersign(ph_store *store, const ph_countersignature *all, size_t count, ph_error *error);
int ph_history_countersignatures(ph_store *store, const ph_hash *id, ph_countersignature out[PH_MAX_COUNTERSIGNATURES],
                                 size_t *count, ph_error *error);
