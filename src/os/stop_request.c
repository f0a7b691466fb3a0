#include "os/stop_request.h"

#include "base/text.h"

#include <stdio.h>
#include <strings.h>

#define PREFIX "SIG"

static const char *const names[] = {
#define NAME(name) PREFIX #name,
    PH_STOP_SIGNALS(NAME)
#undef NAME
};

static bool is_named(const char *word, ph_stop_signal signal) {
    if (signal == PH_SIGINT && (strcasecmp(word, "ctrl-c") == 0 || strcasecmp(word, "ctrl+c") == 0))
        return true;
    /* A bare "quit" is what many consoles take. */
    return strcasecmp(word, names[signal]) == 0 ||
           (signal != PH_SIGQUIT && strcasecmp(word, names[signal] + strlen(PREFIX)) == 0);
}

int ph_stop_request_parse(ph_stop_request *request, const char *text, ph_error *error) {
    char copy[sizeof request->line];
    *request = (ph_stop_request){0};
    if (snprintf(copy, sizeof copy, "%s", text ? text : "") >= (int)sizeof copy)
        return ph_fail_because(error, PH_ERR_USAGE, "stop_with",
                               "The line that stops the game is longer than %zu bytes.", sizeof copy - 1);
    const char *word = ph_text_trim(copy);
    for (size_t i = 0; i < PH_COUNT(names); i++) {
        if (is_named(word + (*word == '-'), (ph_stop_signal)i)) {
            request->signal = (ph_stop_signal)i;
            return 0;
        }
    }
    if (strncasecmp(word, PREFIX, strlen(PREFIX)) == 0 && !strchr(word, ' '))
        return ph_fail_because(error, PH_ERR_USAGE, "stop_with",
                               "\"%.40s\" is no signal that lets a game save. Those are SIGTERM, SIGINT, SIGHUP, "
                               "SIGQUIT, SIGUSR1 and SIGUSR2.",
                               word);
    memcpy(request->line, word, strlen(word));
    return 0;
}

const char *ph_stop_request_text(const ph_stop_request *request) {
    return *request->line ? request->line : names[request->signal];
}
