/* Chooses which pieces to ask of which holder. No I/O.
 *
 * Holders have tiers, and one is asked only for what no holder of a better tier has or is about to have. That keeps
 * bulk off the relay, and has guests pass a version among themselves while its host sends each piece about once. */
#pragma once

#include "world/manifest.h"

#define PH_MAX_SOURCES 32
#define PH_PICKER_TICK_MS 250

enum { PH_TIER_BUSY = 1, PH_TIER_RELAYED = 2 };

typedef struct {
    void *peer;
    unsigned tier; /* a sum of the above */
    uint64_t *has, *coming, *asked;
    size_t asked_bytes, window_bytes, recent_bytes;
    uint64_t answered_ms, news_ms, used_ms;
    size_t word;
    bool barren;  /* nothing to ask of it until something changes */
    bool mute;    /* it let a request go unanswered, so the others are asked whatever it has */
    bool resting; /* for one tick after that, so that they get the chance */
    bool needed;  /* it is busy, but the others have been too slow */
} ph_source;

typedef struct {
    const ph_piece_list *pieces;
    size_t words;
    uint64_t *open; /* neither asked for nor here */
    uint64_t *held;
    uint64_t *referred; /* once, which is all that one piece is */
    size_t held_count;
    uint64_t held_bytes, random;
    ph_source sources[PH_MAX_SOURCES];
    size_t source_count;
} ph_picker;

/* `pieces` must outlive it. */
void ph_picker_init(ph_picker *picker, const ph_piece_list *pieces, uint64_t seed);
void ph_picker_free(ph_picker *picker);
void ph_picker_hold(ph_picker *picker, size_t index);
/* Appends what is held as Nodera's bitmap. */
void ph_picker_bitmap(const ph_picker *picker, ph_buf *out);

/* A source lasts until one is removed. Adding gives NULL if there are too many. */
ph_source *ph_picker_find(ph_picker *picker, const void *peer);
ph_source *ph_picker_add(ph_picker *picker, void *peer, uint64_t now_ms);
void ph_picker_remove(ph_picker *picker, ph_source *source);

/* Indexes out of range are ignored. A NULL bitmap is all of them. */
void ph_source_has(ph_picker *picker, ph_source *source, const ph_bytes *bitmap, uint64_t now_ms);
void ph_source_got(ph_picker *picker, ph_source *source, size_t index, uint64_t now_ms);
void ph_source_expects(ph_picker *picker, ph_source *source, size_t index, uint64_t now_ms);
void ph_source_lacks(ph_picker *picker, ph_source *source, size_t index);
/* It will not send what it was asked, since `holder`, which may be NULL, is getting that from it. */
void ph_source_refers(ph_picker *picker, ph_source *source, ph_source *holder, size_t index, uint64_t now_ms);
/* Whether, for pieces that it is being asked, it may. */
bool ph_source_may_refer(const ph_picker *picker, const ph_source *source, const uint32_t *indexes, size_t count);

/* Up to 64 ascending indexes that now count as asked, of about `max_bytes` at most; call it until it gives none. */
size_t ph_picker_next(ph_picker *picker, ph_source *source, size_t max_bytes, uint32_t indexes[64], uint64_t now_ms);
/* False if the piece is not wanted from it. Otherwise ph_picker_hold or ph_picker_reopen must follow. */
bool ph_picker_arrived(ph_picker *picker, ph_source *source, size_t index, uint64_t now_ms);
void ph_picker_reopen(ph_picker *picker, size_t index);
/* Every PH_PICKER_TICK_MS: sizes the windows, and takes back what has gone unanswered for `patience_ms`. */
void ph_picker_tick(ph_picker *picker, uint64_t patience_ms, uint64_t now_ms);
