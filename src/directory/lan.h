/* Finding a room from a bare code, on the LAN and on this machine: its server, or else its members themselves. */
#pragma once

#include "base/addr.h"
#include "directory/invite.h"
#include "wire/lan.h"

#include <uv.h>

typedef struct ph_lan_answer ph_lan_answer;
typedef struct ph_lan_search ph_lan_search;

/* Somebody who has the code has a member's socket there. It may be ourselves. This closes nothing. */
typedef void ph_lan_met_fn(void *context, const ph_node_id *node, const ph_addr *address);

/* What the pointers lead to must outlive it. */
typedef struct {
    const char *room_id;
    const ph_room_keys *keys;
    /* Fills in what there is to offer now: a SERVER, a card, both or neither. The card goes to a searcher who has one
     * too. A server on loopback is offered as its port at whichever of this machine's addresses was asked. */
    void (*place)(void *context, char server[PH_SERVER_BYTES], ph_lan_card *card);
    ph_lan_met_fn *met;
    void *context;
} ph_lan_answer_config;

/* It never fails: it keeps trying interfaces as they come and go. */
ph_lan_answer *ph_lan_answer_new(uv_loop_t *loop, const ph_lan_answer_config *config);
/* NULL is fine. */
void ph_lan_answer_close(ph_lan_answer *answer);

/* What the pointers lead to must outlive it. */
typedef struct {
    const char *room_id;
    const ph_room_keys *keys;
    ph_lan_card card;
    bool brief; /* for a search that is repeated anyway */
    ph_lan_met_fn *met;
    /* Once, from the loop, within 1.5 s: with a SERVER, or with NULL and PH_ERR_NO_SUCH_ROOM or PH_ERR_WRONG_CODE,
     * whether or not members were met. The search must still be closed, which this may do. */
    void (*done)(void *context, const char *server, const ph_error *error);
    void *context;
} ph_lan_search_config;

ph_lan_search *ph_lan_search_new(uv_loop_t *loop, const ph_lan_search_config *config);
/* No callback follows. NULL is fine. */
void ph_lan_search_close(ph_lan_search *search);
