/* Turns a link's waiting streams and datagrams into batches of packets, a player's bytes first. */
#include "link/internal.h"
#include "os/udp.h"

enum {
    /* A short header with the longest packet number and connection id of ours, the tag, and the frame's header. */
    DATAGRAM_OVERHEAD_BYTES = 1 + 4 + 4 + 16 + 3,
    MAX_DATAGRAM_QUEUE_BYTES = 512 << 10,
    MAX_DATAGRAM_WAIT_MS = 1000, /* by then the game has sent it again, or wants it no more */
    RESENT_BULK_BYTES = 1000,    /* ngtcp2 fills a packet with what was lost, and does not say whose it was */
};

typedef struct {
    uint64_t queued_ns;
    size_t len;
} datagram_note;

typedef struct {
    ngtcp2_path_storage path;
    uint8_t *data;
    size_t room;
    uint64_t now_ns;
    size_t datagram_bytes; /* asked beforehand: ngtcp2 allows no other call while a packet is half written */
    bool braked, pieces_allowed;
    bool thin, has_datagram, has_bulk, has_pieces, has_play;
} packet;

/* Of a packet that goes whole. */
static size_t fitting_bytes(const ph_link *link) {
    return PH_MIN(ngtcp2_conn_get_path_max_tx_udp_payload_size(link->conn), (size_t)PH_QUIC_MAX_PACKET_BYTES);
}

size_t ph_link_datagram_bytes(const ph_link *link) {
    return fitting_bytes(link) - DATAGRAM_OVERHEAD_BYTES;
}

bool ph_link_datagram_room(const ph_link *link, size_t bytes) {
    return link->datagrams.len + bytes <= MAX_DATAGRAM_QUEUE_BYTES;
}

void ph_link_send_datagram(ph_link *link, ph_bytes head, ph_bytes body) {
    datagram_note note = {uv_hrtime(), head.len + body.len};
    ph_queue_put(&link->datagrams, &note, sizeof note);
    ph_queue_put(&link->datagrams, head.data, head.len);
    ph_queue_put(&link->datagrams, body.data, body.len);
    ph_hires_timer_soon(link->hires_timer);
}

static void drop_useless_datagrams(ph_link *link, const packet *p) {
    for (datagram_note note; link->datagrams.len; ph_queue_consume(&link->datagrams, sizeof note + note.len)) {
        ph_queue_copy(&link->datagrams, &note, sizeof note);
        if (p->now_ns < note.queued_ns + MAX_DATAGRAM_WAIT_MS * NGTCP2_MILLISECONDS && note.len <= p->datagram_bytes)
            return;
    }
}

/* Views up to `len` bytes, which is less than a chunk. */
static size_t view(const ph_queue *queue, size_t offset, size_t len, ngtcp2_vec out[2]) {
    uv_buf_t parts[2];
    size_t count = 0;
    for (size_t found = ph_queue_peek(queue, offset, parts, 2); count < found && len; len -= out[count++].len)
        out[count] = (ngtcp2_vec){(uint8_t *)parts[count].base, PH_MIN(parts[count].len, len)};
    return count;
}

static ngtcp2_ssize add_datagram(ph_link *link, packet *p) {
    datagram_note note;
    ngtcp2_vec parts[2];
    int accepted = 0;
    ph_queue_copy(&link->datagrams, &note, sizeof note);
    size_t count = view(&link->datagrams, sizeof note, note.len, parts);
    ngtcp2_ssize result = ngtcp2_conn_writev_datagram(link->conn, &p->path.path, NULL, p->data, p->room, &accepted,
                                                      NGTCP2_WRITE_DATAGRAM_FLAG_MORE, 0, parts, count, p->now_ns);
    if (accepted) {
        p->thin |= link->datagrams.len <= PH_THIN_BYTES;
        p->has_datagram = p->has_play = true;
        link->datagrams_turn = false;
        ph_queue_consume(&link->datagrams, sizeof note + note.len);
    }
    return result;
}

static ngtcp2_ssize add_stream(ph_link *link, ph_stream *stream, packet *p) {
    ngtcp2_vec parts[2];
    size_t unsent = ph_stream_unsent(stream);
    size_t count = view(&stream->output, stream->sent_bytes, p->room, parts);
    bool last = stream->finishing && unsent <= p->room;
    uint32_t flags = NGTCP2_WRITE_STREAM_FLAG_MORE | (last ? NGTCP2_WRITE_STREAM_FLAG_FIN : 0);
    ngtcp2_ssize taken = -1;
    ngtcp2_ssize result = ngtcp2_conn_writev_stream(link->conn, &p->path.path, NULL, p->data, p->room, &taken, flags,
                                                    stream->id, parts, count, p->now_ns);
    if (result == NGTCP2_ERR_STREAM_DATA_BLOCKED || result == NGTCP2_ERR_STREAM_SHUT_WR ||
        result == NGTCP2_ERR_STREAM_NOT_FOUND) {
        stream->output_shut |= result != NGTCP2_ERR_STREAM_DATA_BLOCKED;
        ph_stream_unschedule(stream);
        return NGTCP2_ERR_WRITE_MORE;
    }
    if (taken >= 0) {
        p->thin |= stream->urgency <= PH_THIN && unsent <= PH_THIN_BYTES;
        p->has_bulk |= stream->urgency >= PH_BULK;
        p->has_pieces |= stream->urgency == PH_BACKGROUND;
        p->has_play |= ngtcp2_is_bidi_stream(stream->id);
        link->datagrams_turn = true;
        ph_stream_on_sent(stream, (size_t)taken);
    }
    return result;
}

static ngtcp2_ssize add_next(ph_link *link, packet *p) {
    drop_useless_datagrams(link, p);
    size_t datagram_bytes = link->datagrams.len;
    if (datagram_bytes && datagram_bytes <= PH_THIN_BYTES)
        return add_datagram(link, p);
    /* A thin packet may be sent twice, so no bulk rides along in it. */
    for (ph_urgency urgency = PH_URGENT; urgency < (p->thin ? PH_BULK : PH_URGENCIES); urgency++) {
        ph_stream *stream = TAILQ_FIRST(&link->sending[urgency]);
        if (urgency == PH_BULK && datagram_bytes && (link->datagrams_turn || !stream || p->braked))
            return add_datagram(link, p);
        if (stream && !(p->braked && urgency >= PH_BULK) && (urgency != PH_BACKGROUND || p->pieces_allowed))
            return add_stream(link, stream, p);
    }
    return ngtcp2_conn_write_pkt(link->conn, &p->path.path, NULL, p->data, p->room, p->now_ns);
}

static void flush(ph_link *link, ph_path_batch *batch) {
    if (batch->len)
        ph_path_send(link->path, batch);
    batch->len = 0;
}

/* Takes in the packet that lies after the batch. Those of a batch have one size, but for a shorter last one. */
static void append(ph_link *link, ph_path_batch *batch, const packet *p, size_t segment_bytes, bool may_not_fit) {
    uint8_t generation = ph_quic_generation(link, &p->path.path);
    size_t at = batch->len;
    bool may_wait = !p->has_datagram && !may_not_fit && (p->has_bulk || segment_bytes >= RESENT_BULK_BYTES);
    if (at && (segment_bytes > batch->segment_bytes || generation != batch->generation ||
               (may_wait != batch->may_wait && !p->thin))) {
        flush(link, batch);
        memmove(batch->data, batch->data + at, segment_bytes);
    }
    if (!batch->len)
        *batch = (ph_path_batch){batch->data, 0, segment_bytes, generation, may_not_fit, false, may_wait};
    batch->len += segment_bytes;
    batch->ends_thin = p->thin;
    if (p->thin || may_not_fit || segment_bytes < batch->segment_bytes ||
        batch->len + batch->segment_bytes > PH_MIN(PH_UDP_MAX_BATCH_BYTES, PH_UDP_MAX_SEGMENTS * batch->segment_bytes))
        flush(link, batch);
}

static void append_fragments(ph_link *link, ph_path_batch *batch, packet *p, size_t large_bytes, size_t headroom) {
    ph_bytes large = {p->data, large_bytes};
    p->thin = false;
    p->has_bulk = true;
    for (size_t i = 0, len; (len = ph_fragment_put(batch->data + batch->len + headroom, large, i)); i++)
        append(link, batch, p, headroom + len, false);
}

/* Only a download goes in fragments, and only from 500 Mbit/s, where a millisecond's worth fills a system call. There
 * the processor is the limit, and a player's next packet waits no time to speak of. */
static bool may_fragment(const ph_link *link, const packet *p, size_t quantum) {
    return quantum >= 4 * PH_FRAGMENTED_MAX_BYTES && !p->braked && !TAILQ_EMPTY(&link->sending[PH_BULK]) &&
           TAILQ_EMPTY(&link->sending[PH_URGENT]) && TAILQ_EMPTY(&link->sending[PH_THIN]) && !link->datagrams.len &&
           ph_path_takes_fragments(link->path);
}

static uint64_t pieces_due_ns(ph_link *link, uint64_t now_ns) {
    if (TAILQ_EMPTY(&link->sending[PH_BACKGROUND]))
        return UINT64_MAX;
    return ph_piece_share_ask(&link->share, ph_uplink_budget(link->uplink), now_ns);
}

uint64_t ph_sender_run(ph_link *link, uint64_t now_ns) {
    static uint8_t space[PH_UDP_MAX_BATCH_BYTES + 2 * PH_QUIC_MAX_PACKET_BYTES], large[PH_FRAGMENTED_MAX_BYTES];
    size_t headroom = ph_path_headroom(link->path), quantum = ngtcp2_conn_get_send_quantum(link->conn);
    size_t fits = fitting_bytes(link);
    ph_path_batch batch = {.data = space};
    packet p = {.now_ns = now_ns, .datagram_bytes = ph_link_datagram_bytes(link)};
    ngtcp2_path_storage_zero(&p.path);
    ngtcp2_conn_info info;
    ngtcp2_conn_get_conn_info(link->conn, &info);
    ph_path_set_window(link->path, info.cwnd / fits);
    uint64_t most_in_flight = ph_bulk_limiter_limit(&link->limiter, &info, now_ns);
    ngtcp2_ssize len = 0;
    ph_quic_trim_acks(ph_path_early_packets(link->path));
    for (size_t sent = 0; sent + fits <= PH_MAX(quantum, fits); sent += (size_t)len) {
        p.thin = p.has_datagram = p.has_bulk = p.has_pieces = false;
        p.braked = info.bytes_in_flight + sent >= most_in_flight;
        bool is_large = may_fragment(link, &p, quantum);
        if (is_large && sent + ngtcp2_conn_get_path_max_tx_udp_payload_size(link->conn) > quantum)
            break;
        p.data = is_large ? large : space + batch.len + headroom;
        p.room = is_large ? sizeof large : PH_QUIC_MAX_PACKET_BYTES;
        p.pieces_allowed = !is_large && pieces_due_ns(link, now_ns) <= now_ns; /* their budget counts packets */
        while ((len = add_next(link, &p)) == NGTCP2_ERR_WRITE_MORE)
            ;
        if (len <= 0)
            break;
        if (p.has_pieces && ph_piece_share_spend(&link->share, now_ns))
            ph_path_gauge(link->path);
        if (len > PH_QUIC_MAX_PACKET_BYTES) {
            append_fragments(link, &batch, &p, (size_t)len, headroom);
            continue;
        }
        if (is_large)
            memcpy(space + batch.len + headroom, large, (size_t)len);
        append(link, &batch, &p, headroom + (size_t)len, (size_t)len > fits);
    }
    ph_quic_trim_acks(0);
    flush(link, &batch);
    if (len < 0)
        ph_link_fail_with(link, (int)len);
    else
        ngtcp2_conn_update_pkt_tx_time(link->conn, now_ns);
    if (p.has_play) {
        ph_uplink_note_play(link->uplink);
        ph_path_note_play(link->path);
    }
    uint64_t due_ns = pieces_due_ns(link, now_ns);
    if (link->share.waiting)
        ph_uplink_schedule(link->uplink);
    /* If they are due, they wait for ngtcp2, which has a timer or an acknowledgement coming. */
    return due_ns > now_ns ? due_ns : UINT64_MAX;
}

void ph_sender_goodbye(ph_link *link, ph_link_end why) {
    uint8_t space[2 * PH_QUIC_MAX_PACKET_BYTES];
    size_t headroom = ph_path_headroom(link->path);
    ngtcp2_path_storage path;
    ngtcp2_path_storage_zero(&path);
    ngtcp2_ccerr reason;
    ngtcp2_ccerr_default(&reason);
    ngtcp2_ccerr_set_application_error(&reason, why, NULL, 0);
    ngtcp2_ssize len = ngtcp2_conn_write_connection_close(link->conn, &path.path, NULL, space + headroom,
                                                          PH_QUIC_MAX_PACKET_BYTES, &reason, uv_hrtime());
    if (len <= 0)
        return;
    size_t bytes = headroom + (size_t)len;
    ph_path_batch batch = {space, bytes, bytes, ph_quic_generation(link, &path.path), false, false, false};
    for (int i = 0; i < 2; i++) /* nobody stays to send it again */
        ph_path_send(link->path, &batch);
}
