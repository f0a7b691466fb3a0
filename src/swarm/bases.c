#include "swarm/bases.h"

enum {
    FEW_PIECES = 4,          /* so few are all named, wherever they lie */
    MAX_DRIFT_BYTES = 32768, /* how far content is looked for, where a stretch has grown or shrunk */
    MAX_PROBES = 64,         /* a peer chooses the hashes, and could make them all collide */
};
#define NOWHERE UINT32_MAX

/* The older pieces by hash. A slot holds an index plus one. */
typedef struct {
    const ph_piece_list *older;
    uint32_t *slots;
    size_t size;
} lookup;

static uint32_t *slot_of(const lookup *table, const ph_hash *hash) {
    for (size_t i = 0, start = ph_load_be(hash->bytes, 4); i < MAX_PROBES; i++) {
        uint32_t *slot = &table->slots[(start + i) % table->size];
        if (!*slot || ph_hash_equal(&table->older->at[*slot - 1].hash, hash))
            return slot;
    }
    return NULL;
}

/* A piece may be there many times, as zeros are; the one that follows the last match is then the right one. */
static uint32_t place_of(const lookup *table, const ph_hash *hash, size_t expected) {
    if (expected < table->older->count && ph_hash_equal(&table->older->at[expected].hash, hash))
        return (uint32_t)expected;
    const uint32_t *slot = slot_of(table, hash);
    return slot && *slot ? *slot - 1 : NOWHERE;
}

static int64_t bytes_of(const ph_piece_list *list, size_t from, size_t to) {
    int64_t bytes = 0;
    for (; from < to; from++)
        bytes += list->at[from].len;
    return bytes;
}

/* The new pieces from `from` to `to` stand where the older ones from `first` to `end` stood. */
static void match_stretch(ph_bases *bases, const ph_piece_list *pieces, size_t from, size_t to, size_t first,
                          size_t end) {
    const ph_piece *older = bases->older.at;
    end = PH_MIN(end, first + PH_MAX_BASES * (to - from));
    bool few = end - first <= FEW_PIECES;
    int64_t drift = PH_MIN(llabs(bytes_of(pieces, from, to) - bytes_of(&bases->older, first, end)), MAX_DRIFT_BYTES);
    for (int64_t at = 0, older_at = 0; from < to; at += pieces->at[from++].len) {
        for (; !few && first < end && older_at + older[first].len <= at - drift; first++)
            older_at += older[first].len;
        size_t count = 0;
        for (int64_t reach = older_at;
             first + count < end && count < PH_MAX_BASES && (few || reach < at + pieces->at[from].len + drift); count++)
            reach += older[first + count].len;
        bases->first[from] = (uint32_t)first;
        bases->count[from] = (uint8_t)count;
    }
}

ph_bases ph_bases_find(ph_piece_list older, const ph_piece_list *pieces) {
    ph_bases bases = {older, ph_alloc((pieces->count + 1) * sizeof *bases.first), ph_alloc(pieces->count + 1)};
    lookup table = {&older, NULL, 2 * older.count + 1};
    table.slots = ph_alloc(table.size * sizeof *table.slots);
    for (size_t i = older.count; i-- > 0;) {
        uint32_t *slot = slot_of(&table, &older.at[i].hash);
        if (slot)
            *slot = (uint32_t)i + 1;
    }
    for (size_t i = 0, from = 0, first = 0; i <= pieces->count; i++) {
        size_t place = i < pieces->count ? place_of(&table, &pieces->at[i].hash, first + (i - from)) : older.count;
        if (place == NOWHERE)
            continue;
        match_stretch(&bases, pieces, from, i, first, place >= first ? place : older.count);
        from = i + 1;
        first = place + 1;
    }
    free(table.slots);
    return bases;
}

void ph_bases_put(const ph_bases *bases, size_t index, ph_buf *out) {
    for (size_t i = 0; bases->count && i < bases->count[index]; i++)
        ph_buf_put(out, bases->older.at[bases->first[index] + i].hash.bytes, PH_HASH_BYTES);
}

void ph_bases_free(ph_bases *bases) {
    ph_piece_list_free(&bases->older);
    free(bases->first);
    free(bases->count);
    *bases = (ph_bases){0};
}
