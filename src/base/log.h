/* Diagnostics for whoever runs the program with --verbose. What a player must see is an event instead. */
#pragma once

#include "base/util.h"

/* Set once, before any thread starts. Until then lines are dropped unformatted. The sink may run on any thread. */
void ph_log_set_sink(void (*sink)(const char *line));
/* The line is cleaned, so it may quote a peer. */
void ph_log(const char *format, ...) PH_PRINTF(1, 2);
