/* A descriptor that turns readable at a set time. Linux and macOS each have their own. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* -1 if the process has none left. */
int ph_timer_descriptor_open(void);
/* On uv_hrtime's clock. Replaces what was set before. */
void ph_timer_descriptor_set(int fd, uint64_t due_ns);
/* Whether the time has come. It is then no longer readable. */
bool ph_timer_descriptor_take(int fd);
