/* Writes a large file on a second thread, while the caller reads and hashes what comes next. It blocks, and holds two
 * buffers. Each gives 0 or a cause as in os/fs.h, perhaps for bytes that an earlier call took. */
#pragma once

#include "base/bytes.h"

#include <uv.h>

/* Starts zeroed. Set `fd` only then, or after ph_background_writer_drain. */
typedef struct {
    uv_file fd;
    bool for_disk; /* has the disk start on each part at once, so that a sync has little left to wait for */
    ph_buf filling, writing;
    uv_thread_t thread;
    bool running;
    int cause;
} ph_background_writer;

int ph_background_writer_put(ph_background_writer *background, ph_bytes bytes);
/* Returns once the file has all that was put. */
int ph_background_writer_drain(ph_background_writer *background);
/* Drops what is not yet being written. Call it before closing `fd`. */
void ph_background_writer_free(ph_background_writer *background);
