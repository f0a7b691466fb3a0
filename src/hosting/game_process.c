#include "hosting/game_process.h"

#include "base/log.h"
#include "base/stop.h"
#include "base/text.h"
#include "io/timer.h"
#include "os/socket_table.h"

#include <inttypes.h>
#include <stdio.h>
#include <strings.h>

enum {
    PORT_WAIT_MS = 3000,   /* for a game that has just ended, ours or the one before, to let go of the port */
    SLOW_START_MS = 30000, /* most servers are up by then, so a wrong port becomes likely */
    /* Quick at first, for games that start at once; then slow enough to cost nothing. */
    QUICK_LOOK_MS = 25,
    QUICK_LOOKS_FOR_MS = 3000,
    LOOK_MS = 100,
    SLOW_STOP_MS = 5000, /* about when a user starts to wonder, and reaches for a second Ctrl-C */
    SLOW_STOP_REPEAT_MS = 10000,
    QUOTED_LINES = 5,
    QUOTED_LINE_BYTES = 160, /* so that all fit an error's message */
};

typedef enum { AWAITING_FREE_PORT, STARTING, UP, STOPPING, CLEARING_UP, AWAITING_RELEASE } phase;

struct ph_game_process {
    uv_loop_t *loop;
    ph_game_process_config config;
    char *command, *working_folder;
    char **arguments, **environment;
    ph_stop_request stop_with;
    ph_process *process;
    ph_timer *timer;
    phase phase;
    uint64_t since_ms, tell_after_ms; /* of the phase, and within it */
    ph_stop_level level;
    bool was_up, outlived;
    ph_process_ending ending;
    ph_error error;
    ph_game_output own_output;
};

static const char *protocol(const ph_game_process *game) {
    return game->config.udp ? "UDP" : "TCP";
}

static bool port_open(const ph_game_process *game) {
    ph_addr bound = ph_socket_table_find(game->config.udp, game->config.port);
    return !game->config.elsewhere && ph_addr_is_set(&bound);
}

static void enter(ph_game_process *game, phase next, uint64_t tell_after_ms) {
    game->phase = next;
    game->since_ms = uv_now(game->loop);
    game->tell_after_ms = tell_after_ms;
}

/* With room for `spare` more. */
static char **copy_list(const char *const *list, size_t spare, size_t *count) {
    for (*count = 0; list && list[*count];)
        ++*count;
    char **copy = ph_alloc((*count + spare + 1) * sizeof *copy);
    for (size_t i = 0; i < *count; i++)
        copy[i] = ph_strdup(list[i]);
    return copy;
}

static void free_list(char **list) {
    for (char **each = list; *each; each++)
        free(*each);
    free(list);
}

static void finish(ph_game_process *game) {
    ph_timer_close(game->timer);
    game->config.ended(game->config.context, game->error.code ? &game->error : NULL);
    free(game->command);
    free(game->working_folder);
    free_list(game->arguments);
    free_list(game->environment);
    free(game);
}

/* Advice about the command is of no use where a recipe starts the game. */
static const char *commands_fault(const ph_game_process *game, const char *cause) {
    return game->command ? cause : "";
}

static void fail_with_last_words(ph_game_process *game, int status) {
    json_t *lines = ph_game_output_lines(game->config.output, QUOTED_LINES);
    ph_buf text = {0};
    ph_buf_printf(&text, "The game ended with status %d", status);
    if (!game->was_up)
        ph_buf_printf(&text, " before it opened %s port %u", protocol(game), game->config.port);
    ph_buf_printf(&text, json_array_size(lines) ? ". The last that it printed:" : ". It printed nothing.");
    for (size_t i = 0; i < json_array_size(lines); i++) {
        char line[QUOTED_LINE_BYTES];
        ph_text_clean(line, sizeof line, ph_text_bytes(json_string_value(json_array_get(lines, i))));
        ph_buf_printf(&text, "\n> %s", line);
    }
    bool never_ran = !game->was_up && (status == 126 || status == 127);
    ph_error_set_because(&game->error, PH_ERR_GAME_FAILED, never_ran ? commands_fault(game, "game_command") : "",
                         "%.*s%s", (int)text.len, (const char *)text.data,
                         never_ran ? "\nThe command could not be run." : "");
    ph_buf_free(&text);
    json_decref(lines);
}

static void tell_if_unsaved(const ph_game_process *game) {
    const char *signal = ph_process_signal_text(game->stop_with.signal);
    if (game->ending == PH_PROCESS_OF_SIGNAL)
        ph_emit_notice(game->config.events, "game_unsaved",
                       "The game did not handle %s, which ended it on the spot, so it may not have saved.", signal);
    else if (game->ending == PH_PROCESS_KILLED && game->level != PH_STOP_NOW)
        ph_emit_notice(game->config.events, "game_unsaved",
                       "The game did not stop when asked and was killed, so it may not have saved.");
}

static void on_ended(void *context, ph_process_ending ending, int status) {
    static const char *const ways[] = {"by itself", "on request", "of our signal", "by force"};
    ph_game_process *game = context;
    game->process = NULL;
    game->ending = game->phase == CLEARING_UP ? PH_PROCESS_BY_ITSELF : ending;
    ph_log("game: ended %s, with status %d", ways[game->ending], status);
    if (game->phase != STOPPING && (status || !game->was_up))
        fail_with_last_words(game, status);
    else if (game->was_up)
        tell_if_unsaved(game);
    enter(game, AWAITING_RELEASE, 0);
    ph_timer_after(game->timer, 0);
}

static void on_outlived(void *context) {
    ph_game_process *game = context;
    game->outlived = true;
}

static void on_output(void *context, ph_bytes bytes) {
    ph_game_process *game = context;
    ph_game_output_put(game->config.output, bytes);
    if (game->config.failure && !game->error.code && ph_game_output_holds(game->config.output, game->config.failure)) {
        ph_error_set(
            &game->error, PH_ERR_GAME_FAILED,
            "The game could not load the save, which is unchanged. It may be from a later version of the game.");
        ph_game_process_kill(game);
    }
}

static int spawn(ph_game_process *game) {
    enter(game, STARTING, SLOW_START_MS);
    return ph_process_start(game->loop,
                            &(ph_process_config){.command = game->command,
                                                 .arguments = (const char *const *)game->arguments,
                                                 .folder = game->working_folder,
                                                 .environment = (const char *const *)game->environment,
                                                 .has_console = true,
                                                 .show_on = game->config.show_on,
                                                 .stop_with = game->stop_with,
                                                 .lock = game->config.lock,
                                                 .output = on_output,
                                                 .outlived = on_outlived,
                                                 .ended = on_ended,
                                                 .context = game},
                            &game->process, &game->error);
}

/* With the port taken, we could not tell when the game is up, and guests would reach whatever has it. */
static void await_free_port(ph_game_process *game, uint64_t waited_ms) {
    bool is_called_off = game->level || game->error.code;
    if (!is_called_off && !port_open(game))
        spawn(game);
    else if (!is_called_off && waited_ms >= PORT_WAIT_MS)
        ph_error_set_because(&game->error, PH_ERR_PORT_IN_USE, game->command ? "game_port_taken" : "recipe_port_taken",
                             "Something already listens on %s port %u.", protocol(game), game->config.port);
    if (game->level || game->error.code)
        finish(game);
}

static void await_port(ph_game_process *game, uint64_t waited_ms) {
    if (game->config.elsewhere || port_open(game)) {
        game->was_up = true;
        enter(game, UP, 0);
        game->config.up(game->config.context);
    } else if (waited_ms >= PH_GAME_START_MS) {
        ph_error_set_because(&game->error, PH_ERR_GAME_FAILED, commands_fault(game, "game_port_unopened"),
                             "The game did not open %s port %u in %d minutes.", protocol(game), game->config.port,
                             PH_GAME_START_MS / 60000);
        ph_game_process_stop(game);
    } else if (waited_ms >= game->tell_after_ms) {
        game->tell_after_ms = PH_NEVER;
        ph_emit_notice_because(game->config.events, "game_slow", commands_fault(game, "game_port_unopened"),
                               "The game has not opened %s port %u yet.", protocol(game), game->config.port);
    }
}

static void tell_slow_stop(ph_game_process *game, uint64_t waited_ms) {
    if (waited_ms < game->tell_after_ms)
        return;
    game->tell_after_ms = waited_ms + SLOW_STOP_REPEAT_MS;
    const ph_stop_request *request = &game->stop_with;
    char *names = ph_process_names(game->process);
    char *asked = *request->line ? ph_format("the console line \"%s\"", request->line)
                                 : ph_strdup(ph_process_signal_text(request->signal));
    unsigned waited_s = (unsigned)(waited_ms / 1000), stage_s = PH_PROCESS_STOP_MS / 1000;
    ph_emit(game->config.events, "notice",
            json_pack("{ss si so}", "reason", "game_still_stopping", "seconds", (int)waited_s, "running",
                      ph_json_text(names)),
            "The game has not ended %u s after %s. Still running: %s. It %s%s in %u s.", waited_s, asked, names,
            waited_s < stage_s ? "gets " : "is killed", waited_s < stage_s ? ph_process_signal_text(PH_SIGTERM) : "",
            stage_s - waited_s % stage_s);
    free(asked);
    free(names);
}

/* A command can have a service start the game, as docker's and tmux's clients do, and so put it out of our reach. */
static void await_release(ph_game_process *game, uint64_t waited_ms) {
    bool is_taken = game->was_up && port_open(game);
    if (is_taken && waited_ms < PORT_WAIT_MS && game->level != PH_STOP_NOW)
        return;
    if (is_taken) {
        char owner[40] = "a program";
        int64_t id = ph_socket_table_owner(game->config.udp, game->config.port);
        if (id)
            snprintf(owner, sizeof owner, "process %" PRId64, id);
        ph_error_set_because(&game->error, PH_ERR_GAME_FAILED, "game_still_running",
                             "The game's command has ended, but %s still serves %s port %u, out of Porthole's reach. "
                             "If that is the game, it has not saved: stop it yourself.",
                             owner, protocol(game), game->config.port);
    }
    finish(game);
}

/* Some games quit without saving, so their way to stop is several lines. Whoever types the last of those gets them all.
 */
static void type(ph_game_process *game, ph_bytes typed) {
    const char *stop = game->stop_with.line, *last = strrchr(stop, '\n');
    char *copy = ph_memdup(typed.data, typed.len), *word = ph_text_trim(copy);
    if (last && strcasecmp(word + (*word == '/'), last + 1) == 0)
        ph_process_type(game->process, (ph_bytes){(const uint8_t *)stop, (size_t)(last + 1 - stop)});
    ph_process_type(game->process, typed);
    free(copy);
}

static void pass_typing(ph_game_process *game) {
    char typed[4096];
    int len = ph_terminal_read(typed, sizeof typed);
    if (len > 0)
        type(game, (ph_bytes){(const uint8_t *)typed, (size_t)len});
    game->config.terminal = len >= 0;
}

static void look(void *context) {
    ph_game_process *game = context;
    uint64_t waited_ms = uv_now(game->loop) - game->since_ms;
    ph_timer_after(game->timer, !game->was_up && waited_ms < QUICK_LOOKS_FOR_MS ? QUICK_LOOK_MS : LOOK_MS);
    if (game->process && game->config.terminal)
        pass_typing(game);
    switch (game->phase) {
    case AWAITING_FREE_PORT:
        await_free_port(game, waited_ms);
        break;
    case STARTING:
        await_port(game, waited_ms);
        break;
    case UP:
        if (game->outlived && !game->config.elsewhere && !port_open(game)) {
            ph_log("game: its port has closed, so the helpers that its script left behind are stopped");
            enter(game, CLEARING_UP, SLOW_STOP_MS);
            ph_process_stop(game->process, 0);
        }
        break;
    case STOPPING:
    case CLEARING_UP:
        tell_slow_stop(game, waited_ms);
        break;
    case AWAITING_RELEASE:
        await_release(game, waited_ms);
        break;
    }
}

ph_game_process *ph_game_process_start(uv_loop_t *loop, const ph_game_process_config *config) {
    ph_game_process *game = ph_alloc(sizeof *game);
    size_t count;
    game->loop = loop;
    game->config = *config;
    game->config.output = config->output ? config->output : &game->own_output;
    game->config.output->len = game->config.output->total_bytes = 0;
    game->command = ph_strdup_or_null(config->command);
    game->working_folder = ph_strdup_or_null(config->working_folder);
    game->arguments = copy_list(config->arguments, 0, &count);
    game->environment = copy_list(config->environment, 2, &count);
    game->environment[count] = ph_format("PORTHOLE_PORT=%u", config->port);
    game->environment[count + 1] = config->folder ? ph_format("PORTHOLE_WORLD=%s", config->folder) : NULL;
    ph_stop_request_parse(&game->stop_with, config->stop_with, &game->error);
    game->ending = PH_PROCESS_ON_REQUEST; /* if it never starts */
    game->timer = ph_timer_new(loop, look, game);
    enter(game, AWAITING_FREE_PORT, 0);
    ph_timer_after(game->timer, 0);
    return game;
}

void ph_game_process_stop(ph_game_process *game) {
    game->level = PH_MAX(game->level, PH_STOP_GENTLY);
    if (game->phase != STARTING && game->phase != UP)
        return;
    ph_log("game: asked to stop with %s", ph_stop_request_text(&game->stop_with));
    enter(game, STOPPING, SLOW_STOP_MS);
    ph_process_stop(game->process, ph_socket_table_owner(game->config.udp, game->config.port));
}

void ph_game_process_kill(ph_game_process *game) {
    game->level = PH_STOP_NOW;
    if (!game->process)
        return;
    enter(game, game->phase == CLEARING_UP ? CLEARING_UP : STOPPING, PH_NEVER);
    ph_process_kill(game->process);
}

bool ph_game_process_type(ph_game_process *game, const char *line) {
    if (!game->process)
        return false;
    char *ended = ph_format("%s\n", line);
    type(game, ph_text_bytes(ended));
    free(ended);
    return true;
}

ph_process_ending ph_game_process_ending(const ph_game_process *game) {
    return game->ending;
}

int ph_game_process_group(const ph_game_process *game) {
    return game->process ? ph_process_group(game->process) : 0;
}

const char *ph_game_process_console(const ph_game_process *game) {
    return game->process ? ph_process_console(game->process) : "";
}
