/* Where this system keeps other programs and their files, so that games can be found. */
#pragma once

#include "base/texts.h"

/* "linux", "windows" or "macos". */
extern const char ph_system_name[];

typedef enum {
    PH_FOLDERS_DATA, /* the user's application data */
    PH_FOLDERS_DOCUMENTS,
    PH_FOLDERS_PROGRAMS, /* where installers put a folder for each program */
    PH_FOLDERS_COMMANDS, /* PATH, and where games' commands are beside it */
    PH_FOLDERS_STEAM,    /* Steam's own folder */
} ph_folders_kind;

/* Adds the folders of that kind, which need not exist. `home` is the user's. */
void ph_user_folders(ph_folders_kind kind, const char *home, ph_texts *folders);
