/* A save of Minecraft's client. It holds its owner's player in level.dat, and whoever opens it becomes that player.
 * These calls block. */
#pragma once

#include "base/error.h"
#include "wire/objects.h"

/* Who last wrote a save. A server carries level.dat's player along unchanged, while that player's own file moves on. */
typedef enum { PH_WRITTEN_BY_CLIENT, PH_WRITTEN_BY_SERVER } ph_minecraft_writer;

/* Makes a save fit for another person: its owner goes into their own player file, and out of level.dat and
 * level.dat_old. Every other tag stays. A folder that is no such save is left alone, and that is no failure.
 * Sets *edited if it has changed a file. */
int ph_minecraft_release_owner(const char *folder, ph_minecraft_writer writer, bool *edited, ph_error *error);

/* The name that the game's list shows, cleaned; NULL if there is none. The caller frees it. */
char *ph_minecraft_level_name(const char *folder);

/* An unpacked level.dat, taken apart. */
typedef struct {
    ph_buf level;                  /* without its owner */
    ph_buf player;                 /* the owner's own file, unpacked; empty if the level holds no player */
    char uuid[PH_UUID_TEXT_BYTES]; /* of that player; empty in saves too old to name one */
} ph_minecraft_level;

/* False if it is not a level.dat. Free both buffers either way. */
bool ph_minecraft_level_split(ph_bytes file, ph_minecraft_level *parts);
