/* Running a game by its recipe: its program and its command line. These calls block. */
#pragma once

#include "games/recipe.h"

typedef struct {
    char *path;   /* NULL for a game that the player opens */
    char *runner; /* what starts it, such as Java; or NULL */
    bool is_fallback;
} ph_program;

/* PH_ERR_NOT_FOUND says what to install. No program is taken from inside a shared save. `path` is as for
 * ph_launch_prepare. Free *program whatever this returns. */
int ph_program_find(ph_program *program, const ph_recipe *recipe, const char *path, ph_error *error);
void ph_program_free(ph_program *program);

typedef struct {
    ph_texts argv;
    ph_texts environment; /* NAME=VALUE, beside this process's own */
    char *working_folder;
    char *save; /* NULL for a game that is run without one */
    char *work; /* a folder of this save's own, for the game's settings */
} ph_launch;

/* `path` is as for ph_game_save_locate, or NULL. Writes the game's settings. Free *launch whatever this returns. */
int ph_launch_prepare(ph_launch *launch, const ph_recipe *recipe, const char *path, uint16_t port, ph_error *error);
void ph_launch_free(ph_launch *launch);

/* Its `work`. The caller frees it. */
char *ph_launch_work_folder(const ph_recipe *recipe, const char *path);
