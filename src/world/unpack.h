/* Writing an archive's files into a folder that is put in its place only once it is complete. Blocks. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"

typedef struct ph_unpacker ph_unpacker;

/* The real path of a folder that need not exist; the folders above it are made. The caller frees it in any case. */
int ph_unpack_target(const char *folder, char **target, ph_error *error);
/* PH_ERR_REFUSED while a game holds the folder's lock. *empty: it is missing, or holds only lock files. */
int ph_unpack_inspect(const char *target, bool *empty, ph_error *error);

/* Makes a hidden folder beside `target`, clearing what a killed process left there. Hold ph_save_folder_lock. Free
 * *unpacker whatever this returns. */
int ph_unpacker_new(ph_unpacker **unpacker, const char *target, ph_error *error);
/* Removes the hidden folder: the unfinished files, or after ph_unpacker_install the old ones. NULL is fine. */
void ph_unpacker_free(ph_unpacker *unpacker);
const char *ph_unpacker_folder(const ph_unpacker *unpacker);
/* The next bytes of the archive. A file that the target has too gets that one's permissions. */
int ph_unpacker_feed(ph_unpacker *unpacker, ph_bytes part, ph_error *error);
/* Checks that the archive has ended, and makes the files durable. */
int ph_unpacker_finish(ph_unpacker *unpacker, ph_error *error);
/* Whether this process's current folder is `target`, or inside it. */
bool ph_unpack_is_current(const char *target);
/* Puts the new folder in the target's place at one instant, whatever that holds. A process that stood in the old one
 * then stands in the new. */
int ph_unpacker_install(ph_unpacker *unpacker, ph_error *error);
