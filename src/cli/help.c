#include "cli/help.h"

#include <stdio.h>
#include <strings.h>

enum { COLUMNS = 80, HELP_COLUMN = 28 };

bool ph_command_in_family(const ph_command *command, const char *family) {
    size_t len = strcspn(command->name, " ");
    return strlen(family) == len && strncasecmp(command->name, family, len) == 0;
}

/* Prints from column `at`, wrapping to `indent`. */
static void print_wrapped(const char *text, int at, int indent) {
    while (*text) {
        int word = (int)strcspn(text, " \n");
        if (at > indent && at + 1 + word > COLUMNS) {
            putchar('\n');
            at = 0;
        }
        at += printf("%*s%.*s", at <= indent ? indent - at : 1, "", word, text);
        text += word;
        if (*text == '\n') {
            putchar('\n');
            at = 0;
        }
        text += *text != 0;
    }
    putchar('\n');
}

static void print_beside(int at, const char *help) {
    if (at > HELP_COLUMN - 2) {
        putchar('\n');
        at = 0;
    }
    print_wrapped(help, at, HELP_COLUMN);
}

void ph_help_first_steps(void) {
    puts("Porthole: share a game with a code; the world outlives its host.\n\n"
         "  porthole games                    the games and saves on this computer\n"
         "  porthole host SAVE                start one of them, and get an invite\n"
         "  porthole join INVITE              play in a friend's game\n"
         "  porthole join INVITE --can-host   the same, and carry on when the host leaves\n"
         "  porthole ui                       all of this in a browser\n\n"
         "For every command: porthole --help");
}

void ph_help_overview(const char *family) {
    static const char *const titles[] = {"Play", "Worlds", "Tools", "Servers", "frp-sh's commands"};
    puts("Porthole: share a game with a code; the world outlives its host.\n\nUsage: porthole COMMAND [OPTION...]");
    for (size_t group = 0; group < PH_COUNT(titles); group++) {
        bool titled = false;
        for (const ph_command *const *command = ph_commands; *command; command++) {
            if ((*command)->group != group || (family && !ph_command_in_family(*command, family)))
                continue;
            if (!titled)
                printf("\n%s:\n", titles[group]);
            titled = true;
            print_beside(printf("  %s", (*command)->name), (*command)->summary);
        }
    }
    if (!family)
        puts("\nExamples:\n  porthole host valley\n  porthole join game-a3f9c2-7k4m-q9xw-2hvb --can-host");
    puts("\nFor a command's options and examples: porthole COMMAND --help");
}

static void print_options(const ph_option *const *options) {
    for (; options && *options; options++) {
        const ph_option *option = *options;
        int at = option->letter ? printf("  -%c, ", option->letter) : printf("      ");
        at += printf(option->type == PH_OPTION_SWITCH && (option->setting || option->negatable) ? "--[no-]%s" : "--%s",
                     option->name);
        if (option->value_name)
            at += printf(" %s", option->value_name);
        char *help =
            option->fallback ? ph_format("%s (default: %s)", option->help, option->fallback) : ph_strdup(option->help);
        print_beside(at, help);
        free(help);
    }
}

void ph_help_command(const ph_command *command) {
    printf("Usage: porthole %s%s%s [OPTION...]\n\n", command->name, command->operands ? " " : "",
           command->operands ? command->operands : "");
    print_wrapped(command->details ? command->details : command->summary, 0, 0);
    puts("\nOptions:");
    print_options(ph_command_flags(command, &(ph_option_list){0}));
    print_options(ph_common_options);
    puts("\nExamples:");
    for (const char *const *example = command->examples; *example; example++)
        printf("  %s\n", *example);
}
