#include "directory/room_attempt.h"

#include "base/stretch.h"
#include "io/blocking.h"
#include "io/timer.h"

#include <sodium.h>
#include <stdio.h>

#define ANSWER_TIMEOUT_MS 6000

struct ph_room_attempt {
    uv_loop_t *loop;
    ph_room_credentials *credentials;
    const ph_room_attempt_callbacks *callbacks;
    void *context;
    ph_conn *conn;
    ph_timer *deadline;
    uint64_t asked_ms, rtt_ms;
    bool answered;
    ph_room_frame challenge; /* of no type until it has come */
    ph_blocking *stretching;
};

void ph_room_attempt_close(ph_room_attempt *attempt) {
    if (!attempt)
        return;
    ph_conn_close(attempt->conn);
    ph_blocking_close(attempt->stretching);
    ph_timer_close(attempt->deadline);
    free(attempt);
}

bool ph_room_attempt_has_answered(const ph_room_attempt *attempt) {
    return attempt->answered;
}

static void fail(ph_room_attempt *attempt, const ph_error *error) {
    ph_room_attempt was = *attempt;
    ph_room_attempt_close(attempt);
    was.callbacks->failed(was.context, error);
}

static int explain_refusal(const ph_room_credentials *me, ph_refusal reason, ph_error *error) {
    switch (reason) {
    case PH_REFUSAL_NO_SUCH_ROOM:
        return ph_fail(error, PH_ERR_NO_SUCH_ROOM,
                       "There is no room %s on %s. Check the code, and that your friend is still hosting.", me->room_id,
                       me->server);
    case PH_REFUSAL_WRONG_CODE:
        return ph_fail(
            error, PH_ERR_WRONG_CODE,
            "The room %s is there, but the rest of the code is wrong. Ask for the invite again, and paste it.",
            me->room_id);
    case PH_REFUSAL_WRONG_PASSWORD:
        return ph_fail_because(error, PH_ERR_WRONG_PASSWORD, "server_password", "%s %s. Ask its owner for it.",
                               me->server,
                               me->password ? "has another password" : "wants a password for creating rooms");
    case PH_REFUSAL_ROOM_FULL:
        return ph_fail(error, PH_ERR_REFUSED, "The room %s is full. Try again when someone has left.", me->room_id);
    case PH_REFUSAL_SERVER_FULL:
        return ph_fail(error, PH_ERR_REFUSED, "%s has no space for more rooms. Try later, or use another server.",
                       me->server);
    case PH_REFUSAL_ADDRESS_LIMIT:
        return ph_fail(
            error, PH_ERR_REFUSED,
            "%s has had too many rooms, connections or wrong passwords from your address. Close some, or try "
            "again in a minute.",
            me->server);
    case PH_REFUSAL_PRIVATE:
        return ph_fail_because(error, PH_ERR_REFUSED, "private_server",
                               "%s is a player's own machine, and holds only their room.", me->server);
    case PH_REFUSAL_VERSION:
        return ph_fail(error, PH_ERR_TOO_NEW, "%s no longer serves this version of Porthole. Please upgrade.",
                       me->server);
    default:
        return ph_fail(error, PH_ERR_REFUSED, "%s refused entry (reason %d). A newer Porthole may know why.",
                       me->server, reason);
    }
}

static void on_failed(void *context, int status) {
    ph_room_attempt *attempt = context;
    ph_error error;
    ph_error_set(&error, PH_ERR_SERVER_UNREACHABLE,
                 "Cannot reach the server %s: %s. Check its address, that it is running, and that no firewall blocks "
                 "its TCP port.",
                 attempt->credentials->server, status == UV_EOF ? "it closed the connection" : uv_strerror(status));
    fail(attempt, &error);
}

static void on_deadline(void *context) {
    on_failed(context, UV_ETIMEDOUT);
}

static void on_connected(void *context) {
    ph_room_attempt *attempt = context;
    attempt->asked_ms = uv_now(attempt->loop);
    ph_timer_after(attempt->deadline, ANSWER_TIMEOUT_MS);
}

static bool needs_password(const ph_room_attempt *attempt) {
    return attempt->credentials->password && attempt->challenge.flags & PH_ROOM_WANTS_PASSWORD;
}

static void answer(ph_room_attempt *attempt) {
    const ph_room_credentials *me = attempt->credentials;
    ph_room_frame enter = {.type = PH_ROOM_ENTER, .flags = me->create ? PH_ROOM_CREATE : 0, .node = me->node};
    snprintf(enter.room.id, sizeof enter.room.id, "%s", me->room_id);
    memcpy(enter.ticket, me->ticket, sizeof enter.ticket);
    ph_room_enter_sign(&enter, attempt->challenge.nonce, &me->room_key, &me->node_key,
                       needs_password(attempt) ? me->password_key : NULL);
    ph_buf out = {0};
    ph_room_frame_put(&out, &enter);
    ph_conn_write(attempt->conn, ph_buf_bytes(&out));
    ph_buf_free(&out);
    attempt->answered = true;
}

typedef struct {
    char *password;
    uint8_t salt[PH_ROOM_SALT_BYTES], key[32];
} stretching;

static void stretch(void *data) {
    stretching *s = data;
    ph_stretch(s->key, ph_text_bytes(s->password), s->salt);
}

static void release(void *data) {
    stretching *s = data;
    sodium_memzero(s->password, strlen(s->password));
    free(s->password);
}

static void on_stretched(void *context, void *data) {
    ph_room_attempt *attempt = context;
    const stretching *s = data;
    ph_room_credentials *me = attempt->credentials;
    attempt->stretching = NULL;
    memcpy(me->salt, s->salt, sizeof me->salt);
    memcpy(me->password_key, s->key, sizeof me->password_key);
    me->password_stretched = true;
    answer(attempt);
}

static void take_challenge(ph_room_attempt *attempt, const ph_room_frame *challenge) {
    const ph_room_credentials *me = attempt->credentials;
    attempt->challenge = *challenge;
    attempt->rtt_ms = uv_now(attempt->loop) - attempt->asked_ms;
    if (!needs_password(attempt) ||
        (me->password_stretched && memcmp(me->salt, challenge->salt, sizeof me->salt) == 0)) {
        answer(attempt);
        return;
    }
    stretching s = {.password = ph_strdup(me->password)};
    memcpy(s.salt, challenge->salt, sizeof s.salt);
    ph_blocking_task task = {.work = stretch, .done = on_stretched, .release = release, .context = attempt};
    attempt->stretching = ph_blocking_start(attempt->loop, &task, &s, sizeof s);
}

static void succeed(ph_room_attempt *attempt, const ph_room_frame *entered) {
    /* UDP has the port number that was dialled, which a router in front of the server may have changed. */
    ph_room_entry entry = {.udp = ph_conn_peer(attempt->conn),
                           .second_probe_port = entered->second_probe_port,
                           .observed = entered->observed};
    memcpy(entry.token, entered->token, sizeof entry.token);
    memcpy(attempt->credentials->ticket, entered->ticket, sizeof entered->ticket);
    ph_room_attempt was = *attempt;
    attempt->conn = NULL;
    ph_room_attempt_close(attempt);
    was.callbacks->entered(was.context, was.conn, &entry, was.rtt_ms);
}

static size_t on_input(void *context, ph_bytes bytes) {
    ph_room_attempt *attempt = context;
    ph_bytes rest = bytes;
    ph_room_frame frame;
    ph_error error;
    int taken;
    while ((taken = ph_room_frame_take(&rest, &frame)) > 0) {
        if (frame.type == PH_ROOM_CHALLENGE && !attempt->challenge.type) {
            take_challenge(attempt, &frame);
        } else if (frame.type == PH_ROOM_ENTERED && attempt->answered) {
            succeed(attempt, &frame);
            break;
        } else if (frame.type == PH_ROOM_REFUSED) {
            explain_refusal(attempt->credentials, frame.reason, &error);
            fail(attempt, &error);
            break;
        }
    }
    if (taken < 0) {
        ph_error_set_because(&error, PH_ERR_SERVER_UNREACHABLE, "frp_server",
                             "%s answers, but not as a Porthole server. Check its address and port.",
                             attempt->credentials->server);
        fail(attempt, &error);
    }
    return bytes.len - rest.len;
}

ph_room_attempt *ph_room_attempt_new(uv_loop_t *loop, ph_room_credentials *credentials, const ph_addr *addrs,
                                     size_t count, uint64_t connect_timeout_ms,
                                     const ph_room_attempt_callbacks *callbacks, void *context) {
    static const ph_conn_callbacks on_conn = {.connected = on_connected, .input = on_input, .failed = on_failed};
    ph_room_attempt *attempt = ph_alloc(sizeof *attempt);
    *attempt = (ph_room_attempt){.loop = loop, .credentials = credentials, .callbacks = callbacks, .context = context};
    attempt->deadline = ph_timer_new(loop, on_deadline, attempt);
    ph_timer_after(attempt->deadline, connect_timeout_ms);
    attempt->conn = ph_conn_connect(loop, addrs, count, NULL, &on_conn, attempt);
    ph_conn_write(attempt->conn, (ph_bytes){(const uint8_t *)PH_ROOM_PREFACE, PH_ROOM_PREFACE_BYTES});
    return attempt;
}
