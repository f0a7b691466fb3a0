/* What makes a program save and end: a signal, or a line at its console. */
#pragma once

#include "base/error.h"

/* A system without signals sends Ctrl-C for each. */
#define PH_STOP_SIGNALS(ROW) ROW(TERM) ROW(INT) ROW(HUP) ROW(QUIT) ROW(USR1) ROW(USR2)

typedef enum {
#define PH_STOP_SIGNAL(name) PH_SIG##name,
    PH_STOP_SIGNALS(PH_STOP_SIGNAL)
#undef PH_STOP_SIGNAL
} ph_stop_signal;

/* All zero is SIGTERM. */
typedef struct {
    ph_stop_signal signal; /* unless there is a line */
    char line[1024];
} ph_stop_request;

/* NULL or a blank text is SIGTERM. PH_ERR_USAGE for what looks like a signal, but is none of those above. */
int ph_stop_request_parse(ph_stop_request *request, const char *text, ph_error *error);
/* The line, or the signal's name as in "SIGINT". */
const char *ph_stop_request_text(const ph_stop_request *request);
