/* What Porthole knows of one game. docs/recipes.md describes the file and each key. */
#pragma once

#include "base/error.h"
#include "base/texts.h"
#include "tunnel/share.h"

#define PH_RECIPE_FORMAT 1

/* Owns all that it points to. A text that the file does not give is NULL, but for `title`. */
typedef struct {
    char name[PH_GAME_NAME_BYTES];
    char *title, *connect, *install;
    ph_texts aliases, ports;
    bool tried;       /* with the real game, through a takeover */
    bool open_to_lan; /* the player opens the save in Minecraft, and nothing is started */

    ph_texts saves, recognise, extensions, companions, ignore, exclude;
    char *picture, *copy_into;

    ph_texts programs, runners, arguments, fallback_programs, fallback_arguments, environment;
    char *working_folder, *settings_file, *settings;
    ph_texts flush, resume, saves_into;
    char *stop, *failure;

    char *fault; /* why the user's file for it cannot be used, or NULL */
} ph_recipe;

/* Sets the keys that the text gives for `system` ("linux", "windows" or "macos"), over those that the recipe has.
 * Messages call the text `source`. PH_ERR_BAD_CONFIG or PH_ERR_TOO_NEW. */
int ph_recipe_read(ph_recipe *recipe, const char *source, ph_bytes text, const char *system, ph_error *error);
void ph_recipe_free(ph_recipe *recipe);

ph_shares ph_recipe_shares(const ph_recipe *recipe);
/* Whether folders beside a save belong to it, so that the folder above them all is what is stored. */
bool ph_recipe_shares_parent(const ph_recipe *recipe);
/* What the player does to reach the game at that address, or NULL. The caller frees it. */
char *ph_recipe_connect_text(const ph_recipe *recipe, const char *address, uint16_t port);
