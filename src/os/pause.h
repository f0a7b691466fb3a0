/* Holding all processes of a command still. `group` is from ph_process_group. Safe on any thread. */
#pragma once

#include "base/util.h"

/* Returns once all its threads stand still; or resumes it and returns false, if that takes over two seconds. */
bool ph_group_pause(int group);
void ph_group_resume(int group);
