#include "os/fs_native.h"

#include "os/fs_path.h"
#include "os/win/system.h"

#include <sddl.h>
#include <stdio.h>
#include <winioctl.h>
#include <winternl.h>

/* Past this a folder cannot be made under its plain name. */
enum { MAX_PLAIN_PATH_BYTES = MAX_PATH - 13 };

char *ph_native_path(const char *path) {
    if (strncmp(path, "\\\\?\\", 4) == 0 || (ph_path_is_absolute(path) && strlen(path) < MAX_PLAIN_PATH_BYTES))
        return NULL;
    /* The prefix turns off all parsing, so "/", ".." and the current folder are dealt with first. */
    wchar_t *wide = ph_win_wide(path);
    DWORD units = GetFullPathNameW(wide, 0, NULL, NULL);
    wchar_t *wide_full = ph_alloc(((size_t)units + 1) * sizeof *wide_full);
    GetFullPathNameW(wide, units, wide_full, NULL);
    char *full = ph_win_text(wide_full), *native = NULL;
    if (strlen(full) >= MAX_PLAIN_PATH_BYTES)
        native = full[0] == '\\' ? ph_format("\\\\?\\UNC%s", full + 1) : ph_format("\\\\?\\%s", full);
    free(full);
    free(wide_full);
    free(wide);
    return native;
}

int ph_native_exchange(const char *a PH_UNUSED, const char *b PH_UNUSED) {
    return UV_ENOSYS;
}

/* Flushing a volume takes an administrator. */
int ph_native_sync_file_system(const char *folder PH_UNUSED) {
    return UV_ENOSYS;
}

/* Windows starts on changed pages within seconds by itself, and has no way to ask without waiting. */
void ph_fs_start_flush(uv_file file PH_UNUSED) {}

/* An exclusive oplock is granted only then. Whoever opens the file meanwhile waits for our close, and does not fail. */
static bool is_open_nowhere(const char *path) {
    HANDLE file = ph_win_open(path, FILE_READ_DATA, PH_WIN_SHARE_ALL, OPEN_EXISTING, FILE_FLAG_OVERLAPPED);
    if (file == INVALID_HANDLE_VALUE)
        return false;
    OVERLAPPED broken = {.hEvent = CreateEventW(NULL, TRUE, FALSE, NULL)};
    bool granted = broken.hEvent &&
                   !DeviceIoControl(file, FSCTL_REQUEST_OPLOCK_LEVEL_1, NULL, 0, NULL, 0, NULL, &broken) &&
                   GetLastError() == ERROR_IO_PENDING;
    CloseHandle(file);
    if (granted)
        WaitForSingleObject(broken.hEvent, INFINITE);
    if (broken.hEvent)
        CloseHandle(broken.hEvent);
    return granted;
}

/* Asking not to share with writers fails exactly while there is one. It also turns away a writer that comes in that
 * very moment, so it is the second choice. */
static bool has_writer(const char *path) {
    if (is_open_nowhere(path))
        return false;
    HANDLE file = ph_win_open(path, FILE_READ_DATA, FILE_SHARE_READ | FILE_SHARE_DELETE, OPEN_EXISTING, 0);
    if (file == INVALID_HANDLE_VALUE)
        return GetLastError() == ERROR_SHARING_VIOLATION;
    CloseHandle(file);
    return false;
}

bool ph_fs_arm_times(uv_file file PH_UNUSED, const char *path) {
    return !has_writer(path);
}

bool ph_fs_times_may_lag(const char *path) {
    return has_writer(path);
}

/* Under the user's profile this is so already, but not in a PORTHOLE_HOME on another drive. FAT has no rights. */
void ph_native_make_private(const char *path) {
    ph_win_account user;
    PSECURITY_DESCRIPTOR rights;
    char *sid;
    if (!ph_win_account_of(GetCurrentProcess(), &user) || !ConvertSidToStringSidA(user.token.User.Sid, &sid))
        return;
    /* All rights for the user and the system, handed down to what is inside, and none inherited. */
    char *text = ph_format("D:P(A;OICI;FA;;;%s)(A;OICI;FA;;;SY)", sid);
    if (ConvertStringSecurityDescriptorToSecurityDescriptorA(text, SDDL_REVISION_1, &rights, NULL)) {
        wchar_t *wide = ph_win_wide(path);
        SetFileSecurityW(wide, DACL_SECURITY_INFORMATION | PROTECTED_DACL_SECURITY_INFORMATION, rights);
        free(wide);
        LocalFree(rights);
    }
    free(text);
    LocalFree(sid);
}

static void name_user(const char *path, char name[PH_PROGRAM_NAME_BYTES]) {
    enum { FILE_PROCESS_IDS_USING_FILE = 47 };
    struct {
        ULONG count;
        ULONG_PTR pids[32];
    } users = {0};
    HANDLE file = ph_win_open(path, FILE_READ_ATTRIBUTES, PH_WIN_SHARE_ALL, OPEN_EXISTING, 0);
    if (file != INVALID_HANDLE_VALUE) {
        NtQueryInformationFile(file, &(IO_STATUS_BLOCK){0}, &users, sizeof users,
                               (FILE_INFORMATION_CLASS)FILE_PROCESS_IDS_USING_FILE);
        CloseHandle(file);
    }
    for (size_t i = 0; i < PH_MIN(users.count, PH_COUNT(users.pids)); i++)
        if (users.pids[i] != GetCurrentProcessId() && ph_win_process_name((DWORD)users.pids[i], name))
            return;
    snprintf(name, PH_PROGRAM_NAME_BYTES, "another program");
}

bool ph_fs_find_user(const char *real_path PH_UNUSED, const char *const *files, size_t count,
                     char name[PH_PROGRAM_NAME_BYTES]) {
    for (size_t i = 0; i < count; i++) {
        if (has_writer(files[i])) {
            name_user(files[i], name);
            return true;
        }
    }
    return false;
}
