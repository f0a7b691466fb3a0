/* Cuts one file's archive entry into pieces as its bytes come, and stores those that are new. Blocks; needs a pin. */
#pragma once

#include "world/packs.h"
#include "world/scan.h"

#include <uv.h>

/* Set the first three, and zero the rest. It serves one thread, for one file after another. */
typedef struct {
    ph_pack_writer *writer;          /* NULL stores nothing */
    uv_mutex_t *writer_lock;         /* held while the writer is used */
    ph_fingerprinter *fingerprinter; /* with one, the entry gets fingerprints too */
    ph_buf window;                   /* append the file's next bytes here */
    ph_entry *entry;
    const ph_entry *earlier;
    size_t earlier_index;
    uint64_t earlier_offset;
} ph_cutter;

/* `earlier` is the same file as it was last read, or NULL. */
void ph_cutter_begin(ph_cutter *cutter, ph_entry *entry, const ph_entry *earlier);
/* Takes pieces off the window while their ends are certain. */
int ph_cutter_advance(ph_cutter *cutter, bool at_end, ph_error *error);
/* Frees the window and the fingerprinter. */
void ph_cutter_free(ph_cutter *cutter);
