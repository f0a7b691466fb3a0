#include "cli/output.h"

#include "base/log.h"
#include "base/text.h"
#include "cli/progress.h"
#include "cli/remedy.h"
#include "os/terminal.h"

#include <stdio.h>
#include <uv.h>

static bool as_json;

static bool has_colour(FILE *stream) {
    const char *refused = getenv("NO_COLOR"), *terminal = getenv("TERM");
    return ph_terminal_is(stream == stdout ? PH_STDOUT : PH_STDERR) && !(refused && *refused) &&
           !(terminal && strcmp(terminal, "dumb") == 0);
}

/* Messages quote peers and files, so each line is cleaned here whatever its maker did. An indented line is something
 * to copy, and stands out. */
static void print_message(const char *name, const char *message) {
    bool failed = strcmp(name, "error") == 0, notice = strcmp(name, "notice") == 0;
    FILE *stream = failed ? stderr : stdout;
    ph_progress_erase();
    char *copy = ph_strdup(message);
    for (char *rest = copy, *line; (line = strsep(&rest, "\n"));) {
        const char *style = failed ? "31" : notice ? "33" : strspn(line, " ") == 4 ? "1" : NULL;
        ph_text_clean(line, strlen(line) + 1, ph_text_bytes(line));
        if (style && has_colour(stream))
            fprintf(stream, "\033[%sm%s\033[0m\n", style, line);
        else
            fprintf(stream, "%s\n", line);
    }
    free(copy);
}

static void print_event(void *context PH_UNUSED, json_t *event) {
    const char *name = json_string_value(json_object_get(event, "event"));
    if (strcmp(name, "progress") == 0 && !ph_progress_update(event, !as_json))
        return;
    char *message = ph_remedy_message(event);
    if (as_json) {
        json_t *worded = json_copy(event);
        if (message)
            json_object_set_new(worded, "message", ph_json_text(message));
        json_dumpf(worded, stdout, JSON_COMPACT | JSON_REAL_PRECISION(6));
        putchar('\n');
        json_decref(worded);
    } else if (message) {
        print_message(name, message);
    }
    free(message);
    fflush(stdout);
}

const ph_events ph_output = {print_event, NULL};

static void print_diagnostic(const char *line) {
    fprintf(stderr, "[%.3f] %s\n", (double)uv_hrtime() / 1e9, line);
}

void ph_output_start(bool json, bool verbose) {
    as_json = json;
    if (verbose)
        ph_log_set_sink(print_diagnostic);
}

bool ph_output_is_json(void) {
    return as_json;
}
