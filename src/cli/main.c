/* Finds the command, reads its arguments, and turns its result into an exit status. */
#include "cli/command.h"
#include "cli/help.h"
#include "cli/operation.h"
#include "cli/output.h"
#include "directory/invite.h"
#include "os/desktop.h"
#include "os/fs_path.h"
#include "os/program.h"
#include "os/terminal.h"

#include <stdio.h>
#include <strings.h>

#define PH_COMMAND(name) extern const ph_command ph_command_##name;
#include "command_list.h"
#undef PH_COMMAND

#define PH_COMMAND(name) &ph_command_##name,
static const ph_command *const every_command[] = {
#include "command_list.h"
    NULL};

static bool is_any(const char *word, const char *a, const char *b) {
    return strcmp(word, a) == 0 || strcmp(word, b) == 0;
}

/* The options of every command may stand before its name. Returns where the name starts. */
static int skip_common_options(int argc, char **argv, int at) {
    while (at < argc && *argv[at] == '-')
        at += is_any(argv[at], "-c", "--config") ? 2 : 1;
    return PH_MIN(at, argc);
}

static void remove_word(int *argc, char **argv, int at) {
    memmove(argv + at, argv + at + 1, (size_t)((*argc)-- - at) * sizeof *argv);
}

static bool is_called(const char *program, const char *alias) {
    const char *name = ph_path_name(program);
    size_t len = strlen(alias);
    return strncmp(name, alias, len) == 0 && (!name[len] || strcasecmp(name + len, ".exe") == 0);
}

/* Removes the command's name from the arguments. */
static const ph_command *take_command(int *argc, char **argv, int first) {
    int second = skip_common_options(*argc, argv, first + 1);
    for (const ph_command *const *each = ph_commands; *each; each++)
        if ((*each)->alias && is_called(argv[0], (*each)->alias))
            return *each;
    for (const ph_command *const *each = ph_commands; *each && first < *argc; each++) {
        const char *space = strchr((*each)->name, ' ');
        if (!ph_command_in_family(*each, argv[first]) ||
            (space && (second >= *argc || strcasecmp(space + 1, argv[second]) != 0)))
            continue;
        if (space)
            remove_word(argc, argv, second);
        remove_word(argc, argv, first);
        return *each;
    }
    return NULL;
}

/* `porthole INVITE`, also with a chat message around it. */
static const ph_command *implied_command(int argc, char **argv, int first) {
    for (const ph_command *const *each = ph_commands; *each && first < argc; each++)
        if (ph_command_in_family(*each, argv[first]))
            return NULL;
    ph_buf words = {0};
    for (int i = first; i < argc; i++)
        ph_buf_printf(&words, "%s ", argv[i]);
    bool invite = words.len && ph_invite_is_meant((const char *)words.data);
    ph_buf_free(&words);
    return invite ? &ph_command_join : NULL;
}

static int explain_commands(int argc, char **argv, int first, bool wants_help, ph_error *error) {
    if (argc == 1 && !wants_help) {
        ph_help_first_steps();
        return 0;
    }
    if (first == argc) {
        ph_help_overview(NULL);
        return wants_help ? 0 : ph_fail(error, PH_ERR_USAGE, "Name one of these commands.");
    }
    for (const ph_command *const *each = ph_commands; *each; each++) {
        if (!ph_command_in_family(*each, argv[first]))
            continue;
        if (!wants_help)
            return ph_fail(error, PH_ERR_USAGE, "\"%s\" needs a second word, as in \"%s\". See: porthole %s --help",
                           argv[first], (*each)->name, argv[first]);
        ph_help_overview(argv[first]);
        return 0;
    }
    return ph_fail(error, PH_ERR_USAGE, "\"%s\" is not a command. See: porthole --help", argv[first]);
}

static int run(const ph_command *command, ph_args *args, ph_error *error) {
    int status = ph_args_settle(args, command, error);
    if (status)
        return status;
    return command->run ? command->run(args, error) : ph_cli_operate(command->operation, args, &ph_output, error);
}

static int dispatch(int argc, char **argv, ph_error *error) {
    bool json = false, wants_help = argc > 1 && strcasecmp(argv[1], "help") == 0;
    if (wants_help)
        remove_word(&argc, argv, 1);
    for (int i = 1; i < argc; i++) { /* known early, so that even a usage error is JSON */
        json |= strcmp(argv[i], "--json") == 0;
        wants_help |= is_any(argv[i], "-h", "--help");
    }
    ph_output_start(json, false);
    int first = skip_common_options(argc, argv, 1);
    const ph_command *command = take_command(&argc, argv, first);
    if (!command)
        command = implied_command(argc, argv, first);
    if (!command && argc > 1 && is_any(argv[1], "-V", "--version")) {
        ph_emit(&ph_output, "about", json_pack("{ss}", "version", PORTHOLE_VERSION), "porthole " PORTHOLE_VERSION);
        return 0;
    }
    if (!command)
        return explain_commands(argc, argv, first, wants_help, error);
    if (wants_help) {
        ph_help_command(command);
        return 0;
    }
    ph_desktop_use_console(command != &ph_command_daemon && command != &ph_command_ui);
    if (command == &ph_command_host || command == &ph_command_join || command == &ph_command_daemon)
        ph_terminal_outlive(); /* these may have a game to stop and a world to hand over */
    ph_args args;
    int status = ph_args_parse(&args, command, argc, argv, error);
    ph_output_start(json, ph_args_switch(&args, &ph_option_verbose));
    if (!status)
        status = run(command, &args, error);
    if (status && command == &ph_command_ui)
        ph_desktop_alert(error->message);
    ph_args_free(&args);
    return status;
}

int main(int argc, char **argv) {
    ph_program_start(argc, argv);
    ph_commands = every_command;
    ph_error error = {0};
    bool clicked = argc == 1 && ph_desktop_started_us();
    if (clicked)
        ph_desktop_claim_links();
    int status = clicked ? dispatch(2, (char *[]){argv[0], "ui", NULL}, &error) : dispatch(argc, argv, &error);
    if (!status)
        return 0;
    error.code = status;
    ph_emit_error(&ph_output, &error);
    return status == PH_ERR_USAGE ? 2 : 1;
}
