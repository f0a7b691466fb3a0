/* Small files, read whole and replaced whole. Messages name the file. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"

/* Appends the file to *out, with a NUL after it. PH_ERR_NOT_FOUND if it is missing; PH_ERR_TOO_LARGE past max_bytes. */
int ph_file_read(const char *path, size_t max_bytes, ph_buf *out, ph_error *error);

/* A file is drafted under its name, this, and six characters. */
#define PH_FILE_DRAFT ".draft-"

/* Writes durably and all at once, for the user alone, making the folders above it. */
int ph_file_replace(const char *path, ph_bytes content, ph_error *error);
/* The same, but PH_ERR_NOT_EMPTY where the file exists: of two racing processes, one wins. */
int ph_file_create(const char *path, ph_bytes content, ph_error *error);

/* Makes a folder and those above it, for the user alone. */
int ph_folder_make(const char *path, ph_error *error);
/* Makes the names in a folder durable. */
int ph_folder_sync(const char *path, ph_error *error);
