/* Which program opens `porthole:` links. The installer writes the same values. */
#include "base/text.h"
#include "os/desktop.h"
#include "os/fs.h"
#include "os/win/system.h"

#define LINK_KEY "Software\\Classes\\porthole"
#define COMMAND_KEY LINK_KEY "\\shell\\open\\command"

/* The manifest makes UTF-8 the process's code page, so the narrow calls take and give UTF-8. */
static void set_value(const char *key, const char *name, const char *text) {
    RegSetKeyValueA(HKEY_CURRENT_USER, key, name, REG_SZ, text, (DWORD)strlen(text) + 1);
}

static bool has_handler(void) {
    char command[4 * MAX_PATH];
    if (RegGetValueA(HKEY_CURRENT_USER, COMMAND_KEY, NULL, RRF_RT_REG_SZ, NULL, command, &(DWORD){sizeof command}))
        return false;
    char *program = command + (*command == '"');
    program[strcspn(program, *command == '"' ? "\"" : " ")] = '\0';
    return ph_fs_exists(program);
}

void ph_desktop_claim_links(void) {
    if (has_handler())
        return;
    /* After "--", a link with a quote in it cannot pass for an option. */
    char *program = ph_win_text(ph_win_program()), *command = ph_format("\"%s\" ui -- \"%%1\"", program);
    set_value(LINK_KEY, NULL, "URL:Porthole invite");
    set_value(LINK_KEY, "URL Protocol", "");
    set_value(COMMAND_KEY, NULL, command);
    free(command);
    free(program);
}
