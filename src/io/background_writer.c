#include "io/background_writer.h"

#include "os/fs.h"

enum { PART_BYTES = 2 << 20 }; /* beside writing this much, starting a thread costs little */

static void write_part(void *context) {
    ph_background_writer *background = context;
    background->cause = ph_fs_write(background->fd, ph_buf_bytes(&background->writing));
    if (!background->cause && background->for_disk)
        ph_fs_start_flush(background->fd);
}

static int await_part(ph_background_writer *background) {
    if (background->running)
        uv_thread_join(&background->thread);
    background->running = false;
    return background->cause;
}

static int start_part(ph_background_writer *background) {
    int cause = await_part(background);
    if (cause)
        return cause;
    ph_buf emptied = background->writing;
    background->writing = background->filling;
    background->filling = emptied;
    background->filling.len = 0;
    cause = uv_thread_create(&background->thread, write_part, background);
    background->running = !cause;
    if (cause)
        background->cause = cause;
    return cause;
}

int ph_background_writer_put(ph_background_writer *background, ph_bytes bytes) {
    ph_buf_put(&background->filling, bytes.data, bytes.len);
    return background->filling.len < PART_BYTES ? 0 : start_part(background);
}

int ph_background_writer_drain(ph_background_writer *background) {
    int cause = background->filling.len ? start_part(background) : 0;
    return cause ? cause : await_part(background);
}

void ph_background_writer_free(ph_background_writer *background) {
    await_part(background);
    ph_buf_free(&background->filling);
    ph_buf_free(&background->writing);
}
