/* What the three files of a session share. For those alone. */
#pragma once

#include "io/timer.h"
#include "os/named_lock.h"
#include "room/room_mesh.h"
#include "session/connect_hint.h"
#include "session/session.h"
#include "world/worker.h"
#include "world/world_use.h"

struct ph_session {
    uv_loop_t *loop;
    ph_session_config config;
    char *texts[3]; /* what the config points to */
    ph_plan *plan;  /* NULL while a task has it */
    bool is_settled, offers;
    char game[PH_GAME_NAME_BYTES];
    ph_shares shares; /* a host's */
    ph_connect_hint hint;
    ph_worker *worker;
    ph_room_record record;
    bool is_filing; /* a binding that a member sent; it stays set if that failed, so that it is tried once */
    bool is_stopping, follows_minecraft;
    uint8_t seed[PH_FOUNDER_SEED_BYTES];
    ph_named_lock *lock; /* on this node's place in the room */
    ph_world_use *use;
    char *made; /* the highest folder that was made for a new save, or NULL */
    ph_conditions conditions;
    ph_room *room;
    ph_forwarding *forwarding;
    ph_room_mesh *mesh;
    ph_hosting *hosting; /* once the room has been entered */
    ph_timer *end;
    ph_error error;
};

/* session.c. The context is the session. */
/* Keeps the first error, and leaves gently. */
void ph_session_fail(void *context, const ph_error *error);
/* Nothing is left to wait for. `error` may be NULL. */
void ph_session_end(void *context, const ph_error *error);

/* preparation.c */
/* Leads to ph_session_enter_room, or to ph_session_fail. */
void ph_session_prepare(ph_session *session);
/* Of record.binding, which a member has sent. Leads to ph_session_take_up_binding, unless it fails. */
void ph_session_file_binding(ph_session *session);
void ph_session_note_server(ph_session *session);
/* Removes the folder that was made for a new save, if the game has written nothing there. */
void ph_session_abandon_new_save(ph_session *session);

/* room_entry.c */
void ph_session_enter_room(ph_session *session);
/* Passes it on to the members, and starts keeping its world. */
void ph_session_take_up_binding(ph_session *session);
