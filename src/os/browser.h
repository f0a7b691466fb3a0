/* The user's web browser. */
#pragma once

#include <uv.h>

/* Does not wait, and cannot tell whether a window appeared. The browser outlives this process. */
void ph_browser_open(uv_loop_t *loop, const char *url);
