/* One `host` or one `join`, from start to end. It prints nothing itself, and a process may hold several. */
#pragma once

#include "base/stop.h"
#include "session/hosting.h"

typedef struct ph_session ph_session;

/* Everything is copied, but `self`, `events` and the budget must outlive it. */
typedef struct {
    const ph_local_node *self;
    const ph_events *events;
    bool hosts;
    bool only_keeps;    /* a daemon's: no local ports, and it holds the room open however long its server is away */
    const char *server; /* the user's own setting, or NULL */
    const char *password;
    ph_path_options paths;
    ph_hosting_options hosting; /* less what ph_plan_fill_options sets */
    const json_t *choices;      /* as in ph_plan; they have been checked. May be NULL */
    ph_copy_options copy;

    bool new_code;
    uint16_t own_server_port;

    ph_invite invite; /* a guest's, unless the choices name a world */

    /* The room has turned out to keep this world. May be NULL. */
    void (*world_known)(void *context, const ph_world *world);
    /* Once, from the loop, and the session is then freed. `error` is NULL after a clean stop. */
    void (*ended)(void *context, const ph_error *error);
    void *context;
} ph_session_config;

ph_session *ph_session_start(uv_loop_t *loop, const ph_session_config *config);
/* Leaves. Asking again changes nothing, unless the level is higher. `ended` follows. */
void ph_session_stop(ph_session *session, ph_stop_level level);

/* Makes a version, as the user names it, the newest for everyone; "newest" keeps the line that goes on. Either settles
 * every fork. A running game is saved, stopped and started on it. Event `used`. */
void ph_session_use(ph_session *session, const char *version, ph_completion completion);
/* Both are for the host, and complete once somebody else holds its last version. `person` may be NULL. */
void ph_session_handover(ph_session *session, const char *person, ph_completion completion);
void ph_session_close_world(ph_session *session, ph_completion completion);
/* Types a line at the game's console. */
int ph_session_console(ph_session *session, const char *line, ph_error *error);
void ph_session_set_copy_limit(ph_session *session, bool copies, uint64_t max_bytes);

/* The fields of the `room` event. */
json_t *ph_session_describe(const ph_session *session);
