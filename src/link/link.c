/* A link's life: its turns, admission, migration and end. */
#include "base/log.h"
#include "link/internal.h"

#include <sodium.h>

#define ADMISSION_NS (15 * NGTCP2_SECONDS)
/* Both sides usually switch at about one time, and one migration then does for both. */
#define MIGRATION_GAP_NS (100 * NGTCP2_MILLISECONDS)
/* A sender that has fallen behind its pace goes on for this long, since a turn of the loop costs it more time. */
#define CATCH_UP_NS (2 * NGTCP2_MILLISECONDS)

void ph_link_fail(ph_link *link, ph_link_end why) {
    if (link->ending)
        return;
    link->ending = true;
    link->end = why;
    ph_hires_timer_soon(link->hires_timer);
}

void ph_link_fail_with(ph_link *link, int ngtcp2_error) {
    ph_link_end why = link->ready ? PH_LINK_BROKEN : PH_LINK_UNPROVEN;
    const ngtcp2_ccerr *told = ngtcp2_conn_get_ccerr(link->conn);
    if (ngtcp2_error == NGTCP2_ERR_DRAINING && told->type == NGTCP2_CCERR_TYPE_APPLICATION &&
        told->error_code <= PH_LINK_REFUSED)
        why = (ph_link_end)told->error_code;
    else if (ngtcp2_error == NGTCP2_ERR_IDLE_CLOSE)
        why = PH_LINK_SILENT;
    link->mute |= ngtcp2_error == NGTCP2_ERR_DROP_CONN || ngtcp2_error == NGTCP2_ERR_RETRY ||
                  ngtcp2_error == NGTCP2_ERR_IDLE_CLOSE;
    ph_log("link ends: %s", ngtcp2_strerror(ngtcp2_error));
    ph_link_fail(link, why);
}

static void send_proof(ph_link *link) {
    uint8_t proof[PH_PROOF_BYTES];
    link->proof_sent = true;
    if (ph_tls_proof(&link->tls, link->config.admission_key, link->dials, proof))
        ph_channel_send(link, 0, (ph_bytes){proof, sizeof proof});
    else
        ph_link_fail(link, PH_LINK_UNPROVEN);
}

static void check_proof(ph_link *link, ph_bytes proof) {
    uint8_t expected[PH_PROOF_BYTES];
    if (link->ending || proof.len != sizeof expected ||
        !ph_tls_proof(&link->tls, link->config.admission_key, !link->dials, expected) ||
        sodium_memcmp(proof.data, expected, sizeof expected) != 0) {
        ph_link_fail(link, PH_LINK_UNPROVEN);
        return;
    }
    if (!link->proof_sent)
        send_proof(link);
    link->ready = true;
    /* From here the streams' own windows bound memory, so that a stalled one holds up no other. */
    ngtcp2_conn_extend_max_offset(link->conn, NGTCP2_MAX_VARINT / 2);
    ph_stream *stream;
    TAILQ_FOREACH (stream, &link->streams, all_entry)
        if (!ngtcp2_conn_is_local_stream(link->conn, stream->id))
            ph_stream_stir(stream);
    link->path_changed = false;
    link->callbacks->ready(link->context);
    if (!link->closed && !link->ending) /* a member that is turned away learns no address */
        ph_path_explore(link->path);
}

void ph_link_on_own_message(ph_link *link, ph_bytes message) {
    if (link->ready)
        ph_path_on_signal(link->path, message);
    else
        check_proof(link, message);
}

/* A new made-up IP makes ngtcp2 on both sides forget the window, the round trip, the packet size and its back-off. */
static void migrate(ph_link *link, uint64_t now_ns) {
    if (!link->migrate_ns || now_ns < link->migrate_ns)
        return;
    ngtcp2_path_storage storage;
    uint8_t next = (uint8_t)(link->generation + 1);
    if (ngtcp2_conn_initiate_immediate_migration(link->conn, ph_quic_path(link, next, &storage), now_ns)) {
        link->migrate_ns = now_ns + MIGRATION_GAP_NS; /* the handshake is not confirmed yet, or ids are short */
        return;
    }
    link->generation = next;
    link->migrate_ns = 0;
    link->migrated_ns = now_ns;
}

static void attend_streams(ph_link *link) {
    for (ph_stream *stream; !link->closed && (stream = TAILQ_FIRST(&link->stirred));) {
        TAILQ_REMOVE(&link->stirred, stream, stirred_entry);
        stream->stirred = false;
        if (link->ready || !ngtcp2_is_bidi_stream(stream->id))
            ph_stream_attend(stream);
    }
}

static void destroy(ph_link *link) {
    for (ph_stream *stream = TAILQ_FIRST(&link->streams), *next; stream; stream = next) {
        next = TAILQ_NEXT(stream, all_entry);
        ph_stream_free(stream);
    }
    for (size_t i = 0; i < PH_WIRE_CHANNELS; i++)
        ph_buf_free(&link->inlets[i].message);
    ph_queue_free(&link->datagrams);
    ph_fragment_assembly_free(&link->fragments);
    ngtcp2_conn_del(link->conn);
    ph_tls_free(&link->tls);
    ph_hires_timer_close(link->hires_timer);
    ph_piece_share_leave(&link->share, ph_uplink_budget(link->uplink));
    ph_uplink_release(link->uplink);
    free(link);
}

static void keep_time(ph_link *link, uint64_t now_ns) {
    int failed = ngtcp2_conn_get_expiry(link->conn) <= now_ns ? ngtcp2_conn_handle_expiry(link->conn, now_ns) : 0;
    if (failed)
        ph_link_fail_with(link, failed);
    else if (!link->ready && now_ns >= link->started_ns + ADMISSION_NS)
        ph_link_fail(link, PH_LINK_UNPROVEN);
    else
        migrate(link, now_ns);
}

static void speak(ph_link *link) {
    uint64_t now_ns = uv_hrtime(), ask_again_ms = ph_path_withhold_ack(link->path);
    if (ask_again_ms)
        ph_hires_timer_by(link->hires_timer, ask_again_ms * NGTCP2_MILLISECONDS);
    if (ask_again_ms && !link->unsent_bytes && !link->datagrams.len)
        return;
    uint64_t pieces_ns, began_ns = now_ns;
    do {
        keep_time(link, now_ns);
        pieces_ns = link->ending ? 0 : ph_sender_run(link, now_ns);
        if (link->ending)
            return;
        now_ns = uv_hrtime();
    } while (link->unsent_bytes && ngtcp2_conn_get_expiry(link->conn) <= now_ns && now_ns - began_ns < CATCH_UP_NS);
    uint64_t due_ns = PH_MIN(ngtcp2_conn_get_expiry(link->conn), pieces_ns);
    if (link->migrate_ns)
        due_ns = PH_MIN(due_ns, link->migrate_ns);
    if (!link->ready)
        due_ns = PH_MIN(due_ns, link->started_ns + ADMISSION_NS);
    if (!TAILQ_EMPTY(&link->stirred) || due_ns <= now_ns)
        ph_hires_timer_soon(link->hires_timer);
    else
        ph_hires_timer_by(link->hires_timer, due_ns);
}

/* Not before there is a way, since QUIC would have backed off for seconds by the time that there was one. */
static void dial(ph_link *link) {
    link->started_ns = uv_hrtime();
    link->migrate_ns = 0;
    if (!ph_quic_start(link, NULL, 0))
        ph_link_fail(link, PH_LINK_BROKEN);
}

static void take_turn(void *context) {
    ph_link *link = context;
    link->in_turn = true;
    if (link->dials && !link->conn && !link->ending && ph_path_is_open(link->path))
        dial(link);
    if (link->dials && link->conn && !link->proof_sent && !link->ending &&
        ngtcp2_conn_get_handshake_completed(link->conn))
        send_proof(link);
    attend_streams(link); /* also at the end: what came before a goodbye is still delivered */
    if (link->ready && link->path_changed && !link->closed) {
        link->path_changed = false;
        link->callbacks->path_changed(link->context);
        attend_streams(link);
    }
    if (link->conn && !link->closed && !link->ending)
        speak(link);
    if (link->ending && !link->end_told && !link->closed) {
        link->end_told = true;
        link->callbacks->ended(link->context, link->end);
    }
    link->in_turn = false;
    if (link->closed)
        destroy(link);
}

static bool accept_first(ph_link *link, uint8_t generation, ph_bytes packet) {
    ngtcp2_pkt_hd header;
    if (ngtcp2_accept(&header, packet.data, packet.len) != 0 || header.version != NGTCP2_PROTO_VER_V1)
        return false;
    link->started_ns = uv_hrtime();
    if (!ph_quic_start(link, &header, generation))
        ph_link_fail(link, PH_LINK_BROKEN);
    return !link->ending;
}

static void on_packet(void *context, uint8_t generation, ph_bytes packet) {
    ph_link *link = context;
    if (link->ready)
        packet = ph_fragment_assemble(&link->fragments, packet);
    if (!packet.len || link->ending || (!link->conn && (link->dials || !accept_first(link, generation, packet))))
        return;
    /* The dialler takes what was sent to an address that it has left as if it came to the new one, and loses nothing.
     */
    ngtcp2_path_storage storage;
    const ngtcp2_path *path = ph_quic_path(link, link->dials ? link->generation : generation, &storage);
    int failed = ngtcp2_conn_read_pkt(link->conn, path, NULL, packet.data, packet.len, uv_hrtime());
    if (failed)
        ph_link_fail_with(link, failed);
    ph_hires_timer_soon(link->hires_timer);
}

static void on_signal(void *context, ph_bytes message) {
    ph_channel_send(context, 0, message);
}

static void on_path_changed(void *context) {
    ph_link *link = context;
    link->path_changed = true;
    ph_hires_timer_soon(link->hires_timer);
}

static void on_path_renewed(void *context) {
    ph_link *link = context;
    link->share.gauge = (ph_queue_gauge){0};
    if (!link->dials) /* only a QUIC client can migrate; it hears of our switch from the path's pings */
        return;
    link->migrate_ns = link->migrated_ns + MIGRATION_GAP_NS;
    ph_hires_timer_soon(link->hires_timer);
}

static void on_path_ended(void *context, bool restarted) {
    ph_link_fail(context, restarted ? PH_LINK_RESTARTED : PH_LINK_SILENT);
}

static void on_path_delay(void *context, const ph_path_delay *delay) {
    ph_link *link = context;
    ph_piece_share_on_delay(&link->share, ph_uplink_budget(link->uplink), delay,
                            delay->was_asked && ph_uplink_is_playing(link->uplink), uv_hrtime());
}

static void on_pieces_granted(ph_piece_share *share) {
    ph_hires_timer_soon(PH_OWNER(share, ph_link, share)->hires_timer);
}

/* What it holds cannot be seen from here, and may be a friend's game. */
static void on_path_relayed(void *context) {
    ph_uplink_note_play(((ph_link *)context)->uplink);
}

ph_link *ph_link_new(uv_loop_t *loop, ph_endpoint *endpoint, const ph_link_config *config,
                     const ph_link_callbacks *callbacks, void *context) {
    static const ph_path_callbacks path_callbacks = {on_packet,     on_signal,     on_path_changed, on_path_renewed,
                                                     on_path_ended, on_path_delay, on_path_relayed};
    ph_link *link = ph_alloc(sizeof *link);
    link->uplink = ph_uplink_hold(loop, on_pieces_granted);
    link->hires_timer = link->uplink ? ph_hires_timer_new(loop, take_turn, link) : NULL;
    if (!link->hires_timer) {
        if (link->uplink)
            ph_uplink_release(link->uplink);
        free(link);
        return NULL;
    }
    link->config = *config;
    link->share = ph_piece_share_make();
    link->dials = ph_node_id_compare(&config->self, &config->peer) < 0;
    link->started_ns = uv_hrtime();
    link->callbacks = callbacks;
    link->context = context;
    TAILQ_INIT(&link->streams);
    TAILQ_INIT(&link->stirred);
    for (size_t i = 0; i < PH_URGENCIES; i++)
        TAILQ_INIT(&link->sending[i]);
    link->path = ph_path_new(loop, endpoint, &config->peer, &path_callbacks, link);
    if (!link->path) {
        destroy(link);
        return NULL;
    }
    ph_hires_timer_soon(link->hires_timer);
    return link;
}

void ph_link_close(ph_link *link, ph_link_end why) {
    if (!link)
        return;
    if (link->conn && !link->ending && !link->in_turn) /* a last message, if the window lets it out at once */
        ph_sender_run(link, uv_hrtime());
    if (link->conn && !link->mute && why != PH_LINK_RESTARTED)
        ph_sender_goodbye(link, why);
    ph_path_close(link->path);
    link->closed = link->ending = true;
    if (!link->in_turn)
        destroy(link);
}

void ph_link_set_seat(ph_link *link, int seat) {
    ph_path_set_seat(link->path, seat);
    ph_hires_timer_soon(link->hires_timer);
}

ph_path *ph_link_path(const ph_link *link) {
    return link->path;
}

void ph_link_set_traffic(ph_link *link, const ph_link_traffic *traffic, void *context) {
    link->traffic = traffic;
    link->traffic_context = context;
}

ph_link_info ph_link_describe(const ph_link *link) {
    ph_path_info path = ph_path_describe(link->path);
    ph_link_info info = {{0}, path.kind, path.rtt_ms, path.silent_ms, path.sent_bytes, path.received_bytes};
    memcpy(info.key, link->tls.peer_key, PH_KEY_BYTES);
    return info;
}
