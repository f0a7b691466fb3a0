/* Repeated passes over public worlds, one world at a time. For nodera/ alone. */
#pragma once

#include "io/timer.h"
#include "nodera/lookup.h"
#include "world/hash.h"

/* Each comes from the loop, and leads to ph_world_pass_go_on, at once or later. */
typedef struct {
    void (*begin)(void *context); /* adds the worlds, and sets `pause_ms` */
    void (*visit)(void *context); /* the world is `current` */
} ph_world_pass_callbacks;

typedef struct {
    ph_hash current;   /* none between passes */
    uint64_t pause_ms; /* after this pass */
    ph_lookup *lookup; /* the owner's, while it waits for one; closing gives it up */

    ph_timer *timer;
    ph_buf waiting; /* ids */
    bool is_under_way;
    uint64_t soon_ms;
    const ph_world_pass_callbacks *callbacks;
    void *context;
} ph_world_pass;

/* The first pass begins after `soon_ms`. *pass must stay where it is. */
void ph_world_pass_open(ph_world_pass *pass, uv_loop_t *loop, uint64_t soon_ms,
                        const ph_world_pass_callbacks *callbacks, void *context);
void ph_world_pass_close(ph_world_pass *pass);

/* The last to be added is visited first. */
void ph_world_pass_add(ph_world_pass *pass, const uint8_t world[PH_HASH_BYTES]);
void ph_world_pass_go_on(ph_world_pass *pass);
/* The next pass begins `soon_ms` from now, or from the end of this one. */
void ph_world_pass_hurry(ph_world_pass *pass);
