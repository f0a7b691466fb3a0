/* A value under the user's Run key, which Task Manager lists among the start-up apps. */
#include "os/autostart.h"

#include "os/win/spawn.h"

#define RUN_KEY "Software\\Microsoft\\Windows\\CurrentVersion\\Run"
/* Where Task Manager notes that the user has switched an entry off. */
#define APPROVAL_KEY "Software\\Microsoft\\Windows\\CurrentVersion\\Explorer\\StartupApproved\\Run"
#define PLACE "HKEY_CURRENT_USER\\" RUN_KEY
#define VALUE "Porthole"

/* `ui` starts the daemon again should it die. The caller frees the result. */
static char *command_line(void) {
    char *program = ph_win_text(ph_win_program()), *line = ph_format("\"%s\" ui --no-browser", program);
    free(program);
    return line;
}

static bool start(void) {
    char *line = command_line();
    PROCESS_INFORMATION started;
    int cause = ph_spawn(
        &(ph_spawn_config){.program = ph_win_program(), .command_line = line, .flags = DETACHED_PROCESS}, &started);
    free(line);
    if (!cause) {
        CloseHandle(started.hThread);
        CloseHandle(started.hProcess);
    }
    return !cause;
}

static LSTATUS write_entry(void) {
    char *line = command_line();
    wchar_t *wide = ph_win_wide(line);
    LSTATUS status = RegSetKeyValueW(HKEY_CURRENT_USER, L"" RUN_KEY, L"" VALUE, REG_SZ, wide,
                                     (DWORD)((wcslen(wide) + 1) * sizeof *wide));
    free(wide);
    free(line);
    return status;
}

int ph_autostart_enable(bool enabled, ph_error *error) {
    RegDeleteKeyValueA(HKEY_CURRENT_USER, APPROVAL_KEY, VALUE);
    LSTATUS status = enabled ? write_entry() : RegDeleteKeyValueA(HKEY_CURRENT_USER, RUN_KEY, VALUE);
    if (!status || (!enabled && status == ERROR_FILE_NOT_FOUND))
        return 0;
    return ph_fail(error, PH_ERR_IO, "Cannot change " PLACE ": %s.", uv_strerror(uv_translate_sys_error(status)));
}

int ph_autostart_install(char **place, ph_error *error) {
    *place = ph_strdup(PLACE);
    int status = ph_autostart_enable(true, error);
    return status || start() ? status : ph_fail(error, PH_ERR_FAILED, "Wrote " PLACE ", but Porthole did not start.");
}

int ph_autostart_uninstall(ph_error *error) {
    return ph_autostart_enable(false, error);
}

bool ph_autostart_is_installed(void) {
    uint8_t approval[16] = {0}; /* an odd first byte means "disabled" */
    RegGetValueA(HKEY_CURRENT_USER, APPROVAL_KEY, VALUE, RRF_RT_REG_BINARY, NULL, approval, &(DWORD){sizeof approval});
    return RegGetValueA(HKEY_CURRENT_USER, RUN_KEY, VALUE, RRF_RT_REG_SZ, NULL, NULL, NULL) == ERROR_SUCCESS &&
           approval[0] % 2 == 0;
}

/* Windows has no service manager for a user's programs, so whoever asks runs the daemon. */
bool ph_autostart_start(void) {
    return false;
}

const char *ph_autostart_advice(void) {
    return "Its icon is beside the clock.";
}
