/* Names that one process on this machine's network holds at a time, whichever user it runs as. */
#pragma once

#include <stdbool.h>

/* A descriptor that holds the name until it is closed or the process ends; -1 if another holds it. */
int ph_named_lock_take(const char *name);
bool ph_named_lock_is_held(const char *name);
