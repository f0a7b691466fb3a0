/* The game server that Porthole runs: its start, its console, the moment that it is up, and its end. */
#pragma once

#include "base/event.h"
#include "hosting/game_output.h"
#include "os/process.h"

typedef struct ph_game_process ph_game_process;

/* Large modded servers take several minutes. One that has not opened its port by then is stopped. */
#define PH_GAME_START_MS 600000

/* Everything is copied, but `lock`, `output` and `events` must outlive it. */
typedef struct {
    const char *command; /* these four as in ph_process_config */
    const char *const *arguments;
    const char *const *environment;
    const char *working_folder;
    const char
        *failure; /* it prints this if it could not load its save, and is then killed; must outlive it, or be NULL */
    const char *stop_with; /* for ph_stop_request_parse */
    const char *folder;    /* its PORTHOLE_WORLD, or NULL */
    uint16_t port;         /* its PORTHOLE_PORT */
    bool udp;
    bool elsewhere; /* the port is another machine's, so the game counts as up at once */
    bool terminal;  /* what is typed on standard input goes to its console */
    ph_standard_stream show_on;
    const ph_named_lock *lock;
    ph_game_output *output; /* is emptied, and then gets all that it prints; may be NULL */
    const ph_events *events;
    /* Neither is called from within a ph_game_process_* function. */
    void (*up)(void *context);
    /* Once, and the game is then freed. `error` is NULL if it was asked to stop, or had been up and ended well; but not
     * if it has left something on its port that cannot be stopped. */
    void (*ended)(void *context, const ph_error *error);
    void *context;
} ph_game_process_config;

ph_game_process *ph_game_process_start(uv_loop_t *loop, const ph_game_process_config *config);
/* Asks it to save and end. Asking again changes nothing. */
void ph_game_process_stop(ph_game_process *game);
/* Ends it without saving. */
void ph_game_process_kill(ph_game_process *game);
/* Types a line at its console. False while it has no process. */
bool ph_game_process_type(ph_game_process *game, const char *line);

/* Within `ended`: how. The user has been told if it died of our signal, or was killed for taking too long. */
ph_process_ending ph_game_process_ending(const ph_game_process *game);
/* For ph_group_pause; 0 while it has no process. */
int ph_game_process_group(const ph_game_process *game);
/* Its PORTHOLE_CONSOLE; empty while it has no process. */
const char *ph_game_process_console(const ph_game_process *game);
