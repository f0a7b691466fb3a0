/* Takes `use`, `handover` and `close` to the hosting machine, one at a time. Whoever asked hears what happens until
 * the request has taken effect. */
#pragma once

#include "base/completion.h"
#include "hosting/machine.h"

#include <uv.h>

typedef struct ph_user_request ph_user_request;

/* What the pointers lead to must outlive it. */
typedef struct {
    ph_machine *machine;
    const ph_events *events;
    /* Brings the machine up to date with the game, has it updated soon, and gives the room as it is. */
    ph_machine_view (*catch_up)(void *context);
    void *context;
} ph_user_request_config;

ph_user_request *ph_user_request_new(uv_loop_t *loop, const ph_user_request_config *config);
/* NULL is fine. */
void ph_user_request_close(ph_user_request *request);
/* Leads to the configured events, and to whoever is waiting. */
const ph_events *ph_user_request_events(const ph_user_request *request);

/* As in session/session.h. `world` is NULL in a room that has none. */
void ph_user_request_use(ph_user_request *request, const ph_world *world, const char *version,
                         ph_completion completion);
void ph_user_request_hand_over(ph_user_request *request, const char *person, ph_completion completion);
void ph_user_request_close_world(ph_user_request *request, ph_completion completion);

/* For PH_DO_REPLY. `newest` is the version that goes on. */
void ph_user_request_reply(ph_user_request *request, const ph_head *newest, const ph_error *error);
/* After each update of the machine. `error` is the one with which the session is ending, or NULL. */
void ph_user_request_update(ph_user_request *request, const ph_error *error);
