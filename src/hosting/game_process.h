/* The game server that --run names: its start, its console, the moment that it is up, and its end. */
#pragma once

#include "base/event.h"

#include <uv.h>

typedef struct ph_game_process ph_game_process;

/* Large modded servers take several minutes. One that has not opened its port by then is stopped. */
#define PH_GAME_START_MS 600000

/* Everything is copied. */
typedef struct {
    const char *command;
    const char *stop_with; /* as in ph_child_config */
    const char *folder;    /* its PORTHOLE_WORLD, or NULL */
    uint16_t port;         /* its PORTHOLE_PORT */
    bool udp;
    bool elsewhere; /* the port is another machine's, so the game counts as up at once */
    bool terminal;  /* what is typed on standard input goes to its console */
    int output_fd;
    int lock_fd; /* as in ph_child_config */
    const ph_events *events;
    /* Neither is called from within a ph_game_process_* function. */
    void (*up)(void *context);
    /* Once, and the game is then freed. `error` is NULL if it was asked to stop, or had been up and ended well. */
    void (*ended)(void *context, const ph_error *error);
    void *context;
} ph_game_process_config;

ph_game_process *ph_game_process_start(uv_loop_t *loop, const ph_game_process_config *config);
/* Asks it to save and end. */
void ph_game_process_stop(ph_game_process *game);
/* Ends it without saving. */
void ph_game_process_kill(ph_game_process *game);

/* For ph_group_pause; 0 while it has no process. */
int ph_game_process_group(const ph_game_process *game);
/* The FIFO that leads to its console: PORTHOLE_CONSOLE. */
const char *ph_game_process_console(const ph_game_process *game);
