/* Folders and memory that a test need not clean up: they last until the process ends. */
#pragma once

#include "base/bytes.h"

/* A new empty folder, by its real path. */
const char *scratch_folder(void);
/* Takes what free() can free, and returns it. */
void *scratch_keep(void *memory);
const char *scratch_text(const char *format, ...) PH_PRINTF(1, 2);

/* Both fail the test if they cannot. Writing makes the folders above the file. */
void scratch_write(const char *folder, const char *name, ph_bytes content);
ph_bytes scratch_read(const char *folder, const char *name);
