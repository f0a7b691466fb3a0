/* Writing an archive's files into a hidden folder, which takes a save's place only once it is complete. Blocks. */
#pragma once

#include "world/scan.h"

typedef struct ph_unpacker ph_unpacker;

/* PH_ERR_REFUSED while a game has the folder open. *empty: it is missing, or holds nothing that a version would. */
int ph_unpack_inspect(const char *target, bool *empty, ph_error *error);

/* Makes the hidden folder, beside the save or else in it, clearing what a killed process left. Hold
 * ph_save_folder_lock. Free *unpacker whatever these return. */
int ph_unpacker_new(ph_unpacker **unpacker, const char *target, ph_error *error);
int ph_unpacker_new_for(ph_unpacker **unpacker, const ph_save *save, ph_error *error);
/* Removes the hidden folder and, if nothing was installed, the folders that were made to hold it. NULL is fine. */
void ph_unpacker_free(ph_unpacker *unpacker);
const char *ph_unpacker_folder(const ph_unpacker *unpacker);
/* The next bytes of the archive. */
int ph_unpacker_feed(ph_unpacker *unpacker, ph_bytes part, ph_error *error);
/* Checks that the archive has ended, and gives the files their times and permissions: those of the file that each
 * replaces, but for whether it can be run. */
int ph_unpacker_finish(ph_unpacker *unpacker, ph_error *error);

typedef struct {
    const ph_excludes *excludes; /* what the version says was left out of it */
    size_t substitutes;          /* names that this disk cannot hold */
    char first_substituted[256]; /* cleaned */
} ph_unpacked;

/* After ph_unpacker_finish. It is valid as long as the unpacker. */
const ph_unpacked *ph_unpacker_findings(const ph_unpacker *unpacker);
/* Makes the files durable. */
int ph_unpacker_sync(ph_unpacker *unpacker, ph_error *error);
/* Puts the files in the place of what the save holds; see world/install.h. Links are followed and files are kept as
 * `rules` say. A process that stood in the old folder then stands in the new. */
int ph_unpacker_replace(ph_unpacker *unpacker, const ph_scan_rules *rules, ph_error *error);
/* Both of those, for an empty folder. */
int ph_unpacker_install(ph_unpacker *unpacker, ph_error *error);
/* Whether this process's current folder was replaced. */
bool ph_unpacker_replaced_current(const ph_unpacker *unpacker);
