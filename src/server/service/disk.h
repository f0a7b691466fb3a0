/* A service's journal in its `persist_dir`: rows in SQLite, and tombstones in the files that Nodera's tracker keeps.
 * Changes are written off the loop, a moment after they are made. */
#pragma once

#include "base/event.h"
#include "server/service/journal.h"

#include <uv.h>

typedef struct ph_disk ph_disk;

/* `name` is the database's, without a suffix. PH_ERR_BUSY if another process has it, PH_ERR_TOO_NEW if a later release
 * wrote it. Failures to write are told to `events`, which must outlive it. */
int ph_disk_open(uv_loop_t *loop, const char *folder, const char *name, const ph_events *events, ph_disk **disk,
                 ph_error *error);
/* Gives every row to `restore`, which may write to the journal. */
int ph_disk_load(ph_disk *disk, ph_row_fn *restore, void *context, ph_error *error);
ph_journal ph_disk_journal(ph_disk *disk);
/* Keeps the loop alive until all is written. NULL is fine. */
void ph_disk_close(ph_disk *disk);
