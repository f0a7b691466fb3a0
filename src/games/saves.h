/* Finding games' saves on this machine, and knowing a save's game by its files. These calls block. */
#pragma once

#include "games/catalog.h"

typedef struct {
    const ph_recipe *recipe;
    char *path;
    char *name;  /* of its folder, or of its file less the extension */
    char *title; /* what the game's own list calls it */
    uint64_t modified_ms;
    bool open; /* in Minecraft, now */
} ph_game_save;

/* The latest first. They point into the catalog. */
typedef struct {
    ph_game_save *items;
    size_t count;
} ph_game_saves;

void ph_game_saves_find(ph_game_saves *saves, const ph_game_catalog *catalog);
void ph_game_saves_free(ph_game_saves *saves);

/* Whether it has the form of that game's saves, wherever it lies. */
bool ph_game_save_has_form(const ph_recipe *recipe, const char *path);
/* For a recipe that shares the folder above its saves: removes all but saves from a friend's version of that folder.
 * The server's program and plugins lie there. */
int ph_game_save_drop_strangers(const ph_recipe *recipe, const char *folder, bool *edited, ph_error *error);
/* The recipe that knows the most about the save at `path`; NULL if none knows it. */
const ph_recipe *ph_game_save_recognise(const ph_game_catalog *catalog, const char *path);
/* The game's save at `path`: that itself, or else the latest in that folder, as with a copy of a save that is one
 * file. NULL if there is none. The caller frees this and the next two. */
char *ph_game_save_locate(const ph_recipe *recipe, const char *path);
char *ph_game_save_name(const ph_recipe *recipe, const char *path);
/* NULL if it has none. */
char *ph_game_save_picture(const ph_recipe *recipe, const char *path);
/* Whether Minecraft, from 1.16, has it open. */
bool ph_game_save_is_open(const char *path);
