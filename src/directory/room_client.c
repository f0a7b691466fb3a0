#include "directory/room_client.h"

#include "base/log.h"
#include "directory/locate.h"
#include "directory/room_attempt.h"
#include "io/resolve.h"
#include "io/timer.h"

#include <sodium.h>
#include <stdio.h>

enum {
    PING_EVERY_MS = PH_ROOM_SILENCE_MS * 3 / 10,
    PING_PATIENCE_MS = 2000, /* then, after two more round trips, a second connection is tried */
    CHECK_PATIENCE_MS = 500, /* the same when the network is thought to have changed */
    LOST_AFTER_MS = 10000,   /* of an unanswered ping */
    FIRST_CONNECT_MS = 6000,
    LATER_CONNECT_MS = 2000, /* a fresh SYN beats waiting for the kernel's back-off */
    FIRST_RETRY_MS = 100,
    LAST_RETRY_MS = 1000,
    REFUSED_RETRY_MS = 5000,
    LOCATE_EVERY_MS = 5000,
    UNSENT_BYTES = 32 << 10,
    PACKET_BACKLOG_BYTES = 128 << 10,
};

struct ph_room_client {
    uv_loop_t *loop;
    ph_room_client_callbacks callbacks;
    void *context;
    ph_room_credentials credentials;
    bool patient, has_entered, delivering, closed;

    /* Where the server is. The last addresses stay in use while its name does not resolve. */
    ph_locate *locate;
    bool may_ask, ask; /* its URL can be, and is to be, asked for the port */
    ph_addr addrs[PH_RESOLVE_MAX_ADDRS];
    size_t addr_count;
    uint64_t located_ms;

    ph_room_attempt *attempt;
    ph_timer *retry;
    uint64_t attempted_ms, retry_ms;

    ph_conn *conn;
    ph_timer *watch;
    uint64_t rtt_ms, pinged_ms, suspect_at_ms;
    bool awaiting; /* nothing has come since the last ping */
    bool suspect;  /* for so long that another connection is being tried */
    ph_buf out;
};

static void try_entry(void *context);

static void stop_trying(ph_room_client *client) {
    ph_room_attempt_close(client->attempt);
    client->attempt = NULL;
    ph_locate_close(client->locate);
    client->locate = NULL;
    ph_timer_at(client->retry, PH_NEVER);
}

static void retry_after(ph_room_client *client, uint64_t delay_ms) {
    /* Spread, so that a restarted server does not meet everyone at once. */
    ph_timer_after(client->retry, delay_ms / 2 + randombytes_uniform((uint32_t)delay_ms / 2 + 1));
}

static void send_frame(ph_room_client *client, ph_room_frame_type type, uint8_t flags) {
    client->out.len = 0;
    ph_room_frame_put(&client->out, &(ph_room_frame){.type = type, .flags = flags});
    ph_conn_write(client->conn, ph_buf_bytes(&client->out));
}

static void lose(ph_room_client *client, uint64_t retry_ms) {
    ph_conn_close(client->conn);
    client->conn = NULL;
    ph_timer_at(client->watch, PH_NEVER);
    if (!client->attempt)
        retry_after(client, retry_ms);
    client->callbacks.lost(client->context);
}

static void ping(ph_room_client *client, uint64_t patience_ms) {
    uint64_t now_ms = uv_now(client->loop);
    if (!client->awaiting) {
        send_frame(client, PH_ROOM_PING, 0);
        client->awaiting = true;
        client->pinged_ms = now_ms;
        client->suspect_at_ms = PH_NEVER;
    }
    client->suspect_at_ms = PH_MIN(client->suspect_at_ms, now_ms + patience_ms + 2 * client->rtt_ms);
    ph_timer_at(client->watch, client->suspect_at_ms);
}

static void on_watch(void *context) {
    ph_room_client *client = context;
    if (!client->awaiting) {
        ping(client, PING_PATIENCE_MS);
    } else if (!client->suspect) {
        client->suspect = true;
        ph_timer_at(client->watch, client->pinged_ms + LOST_AFTER_MS);
        try_entry(client);
    } else {
        lose(client, FIRST_RETRY_MS);
    }
}

static void note_life(ph_room_client *client) {
    if (!client->awaiting)
        return;
    if (client->suspect && !(client->attempt && ph_room_attempt_has_answered(client->attempt)))
        stop_trying(client);
    client->awaiting = client->suspect = false;
    ph_timer_at(client->watch, client->pinged_ms + PING_EVERY_MS);
}

static void handle(ph_room_client *client, const ph_room_frame *frame) {
    const ph_room_client_callbacks *tell = &client->callbacks;
    if (frame->type == PH_ROOM_PACKET)
        tell->packet(client->context, frame->seat, frame->payload);
    else if (frame->type == PH_ROOM_ARRIVED)
        tell->arrived(client->context, &frame->node, frame->seat);
    else if (frame->type == PH_ROOM_LISTED)
        tell->listed(client->context);
    else if (frame->type == PH_ROOM_DEPARTED)
        tell->departed(client->context, &frame->node,
                       frame->flags & PH_ROOM_WAS_SILENT ? PH_DEPARTURE_SILENT : PH_DEPARTURE_CLOSED);
    else if (frame->type == PH_ROOM_REFUSED) /* two copies of one node must not chase each other out at full speed */
        lose(client, REFUSED_RETRY_MS);
}

static size_t on_input(void *context, ph_bytes bytes) {
    ph_room_client *client = context;
    note_life(client);
    ph_bytes rest = bytes;
    ph_room_frame frame;
    int taken = 0;
    client->delivering = true;
    while (client->conn && (taken = ph_room_frame_take(&rest, &frame)) > 0)
        handle(client, &frame);
    if (taken < 0 && client->conn)
        lose(client, LAST_RETRY_MS);
    client->delivering = false;
    if (client->closed)
        free(client);
    return bytes.len - rest.len;
}

static void on_conn_failed(void *context, int status) {
    ph_room_client *client = context;
    ph_log("lost the server %s: %s", client->credentials.server, uv_strerror(status));
    lose(client, FIRST_RETRY_MS);
}

static void on_entered(void *context, ph_conn *conn, const ph_room_entry *entry, uint64_t rtt_ms) {
    static const ph_conn_callbacks on_conn = {.input = on_input, .failed = on_conn_failed};
    ph_room_client *client = context;
    client->attempt = NULL;
    stop_trying(client);
    ph_conn_reset(client->conn);
    client->conn = conn;
    ph_conn_hand_over(conn, &on_conn, client);
    ph_conn_limit_unsent(conn, UNSENT_BYTES);
    ph_conn_resume(conn);
    client->has_entered = client->credentials.create = true;
    client->awaiting = client->suspect = false;
    client->rtt_ms = rtt_ms;
    client->retry_ms = FIRST_RETRY_MS;
    ph_timer_after(client->watch, PING_EVERY_MS);
    client->callbacks.entered(client->context, entry);
}

static bool time_can_mend(int code) {
    return code == PH_ERR_SERVER_UNREACHABLE || code == PH_ERR_NO_SUCH_ROOM || code == PH_ERR_REFUSED;
}

static void on_attempt_failed(void *context, const ph_error *error) {
    ph_room_client *client = context;
    client->attempt = NULL;
    ph_log("%s", error->message);
    uint64_t spent_ms = uv_now(client->loop) - client->attempted_ms;
    if (client->may_ask && !client->ask && !client->has_entered && error->code == PH_ERR_SERVER_UNREACHABLE) {
        client->ask = true;
        client->addr_count = 0;
        try_entry(client);
    } else if (!client->has_entered && !(client->patient && time_can_mend(error->code))) {
        stop_trying(client);
        client->callbacks.failed(client->context, error);
    } else if (error->code == PH_ERR_SERVER_UNREACHABLE || error->code == PH_ERR_NO_SUCH_ROOM) {
        client->retry_ms = PH_MIN(2 * client->retry_ms, LAST_RETRY_MS);
        retry_after(client, client->retry_ms - PH_MIN(spent_ms, client->retry_ms));
    } else {
        retry_after(client, REFUSED_RETRY_MS);
    }
}

static void start_attempt(ph_room_client *client) {
    static const ph_room_attempt_callbacks on_attempt = {.entered = on_entered, .failed = on_attempt_failed};
    uint64_t timeout_ms = client->has_entered ? LATER_CONNECT_MS + 2 * client->rtt_ms : FIRST_CONNECT_MS;
    client->attempt = ph_room_attempt_new(client->loop, &client->credentials, client->addrs, client->addr_count,
                                          timeout_ms, &on_attempt, client);
}

static void on_located(void *context, const ph_addr *addrs, size_t count, const ph_error *error) {
    ph_room_client *client = context;
    bool awaited = client->addr_count == 0;
    client->locate = NULL;
    if (!error) {
        memcpy(client->addrs, addrs, count * sizeof *addrs);
        client->addr_count = count;
    }
    if (awaited && error)
        on_attempt_failed(client, error);
    else if (awaited)
        start_attempt(client);
}

static void try_entry(void *context) {
    ph_room_client *client = context;
    if (client->attempt)
        return;
    client->attempted_ms = uv_now(client->loop);
    if (!client->locate && (!client->addr_count || client->attempted_ms - client->located_ms >= LOCATE_EVERY_MS)) {
        client->located_ms = client->attempted_ms;
        client->locate = ph_locate_new(client->loop, client->credentials.server, client->ask, on_located, client);
    }
    if (client->addr_count)
        start_attempt(client);
}

void ph_room_client_check(ph_room_client *client) {
    if (client->conn && !client->suspect) {
        ping(client, CHECK_PATIENCE_MS);
        return;
    }
    /* A try that began on the old network may be waiting for nothing. */
    bool stale = uv_now(client->loop) - client->attempted_ms >= CHECK_PATIENCE_MS + 3 * client->rtt_ms;
    if (client->has_entered && stale && client->attempt && !ph_room_attempt_has_answered(client->attempt)) {
        ph_room_attempt_close(client->attempt);
        client->attempt = NULL;
        try_entry(client);
    }
}

void ph_room_client_relay(ph_room_client *client, uint16_t seat, ph_bytes bytes, size_t segment_bytes) {
    if (!client->conn)
        return;
    size_t backlog = ph_conn_backlog(client->conn);
    client->out.len = 0;
    for (size_t at = 0, len; at < bytes.len && backlog + client->out.len < PACKET_BACKLOG_BYTES; at += len) {
        len = segment_bytes ? PH_MIN(segment_bytes, bytes.len - at) : bytes.len;
        if (len <= PH_RELAY_MAX_PAYLOAD_BYTES)
            ph_room_packet_put(&client->out, seat, (ph_bytes){bytes.data + at, len});
    }
    ph_conn_write(client->conn, ph_buf_bytes(&client->out));
}

void ph_room_client_receive_by_udp(ph_room_client *client, bool udp) {
    if (client->conn)
        send_frame(client, PH_ROOM_DELIVERY, udp ? PH_ROOM_BY_UDP : 0);
}

ph_room_client *ph_room_client_new(uv_loop_t *loop, const ph_room_client_config *config,
                                   const ph_room_client_callbacks *callbacks, void *context) {
    ph_room_client *client = ph_alloc(sizeof *client);
    *client = (ph_room_client){.loop = loop,
                               .callbacks = *callbacks,
                               .context = context,
                               .patient = config->patient,
                               .retry_ms = FIRST_RETRY_MS,
                               .credentials = {.room_key = *config->room_key,
                                               .node_key = *config->node_key,
                                               .node = config->node,
                                               .create = config->create,
                                               .password = ph_strdup_or_null(config->password)}};
    snprintf(client->credentials.server, PH_SERVER_BYTES, "%s", config->server);
    snprintf(client->credentials.room_id, PH_ROOM_ID_BYTES, "%s", config->room_id);
    /* A plain http:// URL is most often the room port itself, and trying that first saves two round trips. */
    client->may_ask = strstr(config->server, "://") != NULL;
    client->ask = strncmp(config->server, "https://", strlen("https://")) == 0;
    client->retry = ph_timer_new(loop, try_entry, client);
    client->watch = ph_timer_new(loop, on_watch, client);
    uv_update_time(loop);
    try_entry(client);
    return client;
}

void ph_room_client_close(ph_room_client *client) {
    if (!client)
        return;
    stop_trying(client);
    ph_conn_close(client->conn);
    client->conn = NULL;
    ph_timer_close(client->retry);
    ph_timer_close(client->watch);
    ph_buf_free(&client->out);
    free(client->credentials.password);
    sodium_memzero(&client->credentials, sizeof client->credentials);
    client->closed = true;
    if (!client->delivering)
        free(client);
}
