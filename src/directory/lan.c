#include "directory/lan.h"

#include "base/log.h"
#include "base/rate.h"
#include "directory/server_name.h"
#include "io/timer.h"
#include "os/interfaces.h"
#include "os/udp.h"
#include "wire/lan.h"

#include <sodium.h>
#include <stdio.h>

enum {
    LAN_PORT = 25608,
    REOPEN_MS = 5000,
    ANSWERS_PER_SECOND = 200,
    SEARCH_EVERY_MS = 150, /* Wi-Fi does not repeat a lost broadcast */
    SEARCH_ROUNDS = 9,
};

struct ph_lan_answer {
    uv_loop_t *loop;
    ph_udp *udp;
    ph_timer *reopen;
    char room_id[PH_ROOM_ID_BYTES];
    uint8_t key[32];
    ph_lan_place place;
    ph_rate rate;
};

static void on_search(void *context, ph_udp *udp, ph_udp_batch *batch) {
    ph_lan_answer *answer = context;
    uint8_t nonce[PH_LAN_NONCE_BYTES], out[PH_LAN_DATAGRAM_BYTES];
    for (ph_bytes datagram = {0}; ph_udp_next(batch, &datagram);) {
        ph_lan_verdict verdict = ph_lan_search_parse(datagram, answer->room_id, answer->key, nonce);
        if (verdict == PH_LAN_UNRELATED ||
            !ph_rate_take(&answer->rate, 1, ANSWERS_PER_SECOND, ANSWERS_PER_SECOND, uv_now(answer->loop)))
            continue;
        ph_lan_answer_put(out, nonce, answer->key, verdict == PH_LAN_MATCH ? &answer->place : NULL);
        ph_udp_send_to(udp, &batch->remote, (ph_bytes){out, sizeof out});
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

ph_lan_answer *ph_lan_answer_new(uv_loop_t *loop, const char *room_id, const ph_room_keys *keys, const char *server) {
    ph_lan_answer *answer = ph_alloc(sizeof *answer);
    *answer = (ph_lan_answer){.loop = loop};
    snprintf(answer->room_id, sizeof answer->room_id, "%s", room_id);
    memcpy(answer->key, keys->lan, sizeof answer->key);
    ph_server_name name;
    ph_addr addr;
    /* A neighbour must not be sent to its own loopback. */
    if (ph_server_name_split(&name, server) && ph_addr_parse(&addr, name.host, 0) && ph_addr_is_loopback(&addr))
        answer->place.port = name.port;
    else
        snprintf(answer->place.server, sizeof answer->place.server, "%s", server);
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
    ph_lan_search_done_fn *done;
    void *context;
    char room_id[PH_ROOM_ID_BYTES];
    uint8_t key[32], nonce[PH_LAN_NONCE_BYTES];
    int rounds;
    bool wrong_key; /* anyone can say so, so the search goes on */
};

static void conclude(ph_lan_search *search, const char *server, const ph_error *error) {
    ph_udp_close(search->udp);
    search->udp = NULL;
    ph_timer_at(search->timer, PH_NEVER);
    search->done(search->context, server, error);
}

static void on_answer(void *context, ph_udp *udp PH_UNUSED, ph_udp_batch *batch) {
    ph_lan_search *search = context;
    for (ph_bytes datagram = {0}; ph_udp_next(batch, &datagram);) {
        ph_lan_place place;
        ph_lan_verdict verdict = ph_lan_answer_parse(datagram, search->nonce, search->key, &place);
        search->wrong_key |= verdict == PH_LAN_WRONG_KEY;
        if (verdict != PH_LAN_MATCH)
            continue;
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
    ph_lan_search_put(out, search->nonce, search->room_id, search->key);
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
    if (search->udp && search->rounds < SEARCH_ROUNDS) {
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
            search->room_id);
    else
        ph_error_set(&error, PH_ERR_NO_SUCH_ROOM,
                     "Nobody on this network has the room %s. Check the code and that your friend is still hosting, or "
                     "ask for the whole invite, with the part after \"@\".",
                     search->room_id);
    conclude(search, NULL, &error);
}

ph_lan_search *ph_lan_search_new(uv_loop_t *loop, const char *room_id, const ph_room_keys *keys,
                                 ph_lan_search_done_fn *done, void *context) {
    static const ph_udp_callbacks on_udp = {.received = on_answer};
    ph_lan_search *search = ph_alloc(sizeof *search);
    *search = (ph_lan_search){.done = done, .context = context};
    snprintf(search->room_id, sizeof search->room_id, "%s", room_id);
    memcpy(search->key, keys->lan, sizeof search->key);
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
