/* Minecraft's NBT files, read in place: a tag is a range of the file's bytes, so an edit keeps all that it does not
 * understand. */
#pragma once

#include "base/bytes.h"

/* Minecraft's own limit on nesting. */
#define PH_NBT_MAX_DEPTH 512
/* Unpacked. The level.dat of a large mod pack has a few MiB. */
#define PH_NBT_MAX_BYTES (64 << 20)

typedef enum {
    PH_NBT_END,
    PH_NBT_BYTE,
    PH_NBT_SHORT,
    PH_NBT_INT,
    PH_NBT_LONG,
    PH_NBT_FLOAT,
    PH_NBT_DOUBLE,
    PH_NBT_BYTE_ARRAY,
    PH_NBT_STRING,
    PH_NBT_LIST,
    PH_NBT_COMPOUND,
    PH_NBT_INT_ARRAY,
    PH_NBT_LONG_ARRAY,
} ph_nbt_type;

/* A tag of type PH_NBT_END stands for none. */
typedef struct {
    ph_nbt_type type;
    ph_bytes name;
    ph_bytes value; /* with its own count, where it has one */
    ph_bytes whole; /* type, name and value */
} ph_nbt_tag;

/* The compound that an unpacked file consists of; none unless all of it is sound. */
ph_nbt_tag ph_nbt_root(ph_bytes file);
/* Steps through a compound: `for (ph_nbt_tag child = {0}; ph_nbt_next(&compound, &child);)`. */
bool ph_nbt_next(const ph_nbt_tag *compound, ph_nbt_tag *child);
/* None if `compound` is not one, or has no such child. Of two with one name the last counts, as in the game. */
ph_nbt_tag ph_nbt_child(const ph_nbt_tag *compound, const char *name, ph_nbt_type type);

/* Both append to *out. False if it is not gzip, or holds more than PH_NBT_MAX_BYTES. */
bool ph_nbt_unpack(ph_bytes packed, ph_buf *out);
void ph_nbt_pack(ph_bytes file, ph_buf *out);
