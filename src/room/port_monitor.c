#include "room/port_monitor.h"

#include "io/timer.h"
#include "os/socket_table.h"

enum { LOOK_EVERY_MS = 1000, REMOTE_REPEAT_MS = 60000 };

typedef enum { GAME_LISTENS, GAME_MISSING, GAME_ON_OTHER_PROTOCOL } presence;

struct ph_port_monitor {
    uv_loop_t *loop;
    const ph_events *events;
    ph_shares shares;
    struct {
        ph_named_lock *reservation;
        presence game;
        uint64_t quiet_until_ms;
    } states[PH_MAX_SHARES];
    ph_timer *timer;
};

static bool is_served(bool udp, uint16_t port) {
    ph_addr found = ph_socket_table_find(udp, port);
    return ph_addr_is_set(&found);
}

static presence find_game(const ph_port_monitor *monitor, const ph_share *share) {
    uint16_t port = ph_addr_port(&share->target);
    if (!ph_share_is_local(share) || is_served(share->udp, port))
        return GAME_LISTENS;
    return !ph_shares_find(&monitor->shares, !share->udp, share->port) && is_served(!share->udp, port)
               ? GAME_ON_OTHER_PROTOCOL
               : GAME_MISSING;
}

static void tell_other_protocol(const ph_port_monitor *monitor, const ph_share *share) {
    uint16_t port = ph_addr_port(&share->target);
    ph_emit(monitor->events, "notice",
            json_pack("{ss si ss}", "reason", "wrong_protocol", "port", port, "protocol", share->udp ? "tcp" : "udp"),
            "Port %u is shared as %s, but what listens there uses %s, so friends cannot get through.", port,
            share->udp ? "UDP" : "TCP", share->udp ? "TCP" : "UDP");
}

static void tell_missing(const ph_port_monitor *monitor, const ph_share *share) {
    char text[PH_ADDR_TEXT_BYTES];
    if (ph_share_is_local(share))
        ph_emit_notice(monitor->events, "nothing_listening",
                       "Nothing listens on port %u (%s) yet. Start the game, and friends get through at once.",
                       ph_addr_port(&share->target), ph_share_protocol(share));
    else
        ph_emit_notice(monitor->events, "nothing_listening",
                       "Nothing answers at %s (%s). Start the game there, and check that machine's firewall.",
                       ph_addr_text(text, &share->target), ph_share_protocol(share));
}

static void look(void *context) {
    ph_port_monitor *monitor = context;
    for (size_t i = 0; i < monitor->shares.count; i++) {
        const ph_share *share = &monitor->shares.items[i];
        presence game = find_game(monitor, share);
        bool is_news = game != monitor->states[i].game;
        if (is_news && game == GAME_MISSING)
            tell_missing(monitor, share);
        else if (is_news && game == GAME_ON_OTHER_PROTOCOL)
            tell_other_protocol(monitor, share);
        else if (is_news)
            ph_emit_notice(monitor->events, "game_listening", "The game is up on port %u (%s).",
                           ph_addr_port(&share->target), ph_share_protocol(share));
        monitor->states[i].game = game;
        if (game != GAME_LISTENS)
            ph_timer_after(monitor->timer, LOOK_EVERY_MS);
    }
}

void ph_port_monitor_refused(ph_port_monitor *monitor, const ph_share *share) {
    const ph_share *ours = ph_shares_find(&monitor->shares, share->udp, share->port);
    uint64_t now_ms = uv_now(monitor->loop);
    if (!ours || now_ms < monitor->states[ours - monitor->shares.items].quiet_until_ms)
        return;
    bool local = ph_share_is_local(share);
    monitor->states[ours - monitor->shares.items].quiet_until_ms = now_ms + (local ? LOOK_EVERY_MS : REMOTE_REPEAT_MS);
    if (local)
        look(monitor);
    else
        tell_missing(monitor, share);
}

ph_port_monitor *ph_port_monitor_new(uv_loop_t *loop, const ph_shares *shares, const ph_events *events) {
    ph_port_monitor *monitor = ph_alloc(sizeof *monitor);
    *monitor = (ph_port_monitor){
        .loop = loop, .events = events, .shares = *shares, .timer = ph_timer_new(loop, look, monitor)};
    for (size_t i = 0; i < shares->count; i++)
        monitor->states[i].reservation = ph_share_reserve(&shares->items[i]);
    ph_timer_after(monitor->timer, 0);
    return monitor;
}

void ph_port_monitor_close(ph_port_monitor *monitor) {
    if (!monitor)
        return;
    for (size_t i = 0; i < monitor->shares.count; i++)
        ph_named_lock_release(monitor->states[i].reservation);
    ph_timer_close(monitor->timer);
    free(monitor);
}
