#include "hosting/host_run.h"

#include "games/launch.h"
#include "games/saving.h"
#include "io/timer.h"
#include "os/clock.h"
#include "os/socket_table.h"
#include "world/save_use.h"

#define CONSOLE_LINES 50

/* An answer that the machine gets from the loop, since no process gives it. */
typedef enum { GAME_IS_UP, GAME_IS_LEFT, GAME_CANNOT_START } answer;

struct ph_host_run {
    uv_loop_t *loop;
    ph_host_config config;
    ph_host_folder *folder; /* with a world */
    ph_timer *timer;
    answer awaited;
    ph_game_process *game;
    ph_error start_error;
    ph_game_output output;
    ph_client_watch clients;
};

static void await(ph_host_run *run, answer what) {
    run->awaited = what;
    ph_timer_after(run->timer, 0);
}

static void answered(const ph_host_run *run) {
    run->config.answered(run->config.context);
}

static bool port_is_open(const ph_host_run *run) {
    const ph_share *first = run->config.shares->items;
    ph_addr bound = ph_socket_table_find(first->udp, ph_addr_port(&first->target));
    return ph_addr_is_set(&bound);
}

/* By a game that we did not start. One on another machine cannot be seen to close. */
static bool is_served_by_another(const ph_host_run *run) {
    return !ph_hosting_starts_game(run->config.options) &&
           (!ph_share_is_local(run->config.shares->items) || port_is_open(run));
}

static void on_game_up(void *context) {
    ph_host_run *run = context;
    ph_machine_game_up(run->config.machine, ph_unix_ms(), uv_now(run->loop));
    answered(run);
}

static void on_game_ended(void *context, const ph_error *error) {
    ph_host_run *run = context;
    ph_process_ending ending = ph_game_process_ending(run->game);
    run->config.look(run->config.context);
    run->game = NULL;
    bool has_saved = !error && (ending == PH_PROCESS_BY_ITSELF || ending == PH_PROCESS_ON_REQUEST);
    /* What it wrote last may be torn, or be the new world that it made in place of one that it could not load. */
    if (run->config.options->start == PH_START_RECIPE && (!has_saved || !run->config.machine->status.sitting))
        ph_saving_discard(run->config.options->recipe, run->config.options->save);
    if (run->folder)
        ph_host_folder_lose_game(run->folder);
    ph_machine_game_ended(run->config.machine, has_saved ? PH_LACK_NONE : PH_LACK_GAME_KILLED, error);
    answered(run);
}

static int prepare_launch(const ph_host_run *run, ph_launch *launch, ph_error *error) {
    const ph_hosting_options *options = run->config.options;
    int status = ph_launch_prepare(launch, options->recipe, options->save,
                                   ph_addr_port(&run->config.shares->items[0].target), error);
    /* Few games notice by themselves, and two of them in one save ruin it. */
    if (!status && launch->save && ph_save_folder_in_use(launch->save))
        return ph_fail(error, PH_ERR_GAME_FAILED, "%s is open in a game. Close it there, and try again.", launch->save);
    ph_saving_discard(options->recipe, options->save);
    return status;
}

static void start_game(ph_host_run *run) {
    const ph_hosting_options *options = run->config.options;
    const ph_share *first = run->config.shares->items;
    const ph_recipe *recipe = options->recipe;
    ph_launch launch = {0};
    run->clients = (ph_client_watch){0};
    ph_socket_table_clients(&run->clients, first->udp, ph_addr_port(&first->target)); /* earlier visits are not play */
    if (!ph_hosting_starts_game(run->config.options) ||
        (options->start == PH_START_RECIPE && prepare_launch(run, &launch, &run->start_error))) {
        await(run, ph_hosting_starts_game(run->config.options) ? GAME_CANNOT_START : GAME_IS_UP);
        ph_launch_free(&launch);
        return;
    }
    ph_emit_notice(run->config.events, "game_starting", "Starting %s.", recipe ? recipe->title : "the game");
    run->game = ph_game_process_start(
        run->loop, &(ph_game_process_config){.command = options->run,
                                             .arguments = (const char *const *)launch.argv.items,
                                             .environment = (const char *const *)launch.environment.items,
                                             .working_folder = options->run ? options->run_in : launch.working_folder,
                                             .failure = recipe ? recipe->failure : NULL,
                                             .stop_with = options->stop_with,
                                             .folder = ph_host_run_folder(run),
                                             .port = ph_addr_port(&first->target),
                                             .udp = first->udp,
                                             .elsewhere = !ph_share_is_local(first),
                                             .terminal = options->terminal,
                                             .show_on = (ph_standard_stream)options->output_fd,
                                             .lock = run->folder ? ph_host_folder_lock(run->folder) : NULL,
                                             .output = &run->output,
                                             .events = run->config.events,
                                             .up = on_game_up,
                                             .ended = on_game_ended,
                                             .context = run});
    ph_launch_free(&launch);
}

static void stop_game(ph_host_run *run) {
    if (run->awaited == GAME_CANNOT_START && ph_timer_is_set(run->timer))
        return;
    if (!run->game) {
        await(run, GAME_IS_LEFT);
        return;
    }
    /* Its port may have opened since the last look, and somebody may be in it already. */
    if (!run->config.machine->status.sitting && port_is_open(run))
        await(run, GAME_IS_UP);
    /* Only the user's own stop can be hurried by asking again. */
    ph_emit_notice(run->config.events, run->config.machine->stop ? "game_stopping" : "game_closing",
                   "Stopping the game, so that it saves.");
    ph_game_process_stop(run->game);
}

static void leave_game(ph_host_run *run) {
    bool is_open = run->folder && (is_served_by_another(run) || ph_save_folder_in_use(ph_host_run_folder(run)));
    ph_machine_game_ended(run->config.machine, is_open ? PH_LACK_GAME_OPEN : PH_LACK_NONE, NULL);
    answered(run);
}

ph_local_players ph_host_run_local_players(ph_host_run *run) {
    const ph_share *first = run->config.shares->items;
    if (!ph_share_is_local(first))
        return PH_LOCAL_PERHAPS;
    if (run->config.options->start == PH_START_BY_PLAYER) /* who is in the game with no connection to show for it */
        return PH_LOCAL_SOMEBODY;
    if (!run->game && !port_is_open(run))
        return PH_LOCAL_NO_GAME;
    ph_port_clients clients = ph_socket_table_clients(&run->clients, first->udp, ph_addr_port(&first->target));
    return clients == PH_CLIENTS_SOME    ? PH_LOCAL_SOMEBODY
           : clients == PH_CLIENTS_MAYBE ? PH_LOCAL_PERHAPS
                                         : PH_LOCAL_NOBODY;
}

static void on_timer(void *context) {
    ph_host_run *run = context;
    if (run->awaited == GAME_IS_UP) {
        on_game_up(run);
    } else if (run->awaited == GAME_IS_LEFT) {
        leave_game(run);
    } else {
        ph_machine_game_ended(run->config.machine, PH_LACK_NONE, &run->start_error);
        answered(run);
    }
}

void ph_host_run_act(ph_host_run *run, const ph_machine_action *action) {
    switch (action->verb) {
    case PH_DO_FOLLOW:
        if (run->folder)
            ph_host_folder_release(run->folder);
        break;
    case PH_DO_PREPARE:
        ph_host_folder_prepare(run->folder, &action->version, is_served_by_another(run));
        break;
    case PH_DO_CANCEL:
        ph_host_folder_cancel(run->folder);
        break;
    case PH_DO_START_GAME:
        start_game(run);
        break;
    case PH_DO_STOP_GAME:
        stop_game(run);
        break;
    case PH_DO_KILL_GAME:
        if (run->game)
            ph_game_process_kill(run->game);
        break;
    case PH_DO_SAVE:
        ph_host_folder_save(run->folder, action->save, run->game);
        break;
    case PH_DO_NOTE_SITTING:
        ph_host_folder_note_sitting(run->folder, action->sitting);
        break;
    case PH_DO_CHOOSE:
        ph_host_folder_choose(run->folder, &action->version);
        break;
    default:
        break;
    }
}

void ph_host_run_set_world(ph_host_run *run, const ph_world *world) {
    run->folder = ph_host_folder_new(run->loop, &run->config, world);
}

ph_host_run *ph_host_run_new(uv_loop_t *loop, const ph_host_config *config) {
    ph_host_run *run = ph_alloc(sizeof *run);
    run->loop = loop;
    run->config = *config;
    run->timer = ph_timer_new(loop, on_timer, run);
    return run;
}

void ph_host_run_close(ph_host_run *run) {
    if (!run)
        return;
    ph_host_folder_close(run->folder);
    ph_timer_close(run->timer);
    free(run);
}

const char *ph_host_run_folder(const ph_host_run *run) {
    return run->folder ? ph_host_folder_path(run->folder) : NULL;
}

json_t *ph_host_run_output(const ph_host_run *run) {
    return ph_game_output_lines(&run->output, CONSOLE_LINES);
}

bool ph_host_run_type(ph_host_run *run, const char *line) {
    return run->game && ph_game_process_type(run->game, line);
}
