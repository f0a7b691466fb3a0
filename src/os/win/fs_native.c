#include "os/fs_native.h"

#include "os/fs_path.h"
#include "os/win/system.h"

#include <stdio.h>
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

/* Asking not to share with writers fails exactly while there is one. */
static bool has_writer(const char *path) {
    HANDLE file = ph_win_open(path, FILE_READ_DATA, FILE_SHARE_READ | FILE_SHARE_DELETE, OPEN_EXISTING);
    if (file == INVALID_HANDLE_VALUE)
        return GetLastError() == ERROR_SHARING_VIOLATION;
    CloseHandle(file);
    return false;
}

bool ph_fs_arm_times(uv_file file PH_UNUSED, const char *path) {
    return !has_writer(path);
}

static void name_user(const char *path, char name[PH_PROGRAM_NAME_BYTES]) {
    enum { FILE_PROCESS_IDS_USING_FILE = 47 };
    struct {
        ULONG count;
        ULONG_PTR pids[32];
    } users = {0};
    HANDLE file =
        ph_win_open(path, FILE_READ_ATTRIBUTES, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, OPEN_EXISTING);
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
