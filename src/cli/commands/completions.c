/* Each script asks the binary what may come next, so none can drift from the table of commands. */
#include "cli/command.h"
#include "cli/help.h"

#include <stdio.h>
#include <strings.h>

static const struct {
    const char *shell, *script;
} scripts[] = {
    {"bash", "_porthole() {\n"
             "    local IFS=$'\\n' before=(\"${COMP_WORDS[@]:1:COMP_CWORD-1}\") word=${COMP_WORDS[COMP_CWORD]}\n"
             "    COMPREPLY=($(compgen -W \"$(porthole completions after \"x${before[0]}\" \"x${before[1]}\" "
             "\"x$word\")\" -- \"$word\"))\n"
             "}\n"
             "complete -o default -F _porthole porthole\n"},
    {"zsh",
     "#compdef porthole\n"
     "local -a before=(\"${(@)words[2,CURRENT-1]}\")\n"
     "compadd -- ${(f)\"$(porthole completions after \"x$before[1]\" \"x$before[2]\" \"x$PREFIX\")\"} || _files\n"},
    {"fish", "function __porthole_next\n"
             "    set -l before (commandline -opc) '' ''\n"
             "    set -l word (commandline -ct)\n"
             "    set -l found (porthole completions after \"x$before[2]\" \"x$before[3]\" \"x$word\")\n"
             "    set -q found[1]; and printf '%s\\n' $found; or __fish_complete_path $word\n"
             "end\n"
             "complete -c porthole -f -a '(__porthole_next)'\n"},
};

static void list_flags(const ph_option *const *options) {
    for (; options && *options; options++) {
        printf("--%s\n", (*options)->name);
        if ((*options)->type == PH_OPTION_SWITCH && ((*options)->setting || (*options)->negatable))
            printf("--no-%s\n", (*options)->name);
    }
}

static void list_next(const char *first, const char *second, const char *word) {
    for (const ph_command *const *each = ph_commands; *each; each++) {
        const char *name = (*each)->name, *space = strchr(name, ' ');
        if (!*first) {
            printf("%.*s\n", (int)strcspn(name, " "), name);
        } else if (ph_command_in_family(*each, first) && space && !*second) {
            puts(space + 1);
        } else if (ph_command_in_family(*each, first) && (!space || strcasecmp(space + 1, second) == 0) &&
                   *word == '-') {
            list_flags(ph_command_flags(*each, &(ph_option_list){0}));
            list_flags(ph_common_options);
        }
    }
}

static int run(const ph_args *args, ph_error *error) {
    char *const *words = args->operands;
    /* Each word has a letter in front, so that none is empty or taken for a flag of this command. */
    if (args->operand_count == 4 && strcmp(words[0], "after") == 0 && *words[1] && *words[2] && *words[3]) {
        list_next(words[1] + 1, words[2] + 1, words[3] + 1);
        return 0;
    }
    for (size_t i = 0; i < PH_COUNT(scripts); i++)
        if (args->operand_count == 1 && strcasecmp(words[0], scripts[i].shell) == 0)
            return fputs(scripts[i].script, stdout) < 0 ? ph_fail(error, PH_ERR_IO, "Could not write the script.") : 0;
    return ph_fail(error, PH_ERR_USAGE, "Name a shell: bash, zsh or fish.");
}

const ph_command ph_command_completions = {
    .name = "completions",
    .group = PH_GROUP_TOOLS,
    .operands = "SHELL",
    .min_operands = 1,
    .max_operands = 4,
    .summary = "Print the completion script for bash, zsh or fish",
    .examples = (const char *const[]){"source <(porthole completions bash)", NULL},
    .run = run,
};
