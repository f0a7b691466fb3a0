/* Decides what a member does about its copy of a room's world: when to compare it with what the others offer, what to
 * fetch, and when to try again. No I/O: it is told what has happened and the time, and asks its driver to act. */
#pragma once

#include "base/map.h"
#include "swarm/sync_plan.h"

typedef enum {
    PH_SYNC_IDLE,
    PH_SYNC_REVIEWING, /* the store is being compared with the offers */
    PH_SYNC_ASKING,    /* a member for the heads that come before the target */
    PH_SYNC_EXTENDING, /* those heads are being stored */
    PH_SYNC_FETCHING,
} ph_sync_phase;

/* A member is whatever the driver knows it by. None of these may call back into the core. */
typedef struct {
    /* Takes the plan's lists. Answer with ph_sync_core_reviewed. */
    void (*review)(void *context, ph_sync_plan *plan);
    /* Answer with ph_sync_core_answered, if the member does. */
    void (*ask_ancestors)(void *context, void *member, const ph_hash *from);
    /* Answer with ph_sync_core_fetched, unless `stop_fetch` comes first. */
    void (*fetch)(void *context, const ph_head *target, bool is_first_copy);
    void (*stop_fetch)(void *context);
    /* Each to one member, or to all for NULL. */
    void (*offer)(void *context, void *member);
    void (*vouch)(void *context, const ph_hash *version, void *member);
    void (*prune)(void *context);
    /* The copy has stopped keeping up, or has for another reason. */
    void (*fell_behind)(void *context, const ph_error *why);
    /* Whether a head that a member offers may be taken. */
    bool (*trusts)(void *context, void *member, const ph_head *head);
} ph_sync_driver;

/* Read it freely. */
typedef struct {
    const ph_sync_driver *driver;
    void *context;
    ph_hash world;
    bool copies;
    uint64_t max_bytes;

    ph_sync_phase phase;
    uint64_t deadline_ms; /* for ph_sync_core_tick */
    ph_map offers;
    ph_buf tips; /* as in ph_sync_plan */
    bool has_tips;
    unsigned publishes, reviewing_publishes, reviewed_publishes;
    bool review_is_due, prune_is_due, has_begun_copy;

    ph_buf skipped; /* ids that failed, and wait for `retry_at_ms` */
    uint64_t retry_at_ms, retry_after_ms;
    ph_error failure, over_limit; /* a code of 0 is none */

    ph_head target;
    bool repairs;
    ph_hash gap;
    const void *asked;
} ph_sync_core;

/* Without `copies` nothing is fetched. `max_bytes` is that of a version; 0 is no limit. It starts a review. */
void ph_sync_core_init(ph_sync_core *core, const ph_hash *world, bool copies, uint64_t max_bytes,
                       const ph_sync_driver *driver, void *context);
void ph_sync_core_free(ph_sync_core *core);

/* The store has changed, or who is trusted has. */
void ph_sync_core_refresh(ph_sync_core *core);
/* We have stored a version of our own. */
void ph_sync_core_published(ph_sync_core *core, uint64_t now_ms);
void ph_sync_core_set_limit(ph_sync_core *core, bool copies, uint64_t max_bytes, uint64_t now_ms);
void ph_sync_core_tick(ph_sync_core *core, uint64_t now_ms);

/* The heads are of this world, and signed. */
void ph_sync_core_offered(ph_sync_core *core, void *member, const ph_head *heads, size_t count);
void ph_sync_core_left(ph_sync_core *core, void *member, uint64_t now_ms);

/* In these, `error` is NULL after success. It takes the plan's tips. */
void ph_sync_core_reviewed(ph_sync_core *core, ph_sync_plan *plan, const ph_error *error, uint64_t now_ms);
/* True if that answer was awaited: store the heads, which start at `gap`, and then call ph_sync_core_extended. */
bool ph_sync_core_answered(ph_sync_core *core, const void *member);
void ph_sync_core_extended(ph_sync_core *core, bool any, uint64_t now_ms);
void ph_sync_core_fetched(ph_sync_core *core, const ph_error *error, uint64_t now_ms);

/* Visits the members who most likely have the target, starting from *cursor = 0; NULL at the end. */
void *ph_sync_core_next_holder(const ph_sync_core *core, size_t *cursor);
/* The newest version that is whole here, or NULL. */
const ph_head *ph_sync_core_newest(const ph_sync_core *core);
/* The newest that a member offers, if that comes before all that are here; else NULL. */
const ph_head *ph_sync_core_missing(const ph_sync_core *core);
/* Why the copy does not keep up although it is meant to, or NULL. */
const ph_error *ph_sync_core_trouble(const ph_sync_core *core);
