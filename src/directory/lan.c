#include "directory/lan.h"

#include "base/log.h"
#include "base/rate.h"
#include "directory/server_name.h"
#include "io/timer.h"
#include "os/interfaces.h"
#include "os/udp.h"
#include "wire/lan.h"

#include <sodium.h>

enum {
    LAN_PORT = 25608,
    REOPEN_MS = 5000,
    ANSWERS_PER_SECOND = 200,
    SEARCH_EVERY_MS = 150, /* Wi-Fi does not repeat a lost broadcast */
    SEARCH_ROUNDS = 9,
    BRIEF_ROUNDS = 2,
};

struct ph_lan_answer {
    uv_loop_t *loop;
    ph_udp *udp;
    ph_timer *reopen;
    ph_lan_answer_config config;
    ph_rate rate;
};

/* False if there is nothing to offer. `theirs` is NULL for a search with the wrong key. */
static bool choose_place(const ph_lan_answer *answer, const ph_lan_card *theirs, ph_lan_place *place) {
    ph_lan_card ours = {0};
    ph_server_name name;
    ph_addr addr;
    *place = (ph_lan_place){0};
    answer->config.place(answer->config.context, place->server, &ours);
    if (ours.port && (!theirs || theirs->port)) {
        *place = (ph_lan_place){.card = ours};
        return true;
    }
    /* A neighbour must not be sent to its own loopback. */
    if (ph_server_name_split(&name, place->server) && ph_addr_parse(&addr, name.host, 0) && ph_addr_is_loopback(&addr))
        *place = (ph_lan_place){.port = name.port};
    return place->port || *place->server;
}

static void on_search(void *context, ph_udp *udp, ph_udp_batch *batch) {
    ph_lan_answer *answer = context;
    const ph_lan_answer_config *config = &answer->config;
    uint8_t nonce[PH_LAN_NONCE_BYTES], out[PH_LAN_DATAGRAM_BYTES];
    for (ph_bytes datagram = {0}; ph_udp_next(batch, &datagram);) {
        ph_lan_card card;
        ph_lan_place place;
        ph_lan_verdict verdict = ph_lan_search_parse(datagram, config->room_id, config->keys->lan, nonce, &card);
        if (verdict == PH_LAN_UNRELATED || !choose_place(answer, verdict == PH_LAN_MATCH ? &card : NULL, &place) ||
            !ph_rate_take(&answer->rate, 1, ANSWERS_PER_SECOND, ANSWERS_PER_SECOND, uv_now(answer->loop)))
            continue;
        ph_lan_answer_put(out, nonce, config->keys->lan, verdict == PH_LAN_MATCH ? &place : NULL);
        ph_udp_send_to(udp, &batch->remote, (ph_bytes){out, sizeof out});
        ph_addr searcher = ph_addr_with_port(&batch->remote, card.port);
        if (card.port && place.card.port)
            config->met(config->context, &card.node, &searcher);
    }
}

/* Searches go to broadcast and all-hosts addresses, which one socket hears on every interface without joining. */
static void open_answer(void *context) {
    static const ph_udp_callbacks on_udp = {.received = on_search};
    ph_lan_answer *answer = context;
    ph_addr any = ph_addr_of((ph_bytes){(const uint8_t[4]){0}, 4}, LAN_PORT);
    ph_error error;
    if (ph_udp_open(answer->loop, &any, PH_UDP_SHARE_PORT, &on_udp, answer, &answer->udp, &error)) {
        ph_log("cannot answer searches on the LAN: %s", error.message);
        ph_timer_after(answer->reopen, REOPEN_MS);
    }
}

ph_lan_answer *ph_lan_answer_new(uv_loop_t *loop, const ph_lan_answer_config *config) {
    ph_lan_answer *answer = ph_alloc(sizeof *answer);
    *answer = (ph_lan_answer){.loop = loop, .config = *config};
    answer->reopen = ph_timer_new(loop, open_answer, answer);
    open_answer(answer);
    return answer;
}

void ph_lan_answer_close(ph_lan_answer *answer) {
    if (!answer)
        return;
    ph_udp_close(answer->udp);
    ph_timer_close(answer->reopen);
    free(answer);
}

struct ph_lan_search {
    ph_udp *udp;
    ph_timer *timer;
    ph_lan_search_config config;
    uint8_t nonce[PH_LAN_NONCE_BYTES];
    int rounds;
    bool wrong_key; /* anyone can say so, so the search goes on */
};

static void conclude(ph_lan_search *search, const char *server, const ph_error *error) {
    ph_udp_close(search->udp);
    search->udp = NULL;
    ph_timer_at(search->timer, PH_NEVER);
    search->config.done(search->config.context, server, error);
}

static void on_answer(void *context, ph_udp *udp PH_UNUSED, ph_udp_batch *batch) {
    ph_lan_search *search = context;
    for (ph_bytes datagram = {0}; ph_udp_next(batch, &datagram);) {
        ph_lan_place place;
        ph_lan_verdict verdict = ph_lan_answer_parse(datagram, search->nonce, search->config.keys->lan, &place);
        search->wrong_key |= verdict == PH_LAN_WRONG_KEY;
        if (verdict != PH_LAN_MATCH)
            continue;
        if (place.card.port) {
            ph_addr member = ph_addr_with_port(&batch->remote, place.card.port);
            search->config.met(search->config.context, &place.card.node, &member);
            continue;
        }
        char server[PH_SERVER_BYTES];
        ph_addr answerer = ph_addr_with_port(&batch->remote, place.port);
        if (!*place.server)
            ph_addr_text(place.server, &answerer);
        if (ph_server_name_parse(server, place.server, NULL) == 0) {
            conclude(search, server, NULL);
            return;
        }
    }
}

static void ask(ph_lan_search *search, const ph_interface *from, ph_addr to) {
    uint8_t out[PH_LAN_DATAGRAM_BYTES];
    ph_lan_search_put(out, search->nonce, search->config.room_id, search->config.keys->lan, &search->config.card);
    /* The source address picks the interface, with or without a route. */
    ph_udp_send(search->udp, &(ph_udp_batch){.remote = ph_addr_with_port(&to, LAN_PORT),
                                             .local = from->address,
                                             .data = out,
                                             .len = sizeof out});
}

/* This machine first, then IPv4, and IPv6 only once those have had a round to answer. */
static void ask_everywhere(ph_lan_search *search) {
    static const uint8_t loopback_all[4] = {127, 255, 255, 255}, all_v4[4] = {224, 0, 0, 1};
    static const uint8_t all_v6[16] = {0xff, 2, [15] = 1};
    ph_interface interfaces[PH_MAX_INTERFACES];
    size_t count = ph_interfaces_list(interfaces);
    ask(search, &(ph_interface){.address = ph_addr_loopback(AF_INET, 0)}, ph_addr_of((ph_bytes){loopback_all, 4}, 0));
    for (const ph_interface *each = interfaces; each < interfaces + count; each++) {
        if (ph_addr_is_loopback(&each->address))
            continue;
        if (ph_addr_is_set(&each->broadcast))
            ask(search, each, each->broadcast);
        if (each->address.any.sa_family == AF_INET) {
            ask(search, each, ph_addr_of((ph_bytes){all_v4, 4}, 0));
        } else if (search->rounds > 0) {
            ph_addr group = ph_addr_of((ph_bytes){all_v6, 16}, 0);
            group.v6.sin6_scope_id = each->index;
            ask(search, each, group);
        }
    }
}

static void on_round(void *context) {
    ph_lan_search *search = context;
    if (search->udp && search->rounds < (search->config.brief ? BRIEF_ROUNDS : SEARCH_ROUNDS)) {
        ask_everywhere(search);
        search->rounds++;
        ph_timer_after(search->timer, SEARCH_EVERY_MS);
        return;
    }
    ph_error error;
    if (search->wrong_key)
        ph_error_set(
            &error, PH_ERR_WRONG_CODE,
            "The room %s is on this network, but the rest of the code is wrong. Ask for it again, and paste it.",
            search->config.room_id);
    else
        ph_error_set(&error, PH_ERR_NO_SUCH_ROOM,
                     "Nobody on this network has the room %s. Check the code and that your friend is still hosting, or "
                     "ask for the whole invite, with the part after \"@\".",
                     search->config.room_id);
    conclude(search, NULL, &error);
}

ph_lan_search *ph_lan_search_new(uv_loop_t *loop, const ph_lan_search_config *config) {
    static const ph_udp_callbacks on_udp = {.received = on_answer};
    ph_lan_search *search = ph_alloc(sizeof *search);
    search->config = *config;
    randombytes_buf(search->nonce, sizeof search->nonce);
    ph_error error;
    if (ph_udp_open(loop, &(ph_addr){0}, PH_UDP_SHARE_PORT, &on_udp, search, &search->udp, &error))
        ph_log("cannot search the LAN: %s", error.message);
    search->timer = ph_timer_new(loop, on_round, search);
    ph_timer_after(search->timer, 0);
    return search;
}

void ph_lan_search_close(ph_lan_search *search) {
    if (!search)
        return;
    ph_udp_close(search->udp);
    ph_timer_close(search->timer);
    free(search);
}
