#include "io/background_writer.h"

#include "os/disk.h"
#include "os/file.h"

#include <errno.h>

enum { PART_BYTES = 2 << 20 }; /* beside writing this much, starting a thread costs little */

static void write_part(void *context) {
    ph_spool *spool = context;
    if (!ph_fd_write(spool->fd, spool->writing.data, spool->writing.len))
        spool->cause = errno;
    else if (spool->for_disk)
        ph_file_start_flush(spool->fd);
}

static bool await_part(ph_spool *spool) {
    if (spool->running)
        uv_thread_join(&spool->thread);
    spool->running = false;
    errno = spool->cause;
    return !spool->cause;
}

static bool start_part(ph_spool *spool) {
    if (!await_part(spool))
        return false;
    ph_buf emptied = spool->writing;
    spool->writing = spool->filling;
    spool->filling = emptied;
    spool->filling.len = 0;
    int failed = uv_thread_create(&spool->thread, write_part, spool);
    spool->running = !failed;
    if (failed)
        errno = spool->cause = -failed;
    return !failed;
}

bool ph_spool_put(ph_spool *spool, ph_bytes bytes) {
    ph_buf_put(&spool->filling, bytes.data, bytes.len);
    return spool->filling.len < PART_BYTES || start_part(spool);
}

bool ph_spool_drain(ph_spool *spool) {
    return (!spool->filling.len || start_part(spool)) && await_part(spool);
}

void ph_spool_free(ph_spool *spool) {
    await_part(spool);
    ph_buf_free(&spool->filling);
    ph_buf_free(&spool->writing);
}
