/* A file as it was while the game stood still. Taking it only finds the stretches that have changed since the file was
 * last read, and copies those to memory; hashing and storing wait until the game runs again. Blocks; needs a pin. */
#pragma once

#include "world/cutter.h"

typedef struct ph_held_file ph_held_file;

/* `earlier`, which may be NULL, must outlive it. *room_bytes is what may still be copied, and goes down. NULL if that
 * is too little, or the file cannot be read. */
ph_held_file *ph_held_file_take(const char *path, uint64_t size, const ph_entry *earlier, uint64_t *room_bytes);
/* Gives the file, as it was, to a cutter that has begun. */
int ph_held_file_cut(const ph_held_file *held, ph_store *store, ph_cutter *cutter, ph_error *error);
/* NULL is fine. */
void ph_held_file_free(ph_held_file *held);
