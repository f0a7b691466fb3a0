#include "path/crowd.h"

enum {
    AT_ONCE = 4,         /* five friends never wait */
    TOGETHER_MS = 10000, /* those who arrive within this are one crowd */
    GAP_MS = 100,        /* for each one past the first few: however large the crowd, it starts ten links a second */
    LARGE_ROOM = 10,
};

static TAILQ_HEAD(, ph_crowd_member) everybody = TAILQ_HEAD_INITIALIZER(everybody);

void ph_crowd_enter(ph_crowd_member *member, const void *room, uint64_t now_ms) {
    *member = (ph_crowd_member){.room = room, .arrived_ms = now_ms};
    TAILQ_INSERT_TAIL(&everybody, member, entry);
}

void ph_crowd_leave(ph_crowd_member *member) {
    TAILQ_REMOVE(&everybody, member, entry);
}

/* The server names first who came first, so the host is mostly reached at once. */
uint64_t ph_crowd_start_delay_ms(const ph_crowd_member *member) {
    uint64_t place = 0, together = 0;
    const ph_crowd_member *each;
    TAILQ_FOREACH (each, &everybody, entry) {
        place = each == member ? together : place;
        together += each->room == member->room && each->arrived_ms + TOGETHER_MS > member->arrived_ms;
    }
    return together > AT_ONCE ? place * GAP_MS * (together - AT_ONCE) : 0;
}

bool ph_crowd_is_large(const ph_crowd_member *member) {
    size_t count = 0;
    const ph_crowd_member *each;
    TAILQ_FOREACH (each, &everybody, entry)
        if (each->room == member->room && ++count == LARGE_ROOM)
            return true;
    return false;
}
