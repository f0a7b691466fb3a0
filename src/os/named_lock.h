/* Names that one process on this machine's network holds at a time, whichever user it runs as. */
#pragma once

#include <stdbool.h>

typedef struct ph_named_lock ph_named_lock;

/* Holds the name until it is released or the process ends. NULL if it is held already, by this process too. */
ph_named_lock *ph_named_lock_acquire(const char *name);
/* NULL is fine. */
void ph_named_lock_release(ph_named_lock *lock);
bool ph_named_lock_is_held(const char *name);
