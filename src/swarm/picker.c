#include "swarm/picker.h"

enum {
    MIN_WINDOW_BYTES = 192 << 10,
    /* Guests get the rest of a change from each other, which is quickest if each has asked the host for a part. */
    MIN_BUSY_WINDOW_BYTES = 48 << 10,
    MAX_WINDOW_BYTES = 8 << 20,
    WINDOW_TICKS = 3, /* what a holder sends in this many ticks is kept on order */
    SAMPLED_WORDS = 8,
    NEWS_LASTS_MS = 5000,
    BUSY_SPARED_MS = 2500,
};

static uint64_t bit(size_t index) {
    return 1ULL << index % 64;
}

static uint64_t valid_bits(const ph_picker *picker, size_t word) {
    return word < picker->pieces->count / 64 ? UINT64_MAX : bit(picker->pieces->count) - 1;
}

static uint64_t *new_bits(const ph_picker *picker) {
    return ph_alloc(picker->words * sizeof(uint64_t));
}

void ph_picker_init(ph_picker *picker, const ph_piece_list *pieces, uint64_t seed) {
    *picker = (ph_picker){.pieces = pieces, .words = pieces->count / 64 + 1, .random = seed | 1};
    picker->open = new_bits(picker);
    picker->held = new_bits(picker);
    picker->referred = new_bits(picker);
    for (size_t word = 0; word < picker->words; word++)
        picker->open[word] = valid_bits(picker, word);
}

void ph_picker_free(ph_picker *picker) {
    while (picker->source_count)
        ph_picker_remove(picker, picker->sources);
    free(picker->open);
    free(picker->held);
    free(picker->referred);
}

void ph_picker_hold(ph_picker *picker, size_t index) {
    picker->open[index / 64] &= ~bit(index);
    picker->held[index / 64] |= bit(index);
    picker->held_count++;
    picker->held_bytes += picker->pieces->at[index].len;
}

void ph_picker_bitmap(const ph_picker *picker, ph_buf *out) {
    size_t start = out->len;
    for (size_t i = 0; i < 8 * picker->words; i++)
        ph_buf_put_be(out, 1, picker->held[i / 8] >> i % 8 * 8 & 0xff);
    while (out->len > start && out->data[out->len - 1] == 0)
        out->len--;
}

static void stir(ph_picker *picker) {
    for (size_t i = 0; i < picker->source_count; i++)
        picker->sources[i].barren = false;
}

ph_source *ph_picker_find(ph_picker *picker, const void *peer) {
    for (size_t i = 0; i < picker->source_count; i++)
        if (picker->sources[i].peer == peer)
            return &picker->sources[i];
    return NULL;
}

ph_source *ph_picker_add(ph_picker *picker, void *peer, uint64_t now_ms) {
    ph_source *source = ph_picker_find(picker, peer);
    if (source || picker->source_count == PH_MAX_SOURCES)
        return source;
    source = &picker->sources[picker->source_count++];
    *source = (ph_source){.peer = peer,
                          .has = new_bits(picker),
                          .coming = new_bits(picker),
                          .asked = new_bits(picker),
                          .used_ms = now_ms};
    return source;
}

static void take_back(ph_picker *picker, ph_source *source, size_t word, uint64_t bits) {
    bits &= source->asked[word];
    source->asked[word] &= ~bits;
    picker->open[word] |= bits;
    for (; bits; bits &= bits - 1)
        source->asked_bytes -= 1 + picker->pieces->at[64 * word + (size_t)__builtin_ctzll(bits)].len;
}

void ph_picker_remove(ph_picker *picker, ph_source *source) {
    for (size_t word = 0; word < picker->words; word++)
        take_back(picker, source, word, UINT64_MAX);
    free(source->has);
    free(source->coming);
    free(source->asked);
    *source = picker->sources[--picker->source_count];
    stir(picker);
}

void ph_source_has(ph_picker *picker, ph_source *source, const ph_bytes *bitmap, uint64_t now_ms) {
    for (size_t word = 0; word < picker->words; word++) {
        uint64_t bits = bitmap ? 0 : UINT64_MAX;
        for (size_t i = 0; bitmap && i < 8 && 8 * word + i < bitmap->len; i++)
            bits |= (uint64_t)bitmap->data[8 * word + i] << 8 * i;
        source->has[word] = bits & valid_bits(picker, word);
        take_back(picker, source, word, ~bits);
    }
    source->news_ms = now_ms;
    stir(picker);
}

void ph_source_got(ph_picker *picker, ph_source *source, size_t index, uint64_t now_ms) {
    if (index < picker->pieces->count)
        source->has[index / 64] |= bit(index);
    source->news_ms = now_ms;
    source->barren = false;
}

void ph_source_expects(ph_picker *picker, ph_source *source, size_t index, uint64_t now_ms) {
    if (index < picker->pieces->count)
        source->coming[index / 64] |= bit(index);
    source->news_ms = now_ms;
}

void ph_source_lacks(ph_picker *picker, ph_source *source, size_t index) {
    if (index >= picker->pieces->count)
        return;
    source->has[index / 64] &= ~bit(index);
    source->coming[index / 64] &= ~bit(index);
    take_back(picker, source, index / 64, bit(index));
    stir(picker);
}

void ph_source_refers(ph_picker *picker, ph_source *source, ph_source *holder, size_t index, uint64_t now_ms) {
    if (index >= picker->pieces->count || picker->referred[index / 64] & bit(index))
        return;
    picker->referred[index / 64] |= bit(index);
    take_back(picker, source, index / 64, bit(index));
    source->answered_ms = source->used_ms = now_ms;
    if (holder)
        ph_source_expects(picker, holder, index, now_ms);
    stir(picker);
}

bool ph_source_may_refer(const ph_picker *picker, const ph_source *source, const uint32_t *indexes, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (picker->referred[indexes[i] / 64] & bit(indexes[i]))
            return false;
    return source->tier & PH_TIER_BUSY && !source->needed;
}

static uint64_t worth_asking(const ph_picker *picker, const ph_source *source, size_t word) {
    uint64_t bits = picker->open[word] & source->has[word];
    unsigned tier = source->needed ? source->tier & ~(unsigned)PH_TIER_BUSY : source->tier;
    for (size_t i = 0; bits && tier && i < picker->source_count; i++)
        if (picker->sources[i].tier < tier && !picker->sources[i].mute)
            bits &= ~(picker->sources[i].has[word] | picker->sources[i].coming[word]);
    return bits;
}

static uint64_t next_random(ph_picker *picker) {
    picker->random ^= picker->random << 13;
    picker->random ^= picker->random >> 7;
    return picker->random ^= picker->random << 17;
}

/* Pieces are taken in runs of 64, which lie together on the disk. Of some runs at random, the rarest goes first. */
static uint64_t choose_word(ph_picker *picker, ph_source *source) {
    size_t start = next_random(picker) % picker->words, fewest = SIZE_MAX;
    uint64_t best = 0;
    for (size_t i = 0, sampled = 0; i < picker->words && sampled < SAMPLED_WORDS; i++) {
        size_t word = (start + i) % picker->words, holders = 0;
        uint64_t bits = worth_asking(picker, source, word);
        if (!bits)
            continue;
        sampled++;
        for (size_t k = 0; k < picker->source_count; k++)
            holders += ((picker->sources[k].has[word] | picker->sources[k].coming[word]) != 0) +
                       ((picker->sources[k].has[word] & bits) == bits);
        if (holders < fewest) {
            fewest = holders;
            best = bits;
            source->word = word;
        }
    }
    return best;
}

size_t ph_picker_next(ph_picker *picker, ph_source *source, size_t max_bytes, uint32_t indexes[64], uint64_t now_ms) {
    size_t window_bytes =
        PH_MAX(source->window_bytes, source->tier & PH_TIER_BUSY ? MIN_BUSY_WINDOW_BYTES : MIN_WINDOW_BYTES);
    /* A quarter of the window at a time, so that requests are few. */
    if (source->barren || source->resting || !max_bytes || source->asked_bytes > window_bytes * 3 / 4)
        return 0;
    uint64_t bits = source->asked_bytes ? worth_asking(picker, source, source->word) : 0;
    if (!bits)
        bits = choose_word(picker, source);
    source->barren = !bits;
    if (!source->asked_bytes)
        source->answered_ms = now_ms;
    size_t count = 0, limit = source->asked_bytes + PH_MIN(max_bytes, window_bytes - source->asked_bytes);
    for (; bits && source->asked_bytes < limit; bits &= bits - 1) {
        size_t index = 64 * source->word + (size_t)__builtin_ctzll(bits);
        indexes[count++] = (uint32_t)index;
        picker->open[source->word] &= ~bit(index);
        source->asked[source->word] |= bit(index);
        source->asked_bytes += 1 + picker->pieces->at[index].len; /* a table's length is not known */
    }
    return count;
}

bool ph_picker_arrived(ph_picker *picker, ph_source *source, size_t index, uint64_t now_ms) {
    if (index >= picker->pieces->count)
        return false;
    take_back(picker, source, index / 64, bit(index));
    source->answered_ms = source->used_ms = now_ms;
    source->mute = false;
    source->recent_bytes += picker->pieces->at[index].len;
    source->window_bytes = PH_MIN(PH_MAX(source->window_bytes, WINDOW_TICKS * source->recent_bytes), MAX_WINDOW_BYTES);
    bool wanted = picker->open[index / 64] & bit(index);
    picker->open[index / 64] &= ~bit(index);
    return wanted;
}

void ph_picker_reopen(ph_picker *picker, size_t index) {
    picker->open[index / 64] |= bit(index);
    stir(picker);
}

void ph_picker_tick(ph_picker *picker, uint64_t patience_ms, uint64_t now_ms) {
    for (ph_source *source = picker->sources; source < picker->sources + picker->source_count; source++) {
        size_t fitting = PH_MAX(WINDOW_TICKS * source->recent_bytes, source->window_bytes * 3 / 4);
        source->window_bytes = PH_MIN(fitting, MAX_WINDOW_BYTES);
        source->recent_bytes = 0;
        bool is_mute = source->asked_bytes && now_ms - source->answered_ms >= patience_ms;
        for (size_t word = 0; is_mute && word < picker->words; word++)
            take_back(picker, source, word, UINT64_MAX);
        if (source->news_ms && now_ms - source->news_ms >= NEWS_LASTS_MS) {
            memset(source->coming, 0, picker->words * sizeof *source->coming);
            source->news_ms = 0;
        }
        source->mute |= is_mute;
        source->resting = is_mute;
        source->needed |= !source->asked_bytes && now_ms - source->used_ms >= BUSY_SPARED_MS;
    }
    stir(picker);
}
