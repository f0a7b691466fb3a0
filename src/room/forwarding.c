#include "room/forwarding.h"

#include "base/text.h"
#include "io/timer.h"
#include "room/port_monitor.h"
#include "tunnel/host_ports.h"
#include "tunnel/minecraft.h"

#include <sys/queue.h>

/* A takeover, or a host's restart, is over before anyone needs to be told that nobody hosts. */
#define TELL_AWAY_MS 2500
#define STRAY_REPEAT_MS 300000 /* a game that does this does it all the time */

typedef struct player {
    ph_member *member;
    ph_host_ports *exit;
    ph_host_notice claim;
    bool founded;
    LIST_ENTRY(player) entry;
} player;

struct ph_forwarding {
    uv_loop_t *loop;
    ph_forwarding_config config;
    LIST_HEAD(, player) players; /* the newest claim first */
    ph_timer *settle, *away;

    ph_host_notice ours;
    ph_shares given, shares; /* the second follow a Minecraft world */
    ph_port_monitor *monitor;
    ph_lan_watch *watch;
    ph_lan_show *show;
    uint64_t stray_quiet_until_ms;

    ph_guest_ports *guest_ports;
    bool has_trusted, vacated, ports_open, away_told, had_host;
    ph_node_id trusted;
    player *host;
};

static bool is_hosting(const ph_forwarding *play) {
    return play->ours.port_count > 0;
}

static player *find(const ph_forwarding *play, const ph_member *member) {
    player *each;
    LIST_FOREACH (each, &play->players, entry)
        if (each->member == member)
            break;
    return each;
}

static json_t *ports_json(const ph_forwarding *play) {
    const ph_shares *ports = is_hosting(play) ? &play->shares : ph_guest_ports_ports(play->guest_ports);
    json_t *list = json_array();
    for (size_t i = 0; (is_hosting(play) || play->ports_open) && i < ports->count; i++) {
        const ph_share *each = &ports->items[i];
        char ip[PH_ADDR_TEXT_BYTES] = "127.0.0.1";
        if (!is_hosting(play) || !ph_share_is_local(each))
            ph_addr_ip_text(ip, &each->target);
        json_array_append_new(list, json_pack("{ss si ss si}", "protocol", ph_share_protocol(each), "remote",
                                              each->port, "address", ip, "port", ph_addr_port(&each->target)));
    }
    return list;
}

static void tell_listening(const ph_forwarding *play) {
    const ph_shares *ports = ph_guest_ports_ports(play->guest_ports);
    ph_buf text = {0};
    ph_buf_printf(&text, "In your game, connect to:");
    for (const ph_share *each = ports->items; each < ports->items + ports->count; each++) {
        char address[PH_ADDR_TEXT_BYTES];
        ph_buf_printf(&text, "\n    %s", ph_addr_text(address, &each->target));
        if (ports->count > 1 || each->port != ph_addr_port(&each->target))
            ph_buf_printf(&text, "  (the host's %s port %u)", ph_share_protocol(each), each->port);
    }
    ph_emit(play->config.events, "listening", json_pack("{so}", "ports", ports_json(play)), "%s", (char *)text.data);
    ph_buf_free(&text);
}

static void settle_soon(ph_forwarding *play) {
    ph_timer_after(play->settle, 0);
}

int ph_forwarding_listen(ph_forwarding *play, const ph_shares *shares, ph_error *error) {
    if (play->config.no_local_ports)
        return 0;
    int status = ph_guest_ports_open(play->guest_ports, shares, error);
    play->vacated = false;
    play->ports_open = status >= 0;
    if (status > 0) {
        tell_listening(play);
        settle_soon(play);
    }
    return PH_MIN(status, 0);
}

static player *believed_host(const ph_forwarding *play) {
    player *each;
    LIST_FOREACH (each, &play->players, entry) {
        ph_member_info info = ph_member_describe(each->member);
        if (each->claim.port_count && (play->has_trusted ? ph_node_id_equal(&info.id, &play->trusted)
                                                         : play->config.trust_founder && each->founded))
            break;
    }
    return is_hosting(play) || play->vacated ? NULL : each;
}

static void show_in_minecraft(ph_forwarding *play, const player *host) {
    const ph_share *first = ph_guest_ports_ports(play->guest_ports)->items;
    ph_lan_show_close(play->show);
    play->show = host && *host->claim.lan_title && play->ports_open
                     ? ph_lan_show_new(play->loop, host->claim.lan_title, &first->target)
                     : NULL;
}

static void lead(ph_forwarding *play, player *host) {
    show_in_minecraft(play, host);
    ph_guest_ports_lead(play->guest_ports, host && !play->config.no_local_ports ? ph_member_link(host->member) : NULL);
    if (host && host != play->host && (play->away_told || play->had_host))
        ph_emit_notice(play->config.events, "host_back", "%s is hosting now.%s", ph_member_describe(host->member).name,
                       play->had_host && play->ports_open ? " Reconnect in your game." : "");
    play->had_host |= host || is_hosting(play);
    if (host || is_hosting(play) || play->vacated)
        ph_timer_at(play->away, PH_NEVER);
    else if (play->host)
        ph_timer_after(play->away, TELL_AWAY_MS);
    play->away_told &= !host;
    play->host = host;
}

static void settle(void *context) {
    ph_forwarding *play = context;
    player *host = believed_host(play);
    ph_shares shares = {.count = host ? host->claim.port_count : 0};
    for (size_t i = 0; i < shares.count; i++)
        shares.items[i] = (ph_share){.udp = host->claim.ports[i].udp, .port = host->claim.ports[i].port};
    ph_error error;
    if (host && ph_forwarding_listen(play, &shares, &error)) {
        play->config.failed(play->config.context, &error);
        return;
    }
    if (host && host != play->host && play->ports_open && play->config.reachable)
        play->config.reachable(play->config.context, host->claim.game,
                               &ph_guest_ports_ports(play->guest_ports)->items[0].target);
    lead(play, host);
}

static void tell_away(void *context) {
    ph_forwarding *play = context;
    play->away_told = true;
    ph_emit_notice(play->config.events, "host_away",
                   "Nobody is hosting now. Leave this running: you are connected as soon as somebody is.");
}

static void on_refused(void *context, const ph_share *share) {
    const ph_forwarding *play = context;
    ph_port_monitor_refused(play->monitor, share);
}

static void on_stray(void *context, const ph_share *share, uint16_t port) {
    ph_forwarding *play = context;
    if (uv_now(play->loop) < play->stray_quiet_until_ms)
        return;
    play->stray_quiet_until_ms = uv_now(play->loop) + STRAY_REPEAT_MS;
    ph_emit_notice(
        play->config.events, "stray_answer",
        "A friend wrote to UDP port %u, and was answered from port %u. Porthole cannot tell that this is the "
        "game's own port, so the answer was dropped. If the game has a setting for it, make it use one port.",
        ph_addr_port(&share->target), port);
}

static void serve(ph_forwarding *play, player *guest) {
    static const ph_host_ports_callbacks callbacks = {on_refused, on_stray};
    if (is_hosting(play) && !guest->exit) {
        guest->exit = ph_host_ports_new(play->loop, ph_member_link(guest->member), &play->shares, &callbacks, play);
    } else if (!is_hosting(play)) {
        ph_host_ports_close(guest->exit);
        guest->exit = NULL;
    }
    ph_buf message = {0};
    ph_host_notice_put(&message, &play->ours);
    ph_room_send(guest->member, PH_LANE_FORWARDING, ph_buf_bytes(&message));
    ph_buf_free(&message);
}

static void serve_all(ph_forwarding *play) {
    player *each;
    LIST_FOREACH (each, &play->players, entry)
        serve(play, each);
    settle_soon(play);
}

static void on_entered(void *context) {
    ph_forwarding *play = context;
    if (!play->host && !is_hosting(play) && !play->vacated && !play->away_told)
        ph_timer_after(play->away, 2 * TELL_AWAY_MS);
}

static void on_joined(void *context, ph_member *member) {
    ph_forwarding *play = context;
    player *made = ph_alloc(sizeof *made);
    made->member = member;
    LIST_INSERT_HEAD(&play->players, made, entry);
    if (is_hosting(play))
        serve(play, made);
}

static void forget(ph_forwarding *play, player *gone) {
    if (gone == play->host)
        lead(play, NULL);
    ph_host_ports_close(gone->exit);
    LIST_REMOVE(gone, entry);
    free(gone);
}

static void on_left(void *context, ph_member *member, bool said_goodbye PH_UNUSED) {
    ph_forwarding *play = context;
    forget(play, find(play, member));
    settle_soon(play);
}

static void on_message(void *context, ph_member *member, ph_lane lane, ph_bytes message) {
    ph_forwarding *play = context;
    ph_host_notice claim;
    if (lane != PH_LANE_FORWARDING || !ph_host_notice_parse(message, &claim))
        return;
    player *from = find(play, member);
    ph_member_info info = ph_member_describe(member);
    ph_code theirs = ph_code_found(info.key, claim.founder_seed);
    from->claim = claim;
    from->founded = ph_code_equal(&theirs, &play->config.code);
    LIST_REMOVE(from, entry);
    LIST_INSERT_HEAD(&play->players, from, entry);
    settle_soon(play);
}

ph_forwarding *ph_forwarding_new(uv_loop_t *loop, ph_room *room, const ph_forwarding_config *config) {
    static const ph_room_observer observer = {
        .entered = on_entered, .joined = on_joined, .left = on_left, .message = on_message};
    ph_forwarding *play = ph_alloc(sizeof *play);
    play->loop = loop;
    play->config = *config;
    play->settle = ph_timer_new(loop, settle, play);
    play->away = ph_timer_new(loop, tell_away, play);
    play->guest_ports = ph_guest_ports_new(loop, config->listen, config->listen_count);
    ph_room_observe(room, &observer, play);
    return play;
}

void ph_forwarding_close(ph_forwarding *play) {
    if (!play)
        return;
    for (player *each = LIST_FIRST(&play->players), *next; each; each = next) {
        next = LIST_NEXT(each, entry);
        forget(play, each);
    }
    ph_guest_ports_close(play->guest_ports);
    ph_port_monitor_close(play->monitor);
    ph_lan_watch_close(play->watch);
    ph_timer_close(play->settle);
    ph_timer_close(play->away);
    free(play);
}

static void shut_ports(ph_forwarding *play) {
    play->vacated = true;
    play->ports_open = play->away_told = false;
    lead(play, NULL);
    ph_guest_ports_shut(play->guest_ports);
}

/* The first share leads to the world that is open to LAN on its port; or, if we follow, to the newest on any. */
static void share(ph_forwarding *play) {
    ph_share *first = play->shares.items;
    const ph_beacon *world = NULL;
    play->shares = play->given;
    for (size_t i = 0; ph_lan_watch_world(play->watch, i); i++)
        if (play->config.follows_minecraft || ph_lan_watch_world(play->watch, i)->port == ph_addr_port(&first->target))
            world = ph_lan_watch_world(play->watch, i);
    if (world)
        first->target = ph_addr_with_port(&first->target, world->port);
    ph_text_clean(play->ours.lan_title, sizeof play->ours.lan_title, ph_text_bytes(world ? world->name : ""));
    ph_port_monitor_close(play->monitor);
    play->monitor = ph_port_monitor_new(play->loop, &play->shares, play->config.events);
    serve_all(play);
}

static void on_lan_world(void *context, const ph_beacon *world, bool is_open) {
    ph_forwarding *play = context;
    bool is_shared = world->port == ph_addr_port(&play->shares.items[0].target);
    if (!is_shared && !(is_open && play->config.follows_minecraft))
        return;
    share(play);
    if (is_open)
        ph_emit_notice(play->config.events, "lan_world", "Sharing \"%s\", which Minecraft has open on port %u.",
                       world->name, world->port);
}

void ph_forwarding_host(ph_forwarding *play, const ph_shares *shares,
                        const uint8_t founder_seed[PH_FOUNDER_SEED_BYTES]) {
    shut_ports(play);
    play->given = *shares;
    play->ours = (ph_host_notice){.port_count = shares->count};
    for (size_t i = 0; i < shares->count; i++) {
        play->ours.ports[i].udp = shares->items[i].udp;
        play->ours.ports[i].port = shares->items[i].port;
    }
    memcpy(play->ours.game, play->config.game, sizeof play->ours.game);
    memcpy(play->ours.founder_seed, founder_seed, PH_FOUNDER_SEED_BYTES);
    if (!play->watch && !shares->items[0].udp && ph_share_is_local(shares->items))
        play->watch = ph_lan_watch_new(play->loop, on_lan_world, play);
    share(play);
    if (play->config.reachable)
        play->config.reachable(play->config.context, play->config.game, &shares->items[0].target);
}

void ph_forwarding_stop_hosting(ph_forwarding *play) {
    if (!is_hosting(play))
        return;
    play->ours = (ph_host_notice){0};
    serve_all(play);
    ph_port_monitor_close(play->monitor);
    ph_lan_watch_close(play->watch);
    play->monitor = NULL;
    play->watch = NULL;
}

void ph_forwarding_players(ph_forwarding *forwarding, void (*visit)(void *context, const char *name), void *context) {
    player *each;
    LIST_FOREACH (each, &forwarding->players, entry)
        if (each->exit && ph_host_ports_take_used(each->exit))
            visit(context, ph_member_describe(each->member).name);
}

void ph_forwarding_trust(ph_forwarding *play, const ph_node_id *host) {
    play->has_trusted = true;
    play->trusted = host ? *host : (ph_node_id){0};
    play->vacated = false;
    settle_soon(play);
}

void ph_forwarding_vacate(ph_forwarding *play, ph_shares *shares) {
    *shares = *ph_guest_ports_ports(play->guest_ports);
    for (ph_share *each = shares->items; each < shares->items + shares->count; each++)
        *each = ph_share_local(each->udp, each->port, ph_addr_port(&each->target));
    shut_ports(play);
}

json_t *ph_forwarding_describe(const ph_forwarding *play) {
    ph_member_info host = play->host ? ph_member_describe(play->host->member) : (ph_member_info){0};
    return json_pack("{sb so so}", "hosting", is_hosting(play), "host",
                     play->host ? ph_json_hex(&host.id, sizeof host.id) : json_null(), "ports", ports_json(play));
}
