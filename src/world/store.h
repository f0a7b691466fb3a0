/* The user's store: the worlds kept on this machine. Several processes may use it at once, and be killed at any time.
 *
 * Every function in world/ that takes a ph_store blocks on the disk, and what it wrote is durable when it returns.
 * A ph_store serves one thread at a time. From a loop, reach it through world/worker.h. */
#pragma once

#include "base/error.h"
#include "world/head.h"

typedef struct ph_store ph_store;

/* Opens the store in `folder`, or the user's own if that is NULL, making it on first use. PH_ERR_DAMAGED and
 * PH_ERR_TOO_NEW name the file and the remedy. */
int ph_store_open(ph_store **opened, const char *folder, ph_error *error);
/* NULL is fine. */
void ph_store_close(ph_store *store);

/* A number that changes whenever another ph_store, in any process, has written. */
int64_t ph_store_revision(ph_store *store);

/* Adds a world. One that is known keeps its identity; if it has none, it takes this identity and name. */
int ph_store_add_world(ph_store *store, const ph_world *world, ph_error *error);
/* PH_ERR_NO_SUCH_WORLD if it is not here. */
int ph_store_world(ph_store *store, const ph_hash *id, ph_world *world, ph_error *error);
/* Every world, by name. The caller frees *worlds. */
int ph_store_worlds(ph_store *store, ph_world **worlds, size_t *count, ph_error *error);
/* Drops a world with its versions and records. ph_store_reclaim frees the space. */
int ph_store_forget(ph_store *store, const ph_hash *id, ph_error *error);

/* Records: whatever else is kept for a world, such as grants and the room's code. `kind` is a short fixed word, and the
 * key may be empty. The world need not have been added, and the all-zero id holds records that belong to no world. */
int ph_record_put(ph_store *store, const ph_hash *world, const char *kind, ph_bytes key, ph_bytes value,
                  ph_error *error);
/* Appends the value to *value. PH_ERR_NOT_FOUND if there is none. */
int ph_record_get(ph_store *store, const ph_hash *world, const char *kind, ph_bytes key, ph_buf *value,
                  ph_error *error);
int ph_record_delete(ph_store *store, const ph_hash *world, const char *kind, ph_bytes key, ph_error *error);

/* The arguments are borrowed. It must not use the store. */
typedef void ph_record_fn(void *context, const ph_hash *world, ph_bytes key, ph_bytes value);
/* Visits the records of a kind in the order of their last writing; those of every world if `world` is NULL. */
int ph_record_each(ph_store *store, const ph_hash *world, const char *kind, ph_record_fn *visit, void *context,
                   ph_error *error);
