/* Locks that processes share through a file. They end when their holder closes them, or dies. */
#pragma once

#include "base/util.h"

typedef struct ph_file_lock ph_file_lock;

/* Holds nothing yet. With `create` a missing file is made, for the user alone. Gives 0 or a cause, as in os/fs.h. */
int ph_file_lock_open(ph_file_lock **lock, const char *path, bool create);
/* NULL is fine. */
void ph_file_lock_close(ph_file_lock *lock);

/* Takes one numbered slot, below 2^60, without waiting: 0, UV_EAGAIN if another ph_file_lock in any process is in the
 * way, or another cause. Taking a slot that is held changes its kind, with no moment between. No slot stops anybody
 * from reading or writing the file. */
int ph_file_lock_take(ph_file_lock *lock, uint64_t slot, bool exclusive);
/* One that is not held is fine. */
void ph_file_lock_release(ph_file_lock *lock, uint64_t slot);

/* Whether some program holds a lock of any kind on the file. */
bool ph_file_is_locked(const char *path);
