#include "hosting/game_process.h"

#include "io/child.h"
#include "io/timer.h"
#include "os/file.h"
#include "os/home.h"
#include "os/socket_table.h"

#include <poll.h>
#include <unistd.h>

/* The game before this one, which may have been on this very port, gets this long to let go of it. */
#define PORT_WAIT_MS 3000
#define SLOW_START_MS 30000
/* Quick at first, for games that start at once; then slow enough to cost nothing. */
#define QUICK_LOOK_MS 25
#define QUICK_LOOKS_FOR_MS 3000
#define LOOK_MS 100

struct ph_game_process {
    uv_loop_t *loop;
    ph_game_process_config config;
    char *command, *stop_with, *folder, *console;
    ph_child *child;
    ph_timer *timer;
    uint64_t since_ms;
    bool up, stopping, outlived, told_slow;
    ph_error error;
};

static const char *protocol(const ph_game_process *game) {
    return game->config.udp ? "UDP" : "TCP";
}

static bool port_open(const ph_game_process *game) {
    ph_addr bound = ph_socket_table_find(game->config.udp, game->config.port);
    return ph_addr_is_set(&bound);
}

static void finish(ph_game_process *game) {
    ph_timer_close(game->timer);
    game->config.ended(game->config.context, game->error.code ? &game->error : NULL);
    free(game->command);
    free(game->stop_with);
    free(game->folder);
    free(game->console);
    free(game);
}

static void on_ended(void *context, int status) {
    ph_game_process *game = context;
    game->child = NULL;
    if (!game->stopping && !game->up)
        ph_error_set(&game->error, PH_ERR_GAME_FAILED, "The game ended with status %d before it opened %s port %u. %s",
                     status, protocol(game), game->config.port,
                     status == 126 || status == 127 ? "The shell could not run the command: check --run."
                                                    : "Its own messages say why.");
    else if (!game->stopping && status != 0)
        ph_error_set(&game->error, PH_ERR_GAME_FAILED, "The game ended with status %d. Its own messages say why.",
                     status);
    finish(game);
}

static void on_outlived(void *context) {
    ph_game_process *game = context;
    game->outlived = true;
}

static int spawn(ph_game_process *game) {
    char *state = ph_home_path(PH_HOME_STATE, "");
    char *environment[] = {ph_format("PORTHOLE_PORT=%u", game->config.port),
                           ph_format("PORTHOLE_CONSOLE=%s", game->console),
                           game->folder ? ph_format("PORTHOLE_WORLD=%s", game->folder) : NULL, NULL};
    ph_child_config config = {.command = game->command,
                              .environment = (const char *const *)environment,
                              .console = game->console,
                              .output_fd = game->config.output_fd,
                              .stop_with = game->stop_with,
                              .lock_fd = game->config.lock_fd,
                              .outlived = on_outlived,
                              .ended = on_ended,
                              .context = game};
    int result = ph_folder_make(state, &game->error);
    if (!result)
        result = ph_child_start(&game->child, game->loop, &config, &game->error);
    for (char **entry = environment; *entry; entry++)
        free(*entry);
    free(state);
    game->since_ms = uv_now(game->loop);
    return result;
}

/* With the port taken, we could not tell when the game is up, and guests would reach whatever has it. */
static int spawn_when_port_is_free(ph_game_process *game, uint64_t waited_ms) {
    if (game->config.elsewhere || !port_open(game))
        return spawn(game);
    if (waited_ms < PORT_WAIT_MS)
        return 0;
    return ph_fail(&game->error, PH_ERR_PORT_IN_USE,
                   "Something already listens on %s port %u. If that is the game, stop it, or leave out --run.",
                   protocol(game), game->config.port);
}

static void await_port(ph_game_process *game, uint64_t waited_ms) {
    if (game->config.elsewhere || port_open(game)) {
        game->up = true;
        game->config.up(game->config.context);
    } else if (waited_ms >= PH_GAME_START_MS) {
        ph_error_set(&game->error, PH_ERR_GAME_FAILED,
                     "The game did not open %s port %u in %d minutes. Make it listen on $PORTHOLE_PORT.",
                     protocol(game), game->config.port, PH_GAME_START_MS / 60000);
        ph_game_process_stop(game);
    } else if (waited_ms >= SLOW_START_MS && !game->told_slow) {
        game->told_slow = true;
        ph_emit_notice(game->config.events, "game_slow",
                       "The game has not opened %s port %u yet. If it uses another, give it $PORTHOLE_PORT in --run.",
                       protocol(game), game->config.port);
    }
}

/* Polled, because libuv would make the descriptor non-blocking for the shell and the game as well. Reading from the
 * background would stop this process. */
static void pass_typing(ph_game_process *game) {
    pid_t foreground = tcgetpgrp(STDIN_FILENO);
    if ((foreground > 0 && foreground != getpgrp()) || poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, 0) <= 0)
        return;
    char typed[4096];
    ssize_t len = read(STDIN_FILENO, typed, sizeof typed);
    if (len > 0)
        ph_child_type(game->child, typed, (size_t)len);
    else
        game->config.terminal = isatty(STDIN_FILENO); /* Ctrl-D does not end a terminal */
}

static void look(void *context) {
    ph_game_process *game = context;
    uint64_t waited_ms = uv_now(game->loop) - game->since_ms;
    ph_timer_after(game->timer, !game->up && waited_ms < QUICK_LOOKS_FOR_MS ? QUICK_LOOK_MS : LOOK_MS);
    if (!game->child) {
        if (game->stopping || spawn_when_port_is_free(game, waited_ms))
            finish(game);
        return;
    }
    if (game->config.terminal)
        pass_typing(game);
    if (game->stopping)
        return;
    if (!game->up)
        await_port(game, waited_ms);
    else if (game->outlived && !game->config.elsewhere && !port_open(game))
        ph_child_stop(game->child); /* the game is over, and these are helpers that its script left behind */
}

ph_game_process *ph_game_process_start(uv_loop_t *loop, const ph_game_process_config *config) {
    ph_game_process *game = ph_alloc(sizeof *game);
    game->loop = loop;
    game->config = *config;
    game->command = ph_strdup(config->command);
    game->stop_with = ph_strdup_or_null(config->stop_with);
    game->folder = ph_strdup_or_null(config->folder);
    char *name = ph_format("console-%d-%u", (int)getpid(), config->port);
    game->console = ph_home_path(PH_HOME_STATE, name);
    free(name);
    game->since_ms = uv_now(loop);
    game->timer = ph_timer_new(loop, look, game);
    ph_timer_after(game->timer, 0);
    return game;
}

void ph_game_process_stop(ph_game_process *game) {
    game->stopping = true;
    if (game->child)
        ph_child_stop(game->child);
}

void ph_game_process_kill(ph_game_process *game) {
    game->stopping = true;
    if (game->child)
        ph_child_kill(game->child);
}

int ph_game_process_group(const ph_game_process *game) {
    return game->child ? ph_child_group(game->child) : 0;
}

const char *ph_game_process_console(const ph_game_process *game) {
    return game->console;
}
