#include "room/port_monitor.h"

#include "io/timer.h"
#include "os/socket_table.h"

#include <unistd.h>

enum { LOOK_EVERY_MS = 1000, REMOTE_REPEAT_MS = 60000 };

struct ph_lookout {
    uv_loop_t *loop;
    const ph_events *events;
    ph_shares shares;
    struct {
        int reservation;
        bool missing;
        uint64_t quiet_until_ms;
    } states[PH_MAX_SHARES];
    ph_timer *timer;
};

static bool is_served(const ph_share *share) {
    ph_addr found = ph_bound_find(share->udp, ph_addr_port(&share->target));
    return ph_addr_is_set(&found);
}

static void tell_missing(const ph_lookout *lookout, const ph_share *share) {
    char text[PH_ADDR_TEXT_BYTES];
    if (ph_share_is_local(share))
        ph_emit_notice(lookout->events, "nothing_listening",
                       "Nothing listens on port %u (%s) yet. Start the game, and friends get through at once.",
                       ph_addr_port(&share->target), ph_share_protocol(share));
    else
        ph_emit_notice(lookout->events, "nothing_listening",
                       "Nothing answers at %s (%s). Start the game there, and check that machine's firewall.",
                       ph_addr_text(text, &share->target), ph_share_protocol(share));
}

static void look(void *context) {
    ph_lookout *lookout = context;
    for (size_t i = 0; i < lookout->shares.count; i++) {
        const ph_share *share = &lookout->shares.items[i];
        bool missing = ph_share_is_local(share) && !is_served(share);
        if (missing && !lookout->states[i].missing)
            tell_missing(lookout, share);
        else if (!missing && lookout->states[i].missing)
            ph_emit_notice(lookout->events, "game_listening", "The game is up on port %u (%s).",
                           ph_addr_port(&share->target), ph_share_protocol(share));
        lookout->states[i].missing = missing;
        if (missing)
            ph_timer_after(lookout->timer, LOOK_EVERY_MS);
    }
}

void ph_lookout_refused(ph_lookout *lookout, const ph_share *share) {
    const ph_share *ours = ph_shares_find(&lookout->shares, share->udp, share->port);
    uint64_t now_ms = uv_now(lookout->loop);
    if (!ours || now_ms < lookout->states[ours - lookout->shares.items].quiet_until_ms)
        return;
    bool local = ph_share_is_local(share);
    lookout->states[ours - lookout->shares.items].quiet_until_ms = now_ms + (local ? LOOK_EVERY_MS : REMOTE_REPEAT_MS);
    if (local)
        look(lookout);
    else
        tell_missing(lookout, share);
}

ph_lookout *ph_lookout_new(uv_loop_t *loop, const ph_shares *shares, const ph_events *events) {
    ph_lookout *lookout = ph_alloc(sizeof *lookout);
    *lookout =
        (ph_lookout){.loop = loop, .events = events, .shares = *shares, .timer = ph_timer_new(loop, look, lookout)};
    for (size_t i = 0; i < shares->count; i++)
        lookout->states[i].reservation = ph_share_reserve(&shares->items[i]);
    ph_timer_after(lookout->timer, 0);
    return lookout;
}

void ph_lookout_close(ph_lookout *lookout) {
    if (!lookout)
        return;
    for (size_t i = 0; i < lookout->shares.count; i++)
        if (lookout->states[i].reservation >= 0)
            close(lookout->states[i].reservation);
    ph_timer_close(lookout->timer);
    free(lookout);
}
