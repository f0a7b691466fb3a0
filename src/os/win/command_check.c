#include "os/process.h"

#include "os/fs.h"
#include "os/fs_path.h"
#include "os/win/system.h"

static bool is_built_in(const char *word) {
    static const char *const names[] = {"call",     "cd",    "chdir", "cls",   "color", "copy", "del",   "dir",
                                        "echo",     "erase", "exit",  "for",   "if",    "md",   "mkdir", "mklink",
                                        "move",     "path",  "pause", "rd",    "pushd", "rem",  "ren",   "rmdir",
                                        "setlocal", "set",   "start", "title", "type",  "ver",  "rename"};
    size_t len = strcspn(word, "./\\:");
    for (size_t i = 0; i < PH_COUNT(names); i++)
        if (strlen(names[i]) == len && _strnicmp(word, names[i], len) == 0)
            return true;
    return false;
}

/* cmd looks in the folder where it runs, and then along PATH. */
static bool exists(const char *program, const char *folder) {
    static const char *const endings[] = {"", ".exe", ".com", ".bat", ".cmd"};
    bool found = false;
    for (size_t i = 0; i < PH_COUNT(endings) && !found; i++) {
        char *name = ph_format("%s%s", program, endings[i]);
        wchar_t *wide = ph_win_wide(name);
        char *there = ph_path_join(folder ? folder : ".", name);
        found = ph_fs_is(there, PH_FS_FILE) || SearchPathW(NULL, wide, NULL, 0, NULL, NULL);
        free(there);
        free(wide);
        free(name);
    }
    return found;
}

/* cmd cannot check a line without running it, so only a plain first word is looked at. */
int ph_process_check_command(const char *command, const char *folder, ph_error *error) {
    command += strspn(command, " \t@");
    bool quoted = *command == '"';
    char *program = ph_memdup(command + quoted, strcspn(command + quoted, quoted ? "\"" : " \t&|<>"));
    bool plain = *program && !strpbrk(program, quoted ? "%" : "%(^\",;=/") && !is_built_in(program) &&
                 program[strlen(program) - 1] != ':';
    int status = !plain || exists(program, folder)
                     ? 0
                     : ph_fail_because(error, PH_ERR_GAME_FAILED, "game_command",
                                       "The game's program, %.200s, is not installed here.", program);
    free(program);
    return status;
}
