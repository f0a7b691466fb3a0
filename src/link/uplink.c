#include "link/uplink.h"

#include "io/timer.h"
#include "os/hires_timer.h"
#include "os/named_lock.h"

#define PLAY_LOCK "playing"

enum {
    PLAY_LASTS_MS = 5000, /* a game in which nothing is happening still speaks this often */
    LOOK_MS = 250,        /* each look at the lock is a few system calls */
};

struct ph_uplink {
    uv_loop_t *loop;
    size_t holders;
    ph_piece_budget budget;
    ph_hires_timer *turns;
    ph_timer *timer; /* runs while this process plays */
    ph_named_lock *lock;
    uint64_t played_ms, looked_ms;
    bool others_play;
};

static ph_uplink the_uplink;

/* Any one of the processes that play holds the lock, and another takes it over when that one stops. */
static void tend_lock(void *context) {
    ph_uplink *uplink = context;
    if (uv_now(uplink->loop) - uplink->played_ms < PLAY_LASTS_MS) {
        uplink->lock = uplink->lock ? uplink->lock : ph_named_lock_acquire(PLAY_LOCK);
        ph_timer_after(uplink->timer, uplink->lock ? PLAY_LASTS_MS / 2 : LOOK_MS);
    } else {
        ph_named_lock_release(uplink->lock);
        uplink->lock = NULL;
    }
}

void ph_uplink_schedule(ph_uplink *uplink) {
    ph_hires_timer_by(uplink->turns, ph_piece_budget_poll(&uplink->budget, uv_hrtime()));
}

static void on_turn(void *context) {
    ph_uplink_schedule(context);
}

ph_uplink *ph_uplink_hold(uv_loop_t *loop, void (*granted)(ph_piece_share *share)) {
    ph_uplink *uplink = &the_uplink;
    if (!uplink->holders) {
        *uplink = (ph_uplink){.loop = loop, .turns = ph_hires_timer_new(loop, on_turn, uplink)};
        if (!uplink->turns)
            return NULL;
        uplink->timer = ph_timer_new(loop, tend_lock, uplink);
        ph_piece_budget_init(&uplink->budget, granted);
    }
    uplink->holders++;
    return uplink;
}

void ph_uplink_release(ph_uplink *uplink) {
    if (--uplink->holders)
        return;
    ph_named_lock_release(uplink->lock);
    ph_hires_timer_close(uplink->turns);
    ph_timer_close(uplink->timer);
}

ph_piece_budget *ph_uplink_budget(ph_uplink *uplink) {
    return &uplink->budget;
}

void ph_uplink_note_play(ph_uplink *uplink) {
    uplink->played_ms = uv_now(uplink->loop);
    if (!ph_timer_is_set(uplink->timer))
        ph_timer_after(uplink->timer, 0);
}

bool ph_uplink_is_playing(ph_uplink *uplink) {
    if (ph_timer_is_set(uplink->timer))
        return true;
    if (uv_now(uplink->loop) - uplink->looked_ms >= LOOK_MS) {
        uplink->looked_ms = uv_now(uplink->loop);
        uplink->others_play = ph_named_lock_is_held(PLAY_LOCK);
    }
    return uplink->others_play;
}
