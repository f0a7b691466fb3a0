/* Which peer was first to ask for a piece, so that the next can be referred to that one. No I/O. */
#pragma once

#include "world/hash.h"

#define PH_MAX_PROMISES 1024
#define PH_PROMISE_LASTS_MS 30000

/* All zero is empty. When it is full, the oldest go. */
typedef struct {
    struct ph_promise *ring;
    size_t made;
} ph_promises;

void ph_promises_add(ph_promises *promises, const ph_hash *version, uint32_t index, void *peer, uint64_t now_ms);
/* NULL if nobody has asked lately. */
void *ph_promises_find(const ph_promises *promises, const ph_hash *version, uint32_t index, uint64_t now_ms);
void ph_promises_forget(ph_promises *promises, const void *peer);
void ph_promises_free(ph_promises *promises);
