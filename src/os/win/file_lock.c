#include "os/file_lock.h"

#include "os/win/system.h"

/* Windows keeps others from reading a locked range, so the slots lie far beyond any file's end. It also cannot turn a
 * shared lock into an exclusive one, so every change is made while holding one more byte, the gate. */
#define GATE (1ULL << 61)
#define FIRST_SLOT (GATE + 1)

struct ph_file_lock {
    HANDLE file;
};

static OVERLAPPED *at(OVERLAPPED *place, uint64_t offset) {
    *place = (OVERLAPPED){.Offset = (DWORD)offset, .OffsetHigh = (DWORD)(offset >> 32)};
    return place;
}

static bool lock_byte(HANDLE file, uint64_t offset, DWORD flags) {
    return LockFileEx(file, flags, 0, 1, 0, at(&(OVERLAPPED){0}, offset));
}

static bool unlock_byte(HANDLE file, uint64_t offset) {
    return UnlockFileEx(file, 0, 1, 0, at(&(OVERLAPPED){0}, offset));
}

int ph_file_lock_open(ph_file_lock **lock, const char *path, bool create) {
    HANDLE file =
        ph_win_open(path, GENERIC_READ | GENERIC_WRITE, PH_WIN_SHARE_ALL, create ? OPEN_ALWAYS : OPEN_EXISTING, 0);
    *lock = NULL;
    if (file == INVALID_HANDLE_VALUE)
        return ph_win_cause();
    *lock = ph_alloc(sizeof **lock);
    (*lock)->file = file;
    return 0;
}

void ph_file_lock_close(ph_file_lock *lock) {
    if (lock)
        CloseHandle(lock->file);
    free(lock);
}

int ph_file_lock_take(ph_file_lock *lock, uint64_t slot, bool exclusive) {
    if (!lock_byte(lock->file, GATE, LOCKFILE_EXCLUSIVE_LOCK))
        return ph_win_cause();
    bool was_held = unlock_byte(lock->file, FIRST_SLOT + slot);
    int cause = 0;
    if (!lock_byte(lock->file, FIRST_SLOT + slot,
                   LOCKFILE_FAIL_IMMEDIATELY | (exclusive ? LOCKFILE_EXCLUSIVE_LOCK : 0)))
        cause = GetLastError() == ERROR_LOCK_VIOLATION ? UV_EAGAIN : ph_win_cause();
    if (cause && was_held) /* another holds it too, so it was shared */
        lock_byte(lock->file, FIRST_SLOT + slot, LOCKFILE_FAIL_IMMEDIATELY);
    unlock_byte(lock->file, GATE);
    return cause;
}

void ph_file_lock_release(ph_file_lock *lock, uint64_t slot) {
    unlock_byte(lock->file, FIRST_SLOT + slot);
}

/* Keeping a file to oneself is Windows' other way of locking it. */
bool ph_file_is_locked(const char *path) {
    HANDLE file = ph_win_open(path, GENERIC_READ, PH_WIN_SHARE_ALL, OPEN_EXISTING, 0);
    if (file == INVALID_HANDLE_VALUE)
        return GetLastError() == ERROR_SHARING_VIOLATION;
    bool was_free =
        LockFileEx(file, LOCKFILE_EXCLUSIVE_LOCK | LOCKFILE_FAIL_IMMEDIATELY, 0, MAXDWORD, MAXLONG, &(OVERLAPPED){0});
    bool locked = !was_free && GetLastError() == ERROR_LOCK_VIOLATION;
    if (was_free)
        UnlockFileEx(file, 0, MAXDWORD, MAXLONG, &(OVERLAPPED){0});
    CloseHandle(file);
    return locked;
}
