#include "frp/game.h"

#include "base/text.h"
#include "directory/server_name.h"
#include "frp/frp_tunnel.h"
#include "frp/frs1_stream.h"
#include "frp/signalling.h"
#include "io/conn.h"
#include "io/timer.h"
#include "wire/probe.h"

#include <sodium.h>
#include <stdio.h>

enum {
    /* These four are frp-sh's. */
    PUNCH_GAP_MS = 60,
    PUNCH_MS = 3000,
    LATE_DIRECT_MS = 400,
    RELAY_PORT = 8081,
    RELAY_ANSWER_MS = 10000, /* time for TCP to repeat a lost SYN three times */
    MAX_LINE_BYTES = 64,
    LINGER_MS = 1000, /* for the last frame to leave */
};

typedef enum { SIGNALLING, PUNCHING, CALLING_RELAY, LATE_CHECK, DIRECT, RELAYED } phase;

struct ph_frp_game {
    uv_loop_t *loop;
    ph_frp_config config;
    phase phase;
    ph_udp *socket;
    ph_frp_signalling *signalling;
    ph_frp_tunnel *tunnel;
    ph_conn *relay;
    ph_frs1 stream;
    ph_timer *timer;
    ph_addr ours, theirs;
    char token[PH_PROBE_TOKEN_BYTES];
    uint64_t asked_ms, punch_until_ms;
    bool stopping;
    ph_error error;
};

void ph_frp_game_stop(ph_frp_game *game) {
    if (game->phase == DIRECT)
        ph_frs1_finish(&game->stream, game->stopping ? 0 : uv_now(game->loop));
    game->stopping = true;
    ph_timer_after(game->timer, 0);
}

static void destroy(ph_frp_game *game) {
    ph_frp_tunnel_close(game->tunnel);
    ph_frp_signalling_close(game->signalling);
    ph_conn_finish(game->relay, LINGER_MS);
    ph_udp_close(game->socket);
    ph_frs1_free(&game->stream);
    ph_timer_close(game->timer);
    game->config.ended(game->config.context, game->error.code ? &game->error : NULL);
    free(game);
}

static void begin_session(ph_frp_game *game, phase how) {
    const ph_events *events = game->config.events;
    game->phase = how;
    if (how == RELAYED && game->config.key)
        ph_emit_notice(events, "plaintext_relay", "frp-sh's relay carries everything unencrypted, even with a key.");
    ph_emit(events, "path",
            json_pack("{ss ss sI}", "node", game->config.room_id ? "host" : "guest", "kind",
                      how == DIRECT ? "punched" : "relayed", "rtt_ms",
                      (json_int_t)(uv_now(game->loop) - game->asked_ms)),
            how == DIRECT ? "Connected directly." : "Connected through the relay.");
    ph_addr local = ph_frp_tunnel_address(game->tunnel);
    char ip[PH_ADDR_TEXT_BYTES], text[PH_ADDR_TEXT_BYTES];
    if (game->config.room_id) /* the host's port is never told */
        ph_emit(events, "listening",
                json_pack("{s[{ss sn ss si}]}", "ports", "protocol", "tcp", "remote", "address",
                          ph_addr_ip_text(ip, &local), "port", ph_addr_port(&local)),
                "In your game, connect to:\n    %s", ph_addr_text(text, &local));
    ph_frp_tunnel_start(game->tunnel);
}

static void tell_left(ph_frp_game *game) {
    if (!game->stopping)
        ph_emit_notice(game->config.events, "session_over", "The other side has ended the session.");
    game->stopping = true;
    ph_timer_after(game->timer, 0);
}

static size_t take_relay_line(ph_frp_game *game, ph_bytes bytes) {
    const uint8_t *end = memchr(bytes.data, '\n', bytes.len);
    if (!end && bytes.len < MAX_LINE_BYTES)
        return 0;
    char line[MAX_LINE_BYTES];
    size_t len = end ? (size_t)(end - bytes.data) : bytes.len;
    ph_text_clean(line, sizeof line, (ph_bytes){bytes.data, len - (len && bytes.data[len - 1] == '\r')});
    ph_conn_pause(game->relay);
    if (strcmp(line, "OK") != 0 && strcmp(line, "WAIT") != 0) {
        ph_error_set_because(&game->error,
                             strcmp(line, "ERROR ROOM_EXPIRED") == 0 ? PH_ERR_NO_SUCH_ROOM : PH_ERR_REFUSED,
                             "frp_relay", "The relay answered \"%s\". Start both sides again.", line);
        ph_frp_game_stop(game);
        return bytes.len;
    }
    game->phase = LATE_CHECK;
    game->asked_ms += game->config.room_id && !game->config.relay_only ? LATE_DIRECT_MS : 0;
    ph_timer_after(game->timer, game->config.room_id && !game->config.relay_only ? LATE_DIRECT_MS : 0);
    return len + 1;
}

static size_t on_relay_input(void *context, ph_bytes bytes) {
    ph_frp_game *game = context;
    if (game->phase == CALLING_RELAY)
        return take_relay_line(game, bytes);
    size_t used = ph_frp_tunnel_input(game->tunnel, bytes);
    if (used < bytes.len)
        ph_conn_pause(game->relay);
    return used;
}

static void on_relay_drained(void *context) {
    ph_frp_tunnel_writable(((ph_frp_game *)context)->tunnel);
}

static void on_relay_failed(void *context, int status) {
    ph_frp_game *game = context;
    if (game->phase == RELAYED) {
        tell_left(game);
        return;
    }
    ph_error_set_because(&game->error, PH_ERR_SERVER_UNREACHABLE, "frp_relay",
                         "No direct path, and the relay cannot be reached: %s.", uv_strerror(status));
    ph_frp_game_stop(game);
}

static void call_relay(ph_frp_game *game) {
    static const ph_conn_callbacks callbacks = {
        .input = on_relay_input, .drained = on_relay_drained, .failed = on_relay_failed};
    ph_server_name name;
    ph_server_name_split(&name, game->config.server);
    name.port = RELAY_PORT;
    if (game->config.relay)
        ph_host_port_split(game->config.relay, name.host, &name.port);
    char *hello =
        ph_format("HELLO %s %s\r\n", ph_frp_signalling_room(game->signalling), game->config.room_id ? "GUEST" : "HOST");
    game->phase = CALLING_RELAY;
    game->asked_ms = uv_now(game->loop);
    game->relay = ph_conn_connect_name(game->loop, name.host, name.port, &callbacks, game);
    ph_conn_write(game->relay, ph_text_bytes(hello));
    ph_timer_after(game->timer, RELAY_ANSWER_MS);
    free(hello);
}

static void punch(ph_frp_game *game) {
    uint8_t space[PH_PROBE_MAX_BYTES];
    ph_bytes datagram = ph_probe_put(space, "PUNCH", game->token);
    for (int i = 0; i <= 2 * (int)game->config.spread; i++) {
        int port = ph_addr_port(&game->theirs) + (i % 2 ? -(i + 1) / 2 : i / 2);
        ph_addr to = ph_addr_with_port(&game->theirs, (uint16_t)port);
        bool is_own = ph_addr_equal(&to, &game->ours) || (i && port == ph_udp_port(game->socket));
        if (port > 0 && port <= UINT16_MAX && !is_own)
            ph_udp_send_to(game->socket, &to, datagram);
    }
    game->asked_ms = uv_now(game->loop);
    ph_timer_after(game->timer, PUNCH_GAP_MS);
}

static void run_stream(ph_frp_game *game) {
    ph_frs1 *stream = &game->stream;
    for (uv_buf_t part; ph_queue_peek(&stream->input, 0, &part, 1);) {
        size_t used = ph_frp_tunnel_input(game->tunnel, (ph_bytes){(uint8_t *)part.base, part.len});
        ph_queue_consume(&stream->input, used);
        if (used < part.len)
            break;
    }
    ph_timer_at(game->timer, ph_frs1_poll(stream, uv_now(game->loop)));
    if (ph_frs1_room(stream) >= PH_FRS1_SEND_BYTES / 2)
        ph_frp_tunnel_writable(game->tunnel);
    if (stream->state == PH_FRS1_KEY_MISMATCH)
        ph_error_set_because(&game->error, PH_ERR_WRONG_PASSWORD, "frp_key", "The other side has another key.");
    else if (stream->state == PH_FRS1_SILENT)
        ph_error_set(&game->error, PH_ERR_TIMED_OUT, "The other side has been silent for a minute. Start both again.");
    if (stream->state == PH_FRS1_OPEN || (stream->state == PH_FRS1_CLOSED && stream->input.len && !game->stopping))
        return;
    if (!game->error.code)
        tell_left(game);
    destroy(game);
}

static void on_timer(void *context) {
    ph_frp_game *game = context;
    if (game->phase == DIRECT) {
        run_stream(game);
    } else if (game->stopping) {
        destroy(game);
    } else if (game->phase == PUNCHING && uv_now(game->loop) < game->punch_until_ms) {
        punch(game);
    } else if (game->phase == PUNCHING) {
        call_relay(game);
    } else if (game->phase == CALLING_RELAY) {
        on_relay_failed(game, UV_ETIMEDOUT);
    } else if (game->phase == LATE_CHECK) {
        begin_session(game, RELAYED);
        ph_conn_resume(game->relay);
    }
}

static void send_datagram(void *context, ph_bytes datagram) {
    ph_frp_game *game = context;
    ph_udp_send_to(game->socket, &game->theirs, datagram);
}

static bool may_go_direct(const ph_frp_game *game) {
    bool checks_late = game->config.room_id && (game->phase == CALLING_RELAY || game->phase == LATE_CHECK);
    return !game->config.relay_only && !game->stopping && (game->phase == PUNCHING || checks_late);
}

static void take_datagram(ph_frp_game *game, const ph_addr *from, ph_bytes datagram) {
    char token[PH_PROBE_TOKEN_BYTES];
    uint8_t ack[PH_PROBE_MAX_BYTES];
    ph_frs1_frame frame;
    bool is_punch = ph_probe_parse(datagram, "PUNCH", token) && strcmp(token, game->token) != 0;
    bool is_frame = ph_frs1_parse(datagram, &frame);
    if (may_go_direct(game) && !ph_addr_equal(from, &game->ours) &&
        (is_punch || is_frame || (ph_probe_parse(datagram, "ACK", token) && strcmp(token, game->token) == 0))) {
        game->theirs = *from;
        ph_conn_close(game->relay);
        game->relay = NULL;
        ph_frs1_init(&game->stream, game->config.key, send_datagram, game, uv_now(game->loop));
        begin_session(game, DIRECT);
    }
    /* Its NAT has given it a new port, or it has changed networks. */
    if (game->phase == DIRECT && is_frame && !ph_addr_equal(from, &game->theirs) && !ph_addr_equal(from, &game->ours) &&
        ph_frs1_fits(&game->stream, &frame))
        game->theirs = *from;
    if (game->phase != DIRECT || !ph_addr_equal(from, &game->theirs))
        return;
    if (is_punch)
        send_datagram(game, ph_probe_put(ack, "ACK", token));
    if (is_frame)
        ph_frs1_on_frame(&game->stream, &frame, uv_now(game->loop));
    ph_timer_after(game->timer, 0);
}

static void on_received(void *context, ph_udp *udp PH_UNUSED, ph_udp_batch *batch) {
    ph_frp_game *game = context;
    for (ph_bytes datagram = {0}; ph_udp_next(batch, &datagram);) {
        ph_frp_signalling_on_datagram(game->signalling, datagram);
        take_datagram(game, &batch->remote, datagram);
    }
}

static void on_met(void *context, const ph_addr *ours, const ph_addr *theirs, const ph_error *error) {
    ph_frp_game *game = context;
    if (error) {
        game->error = *error;
        ph_frp_game_stop(game);
        return;
    }
    game->ours = *ours;
    game->theirs = *theirs;
    game->phase = PUNCHING;
    if (!game->config.relay_only && ph_addr_is_set(ours) && ph_addr_is_unicast(theirs))
        game->punch_until_ms = uv_now(game->loop) + PUNCH_MS;
    ph_timer_after(game->timer, 0);
}

static bool on_tunnel_write(void *context, ph_bytes bytes) {
    ph_frp_game *game = context;
    if (game->phase == RELAYED)
        return ph_conn_write(game->relay, bytes) && ph_conn_backlog(game->relay) == 0;
    ph_queue_put(&game->stream.output, bytes.data, bytes.len);
    ph_timer_after(game->timer, 0);
    return ph_frs1_room(&game->stream) >= PH_FRS1_SEND_BYTES / 2;
}

static void on_tunnel_wants_input(void *context) {
    ph_frp_game *game = context;
    if (game->phase == RELAYED)
        ph_conn_resume(game->relay);
    else
        ph_timer_after(game->timer, 0);
}

static void on_tunnel_ended(void *context, bool in_order) {
    ph_frp_game *game = context;
    if (!in_order)
        ph_error_set_because(&game->error, PH_ERR_MALFORMED, "frp_key",
                             "The other side never came, or sent what makes no sense.");
    ph_frp_game_stop(game);
}

static void on_tunnel_refused(void *context) {
    const ph_frp_game *game = context;
    char text[PH_ADDR_TEXT_BYTES];
    ph_emit_notice_because(game->config.events, "nothing_listening", "frp_service",
                           "Nothing listens at %s. Start the game.", ph_addr_text(text, &game->config.address));
}

int ph_frp_game_start(uv_loop_t *loop, const ph_frp_config *config, ph_frp_game **made, ph_error *error) {
    static const ph_frp_tunnel_callbacks on_tunnel = {on_tunnel_write, on_tunnel_wants_input, on_tunnel_ended,
                                                      on_tunnel_refused};
    static const ph_udp_callbacks on_udp = {.received = on_received};
    ph_frp_game *game = ph_alloc(sizeof *game);
    game->loop = loop;
    game->config = *config;
    int status = ph_frp_tunnel_new(loop, !config->room_id, &config->address, config->max_connections, &on_tunnel, game,
                                   &game->tunnel, error);
    if (status || (status = ph_udp_open(loop, &(ph_addr){0}, 0, &on_udp, game, &game->socket, error))) {
        ph_frp_tunnel_close(game->tunnel);
        free(game);
        return status;
    }
    ph_emit_notice(config->events, config->key ? "weak_key" : "unencrypted", "%s",
                   config->key ? "frp-sh's encryption reuses its nonces, so an eavesdropper can recover what you send."
                               : "frp-sh's mode is not encrypted.");
    snprintf(game->token, sizeof game->token, "%08x", randombytes_random());
    game->timer = ph_timer_new(loop, on_timer, game);
    game->signalling = ph_frp_signalling_new(loop, &game->config, game->socket, on_met, game);
    *made = game;
    return 0;
}
