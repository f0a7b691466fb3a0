#include "os/process.h"

#include "os/unix/helper_program.h"

#include <unistd.h>

#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

/* Takes the next word, without its quotes. False if there is none, or only the shell could say where it ends. */
static bool take_word(const char **text, ph_buf *word) {
    const char *at = *text + strspn(*text, " \t");
    word->len = 0;
    for (char quote = 0; *at && (quote || !strchr(" \t\n;&|<>", *at)); at++) {
        if (strchr(quote ? "`\\" : "`\\()#", *at) || (at[0] == '$' && at[1] == '('))
            return false;
        if (quote ? *at == quote : *at == '"' || *at == '\'')
            quote = quote ? '\0' : *at;
        else
            ph_buf_put(word, at, 1);
    }
    *text = at;
    ph_buf_put(word, "", 1);
    return word->len > 1 && *at != '<' && *at != '>';
}

/* The first program of a command, or NULL if that is not plain to see. */
static const char *find_program(const char *text, ph_buf *word) {
    while (take_word(&text, word)) {
        const char *name = (const char *)word->data;
        if (strcmp(name, "cd") == 0) {
            if (!take_word(&text, word) || strncmp(text += strspn(text, " \t"), "&&", 2) != 0)
                return NULL;
            text += 2;
        } else if (strncmp(name, "PATH=", strlen("PATH=")) == 0) {
            return NULL;
        } else if (name[strspn(name, NAME_LETTERS)] != '=' && strcmp(name, "exec") != 0 && strcmp(name, "env") != 0) {
            bool defines_function = text[strspn(text, " \t")] == '(';
            bool is_relative = *name != '/' && strchr(name, '/');
            return *name == '-' || strpbrk(name, "$*?[{~") || is_relative || defines_function ? NULL : name;
        }
    }
    return NULL;
}

static bool can_run(const char *program) {
    if (*program == '/')
        return access(program, X_OK) == 0;
    return ph_helper_program_run((const char *[]){"/bin/sh", "-c", "command -v \"$0\"", program, NULL});
}

int ph_process_check_command(const char *command, const char *folder PH_UNUSED, ph_error *error) {
    if (!ph_helper_program_run((const char *[]){"/bin/sh", "-n", "-c", command, NULL}))
        return ph_fail_because(error, PH_ERR_GAME_FAILED, "game_command",
                               "The shell cannot read the game's command. A quote or a bracket may be missing.");
    ph_buf word = {0};
    const char *program = find_program(command, &word);
    int status =
        !program || can_run(program)
            ? 0
            : ph_fail_because(error, PH_ERR_GAME_FAILED, "game_command",
                              "The game's program, %.200s, is not installed here, or may not be run.", program);
    ph_buf_free(&word);
    return status;
}
