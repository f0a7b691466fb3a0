/* Holding a process group still. Safe on any thread. */
#pragma once

#include "base/util.h"

/* Returns once all its threads stand still; or thaws it again and returns false, if that takes over two seconds. */
bool ph_group_pause(int group);
void ph_group_resume(int group);
