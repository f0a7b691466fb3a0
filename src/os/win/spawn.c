#include "os/win/spawn.h"

#include "base/bytes.h"

char *ph_spawn_command_line(const char *const *arguments) {
    ph_buf line = {0};
    for (const char *const *each = arguments; *each; each++) {
        const char *quote = !**each || strpbrk(*each, " \t\n\"&|<>^") ? "\"" : "";
        ph_buf_printf(&line, "%s%s", each == arguments ? "" : " ", quote);
        for (const char *at = *each; *at; at++) { /* backslashes are special only before a quote */
            char after = at[strspn(at, "\\")];
            bool escaped = *at == '"' || (*at == '\\' && (after == '"' || (!after && *quote)));
            ph_buf_printf(&line, "%s%c", escaped ? "\\" : "", *at);
        }
        ph_buf_printf(&line, "%s", quote);
    }
    return (char *)line.data;
}

static void put_variable(ph_buf *block, const wchar_t *entry) {
    ph_buf_put(block, entry, (wcslen(entry) + 1) * sizeof *entry);
}

static bool is_overridden(const wchar_t *wide, const char *const *overrides) {
    char *entry = ph_win_text(wide);
    while (*overrides && _strnicmp(entry, *overrides, strcspn(*overrides, "=") + 1) != 0)
        overrides++;
    free(entry);
    return *overrides;
}

static void put_environment(ph_buf *block, const char *const *overrides) {
    wchar_t *ours = GetEnvironmentStringsW();
    for (const wchar_t *entry = ours; *entry; entry += wcslen(entry) + 1)
        if (!is_overridden(entry, overrides))
            put_variable(block, entry);
    FreeEnvironmentStringsW(ours);
    for (; *overrides; overrides++) {
        wchar_t *entry = ph_win_wide(*overrides);
        put_variable(block, entry);
        free(entry);
    }
    put_variable(block, L"");
}

static void set_inherited(const ph_spawn_config *config, bool inherited) {
    for (size_t i = 0; i < config->handle_count; i++)
        SetHandleInformation(config->handles[i], HANDLE_FLAG_INHERIT, inherited ? HANDLE_FLAG_INHERIT : 0);
}

int ph_spawn(const ph_spawn_config *config, PROCESS_INFORMATION *started) {
    STARTUPINFOEXW start = {.StartupInfo.cb = sizeof start};
    SIZE_T list_bytes = 0;
    InitializeProcThreadAttributeList(NULL, 1, 0, &list_bytes);
    start.lpAttributeList = ph_alloc(list_bytes);
    InitializeProcThreadAttributeList(start.lpAttributeList, 1, 0, &list_bytes);
    if (config->handle_count)
        UpdateProcThreadAttribute(start.lpAttributeList, 0, PROC_THREAD_ATTRIBUTE_HANDLE_LIST, config->handles,
                                  config->handle_count * sizeof(HANDLE), NULL, NULL);
    if (config->redirects) {
        start.StartupInfo.dwFlags = STARTF_USESTDHANDLES;
        start.StartupInfo.hStdInput = config->handles[0];
        start.StartupInfo.hStdOutput = config->handles[1];
        start.StartupInfo.hStdError = config->handles[2];
    }
    ph_buf environment = {0};
    if (config->environment)
        put_environment(&environment, config->environment);
    wchar_t *line = ph_win_wide(config->command_line), *folder = config->folder ? ph_win_wide(config->folder) : NULL;
    set_inherited(config, true);
    int cause = CreateProcessW(config->program, line, NULL, NULL, config->handle_count > 0,
                               config->flags | CREATE_UNICODE_ENVIRONMENT | EXTENDED_STARTUPINFO_PRESENT,
                               environment.data, folder, &start.StartupInfo, started)
                    ? 0
                    : ph_win_cause();
    set_inherited(config, false);
    free(folder);
    free(line);
    ph_buf_free(&environment);
    DeleteProcThreadAttributeList(start.lpAttributeList);
    free(start.lpAttributeList);
    return cause;
}
