/* The daemon's settings, as the page shows them. */
#pragma once

#include "config/arguments.h"

/* Each as in the `setting` event, with `switch`, and `holds`: "now", or "next_room". */
json_t *ph_settings_list(const ph_args *settings);
