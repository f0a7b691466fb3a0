#include "cli/progress.h"

#include "base/text.h"
#include "os/terminal.h"

#include <stdio.h>
#include <uv.h>

enum { QUIET_MS = 1000, REDRAW_MS = 200, BAR_CELLS = 16 };

static struct {
    char task[28]; /* short, so that the line fits 80 columns */
    uint64_t started_ms, shown_ms, first_done, last_done;
    bool drawn;
} bar;

void ph_progress_erase(void) {
    if (bar.drawn)
        fputs("\r\033[K", stderr);
    bar.drawn = false;
}

static void draw_bar(uint64_t done, uint64_t total, uint64_t now_ms) {
    double per_second = (double)(done - bar.first_done) * 1000 / (double)(now_ms - bar.started_ms);
    double share = (double)done / (double)total;
    char cells[BAR_CELLS + 1] = "", rate[PH_SIZE_TEXT_BYTES];
    for (int i = 0; i < BAR_CELLS; i++)
        cells[i] = i < share * BAR_CELLS ? '#' : '-';
    fprintf(stderr, "\r%s [%s] %d%% %s/s", bar.task, cells, (int)(100 * share),
            ph_size_text(rate, (uint64_t)per_second));
    if (per_second > 0) {
        unsigned long left_s = (unsigned long)((double)(total - done) / per_second) + 1;
        fprintf(stderr, ", %lu:%02lu left", left_s / 60, left_s % 60);
    }
    fputs("\033[K", stderr);
    bar.drawn = true;
}

bool ph_progress_update(const json_t *event, bool draw) {
    uint64_t done = (uint64_t)json_integer_value(json_object_get(event, "done"));
    uint64_t total = (uint64_t)json_integer_value(json_object_get(event, "total"));
    uint64_t now_ms = uv_hrtime() / 1000000;
    char task[sizeof bar.task];
    ph_text_clean(task, sizeof task, ph_text_bytes(json_string_value(json_object_get(event, "task"))));
    if (strcmp(task, bar.task) != 0 || done < bar.last_done) {
        memcpy(bar.task, task, sizeof task);
        bar.started_ms = now_ms;
        bar.first_done = done;
        bar.shown_ms = 0;
    }
    bar.last_done = done;
    if (done >= total) {
        ph_progress_erase();
        *bar.task = 0;
        return bar.shown_ms != 0;
    }
    if (now_ms - bar.started_ms < QUIET_MS || now_ms - bar.shown_ms < REDRAW_MS)
        return false;
    bar.shown_ms = now_ms;
    if (draw && ph_terminal_is(PH_STDERR))
        draw_bar(done, total, now_ms);
    return true;
}
