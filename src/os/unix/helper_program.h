/* The system's own small programs, such as systemctl. `arguments` starts with the name and ends with NULL. */
#pragma once

#include <stdbool.h>
#include <uv.h>

/* Blocks until it ends, and says whether it succeeded. Its errors go to ours. */
bool ph_helper_program_run(const char *const *arguments);
/* Leaves it to itself, in a session of its own. */
void ph_helper_program_launch(uv_loop_t *loop, const char *const *arguments);
