#include "base/log.h"

#include "base/text.h"

#include <stdio.h>

static void (*log_sink)(const char *line);

void ph_log_set_sink(void (*sink)(const char *line)) {
    log_sink = sink;
}

void ph_log(const char *format, ...) {
    if (!log_sink)
        return;
    char line[512];
    va_list args;
    va_start(args, format);
    vsnprintf(line, sizeof line, format, args);
    va_end(args);
    log_sink(ph_text_clean(line, sizeof line, ph_text_bytes(line)));
}
