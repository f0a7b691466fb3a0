/* A progress bar with rate and time left, for work that takes over a second. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

/* Takes a `progress` event, and says whether it is time to show one. With `draw`, shows it on a terminal. */
bool ph_progress_update(const json_t *event, bool draw);
/* Clears the bar, before other output. */
void ph_progress_erase(void);
