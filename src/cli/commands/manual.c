#include "cli/command.h"

#include <stdio.h>

/* One paragraph in roff, in which nothing is a request. */
static void put_text(const char *text) {
    fputs("\\&", stdout);
    for (; *text; text++) {
        if (strchr("\\-'", *text))
            fputs(*text == '\\' ? "\\e" : *text == '-' ? "\\-" : "\\(aq", stdout);
        else
            putchar(*text == '\n' ? ' ' : *text);
    }
    putchar('\n');
}

static void put_options(const ph_option *const *options) {
    for (; options && *options; options++) {
        const ph_option *o = *options;
        char *flag = ph_format("%s%.*s%s--%s %s", o->letter ? "-" : "", o->letter != 0, &o->letter,
                               o->letter ? ", " : "", o->name, o->value_name ? o->value_name : "");
        fputs(".TP\n.B ", stdout);
        put_text(flag);
        put_text(o->help);
        if (o->fallback)
            printf("(default: %s)\n", o->fallback);
        free(flag);
    }
}

static int run(const ph_args *args PH_UNUSED, ph_error *error PH_UNUSED) {
    puts(".TH PORTHOLE 1 \"\" \"Porthole " PORTHOLE_VERSION "\"\n.SH NAME\n"
         "porthole \\- share a game with a code; the world outlives its host\n.SH SYNOPSIS\n"
         ".B porthole\nCOMMAND [OPTION...]\n.SH OPTIONS OF EVERY COMMAND");
    put_options(ph_common_options);
    puts(".SH COMMANDS");
    for (const ph_command *const *each = ph_commands; *each; each++) {
        const ph_command *c = *each;
        printf(".SS \"porthole %s %s\"\n", c->name, c->operands ? c->operands : "");
        put_text(c->summary);
        if (c->details) {
            puts(".PP");
            put_text(c->details);
        }
        put_options(ph_command_flags(c, &(ph_option_list){0}));
        for (const char *const *example = c->examples; *example; example++) {
            puts(".IP $ 2");
            put_text(*example);
        }
    }
    puts(".SH EXIT STATUS\n0 done, 1 failed, 2 wrong usage.");
    return 0;
}

const ph_command ph_command_manual = {
    .name = "manual",
    .group = PH_GROUP_TOOLS,
    .summary = "Print the man page",
    .examples = (const char *const[]){"porthole manual | man -l -", NULL},
    .run = run,
};
