/* Writes a large file on a second thread, while the caller reads and hashes what comes next. It blocks, and holds two
 * buffers. Those that return false set errno, perhaps for bytes that an earlier call took. */
#pragma once

#include "base/bytes.h"

#include <uv.h>

/* Starts zeroed. Set `fd` only then, or after ph_spool_drain. */
typedef struct {
    int fd;
    bool for_disk; /* has the disk start on each part at once, so that a sync has little left to wait for */
    ph_buf filling, writing;
    uv_thread_t thread;
    bool running;
    int cause;
} ph_spool;

bool ph_spool_put(ph_spool *spool, ph_bytes bytes);
/* Returns once the file has all that was put. */
bool ph_spool_drain(ph_spool *spool);
/* Drops what is not yet being written. Call it before closing `fd`. */
void ph_spool_free(ph_spool *spool);
