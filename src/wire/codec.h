/* Encodes and decodes any structure of wire/schema.h, as TLV or in the canonical form. */
#pragma once

#include "wire/schema.h"

/* Holds the lists of decoded values; their strings stay in the input. All zero is empty. */
typedef struct {
    struct ph_arena_block *blocks;
} ph_arena;

/* Zeroed memory that lasts until the arena is freed. */
void *ph_arena_alloc(ph_arena *arena, size_t bytes) __attribute__((returns_nonnull));
/* Leaves it empty and usable. */
void ph_arena_free(ph_arena *arena);

/* Decoding never takes more memory than this; input that would is malformed. Real messages take under 4 times. */
#define PH_DECODE_MAX_BYTES(input_bytes) (16384 + 8 * (size_t)(input_bytes))

/* These fill *value, which then points into the input and the arena. False means malformed; free the arena either way.
 * The arena may be NULL for a structure with no LIST or SET in it. */
bool ph_tlv_decode(const ph_schema *schema, void *value, ph_bytes body, ph_arena *arena);
bool ph_canonical_decode(const ph_schema *schema, void *value, ph_bytes bytes, ph_arena *arena);
/* The same for a structure that other bytes follow. */
bool ph_canonical_read(const ph_schema *schema, void *value, ph_reader *reader, ph_arena *arena);

/* These append to *out. */
void ph_tlv_encode(ph_buf *out, const ph_schema *schema, const void *value);
void ph_canonical_encode(ph_buf *out, const ph_schema *schema, const void *value);
/* The part that is signed: all before the first SIGNATURE. */
void ph_canonical_encode_unsigned(ph_buf *out, const ph_schema *schema, const void *value);

/* False if a U32 or U64 anywhere in it has its top bit set, for which a stock peer discards the whole frame. */
bool ph_fits_stock_peers(const ph_schema *schema, const void *value);
