/* The lock is the existence of a mutex, which nobody ever waits on: Windows removes it with its last handle. */
#include "os/named_lock.h"

#include "os/win/system.h"

struct ph_named_lock {
    HANDLE mutex;
};

static wchar_t *object_name(const char *name) {
    char *text = ph_format("Global\\porthole-%s", name);
    for (char *at = text + strlen("Global\\"); (at = strchr(at, '\\'));)
        *at = '/';
    wchar_t *wide = ph_win_wide(text);
    free(text);
    return wide;
}

ph_named_lock *ph_named_lock_acquire(const char *name) {
    wchar_t *wide = object_name(name);
    HANDLE mutex = CreateMutexW(NULL, FALSE, wide);
    bool is_new = mutex && GetLastError() != ERROR_ALREADY_EXISTS;
    free(wide);
    if (is_new)
        return ph_memdup(&(ph_named_lock){mutex}, sizeof(ph_named_lock));
    if (mutex)
        CloseHandle(mutex);
    return NULL;
}

void ph_named_lock_release(ph_named_lock *lock) {
    if (lock)
        CloseHandle(lock->mutex);
    free(lock);
}

bool ph_named_lock_is_held(const char *name) {
    wchar_t *wide = object_name(name);
    HANDLE mutex = OpenMutexW(SYNCHRONIZE, FALSE, wide);
    bool held = mutex || GetLastError() == ERROR_ACCESS_DENIED; /* by another user */
    free(wide);
    if (mutex)
        CloseHandle(mutex);
    return held;
}

HANDLE ph_win_lock_handle(const ph_named_lock *lock) {
    return lock->mutex;
}
