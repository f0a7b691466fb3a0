/* Keeps a large room from drowning in its own upkeep. Every pair of members has a link, so forty who arrive together
 * would make eight hundred handshakes before any could play, and each late answer would bring more pings. No I/O. */
#pragma once

#include "base/util.h"

#include <sys/queue.h>

/* One path. */
typedef struct ph_crowd_member {
    const void *room; /* any pointer that its room's paths share */
    uint64_t arrived_ms;
    TAILQ_ENTRY(ph_crowd_member) entry;
} ph_crowd_member;

/* For the loop's thread only. */
void ph_crowd_enter(ph_crowd_member *member, const void *room, uint64_t now_ms);
void ph_crowd_leave(ph_crowd_member *member);

/* How long a new path keeps silent, unless its member pings first. Ask once those that came with it have entered. */
uint64_t ph_crowd_start_delay_ms(const ph_crowd_member *member);
/* Whether the room is so large that a path which carries no game should be slow to doubt. */
bool ph_crowd_is_large(const ph_crowd_member *member);
