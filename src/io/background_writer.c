#include "io/background_writer.h"

#include "os/disk.h"
#include "os/file.h"

#include <errno.h>

enum { PART_BYTES = 2 << 20 }; /* beside writing this much, starting a thread costs little */

static void write_part(void *context) {
    ph_background_writer *background = context;
    if (!ph_fd_write(background->fd, background->writing.data, background->writing.len))
        background->cause = errno;
    else if (background->for_disk)
        ph_file_start_flush(background->fd);
}

static bool await_part(ph_background_writer *background) {
    if (background->running)
        uv_thread_join(&background->thread);
    background->running = false;
    errno = background->cause;
    return !background->cause;
}

static bool start_part(ph_background_writer *background) {
    if (!await_part(background))
        return false;
    ph_buf emptied = background->writing;
    background->writing = background->filling;
    background->filling = emptied;
    background->filling.len = 0;
    int failed = uv_thread_create(&background->thread, write_part, background);
    background->running = !failed;
    if (failed)
        errno = background->cause = -failed;
    return !failed;
}

bool ph_background_writer_put(ph_background_writer *background, ph_bytes bytes) {
    ph_buf_put(&background->filling, bytes.data, bytes.len);
    return background->filling.len < PART_BYTES || start_part(background);
}

bool ph_background_writer_drain(ph_background_writer *background) {
    return (!background->filling.len || start_part(background)) && await_part(background);
}

void ph_background_writer_free(ph_background_writer *background) {
    await_part(background);
    ph_buf_free(&background->filling);
    ph_buf_free(&background->writing);
}
