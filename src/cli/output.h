/* Prints events: as JSON lines with --json, else their messages for people. */
#pragma once

#include "base/event.h"

extern const ph_events ph_output;

void ph_output_start(bool json, bool verbose);
bool ph_output_is_json(void);
