/* What the files of a QUIC link share. For link/ alone.
 *
 * ngtcp2's callbacks only take notes. Everything that follows from them, and every packet, waits for the link's next
 * turn (link.c), so no user's code runs inside ngtcp2 and one turn answers a whole batch of packets. */
#pragma once

#include "link/bulk_limiter.h"
#include "link/link.h"
#include "link/tls.h"
#include "link/uplink.h"
#include "os/hires_timer.h"
#include "path/path.h"
#include "wire/fragment.h"

#include <sys/queue.h>

/* What a stream may receive at first. It grows while its reader keeps up. */
#define PH_STREAM_FIRST_WINDOW_BYTES (64 << 10)
/* With the headers of the path, the relay, UDP and IPv4, this is Ethernet's 1,500. */
#define PH_QUIC_MAX_PACKET_BYTES 1461
_Static_assert(1 + PH_FRAGMENT_CONTENT_BYTES == PH_QUIC_MAX_PACKET_BYTES, "a fragment fills a datagram");
/* Waiting data up to this size is taken for a player's, and not for a download's. */
#define PH_THIN_BYTES 4096

/* The order of sending. */
typedef enum { PH_URGENT, PH_THIN, PH_BULK, PH_BACKGROUND, PH_URGENCIES } ph_urgency;

TAILQ_HEAD(ph_stream_list, ph_stream);

struct ph_stream {
    ph_link *link;
    int64_t id;
    ph_queue input;
    ph_queue output;    /* until acknowledged */
    size_t sent_bytes;  /* of `output` */
    ph_urgency urgency; /* thin and bulk streams change theirs with each write */
    bool finishing, finish_sent, input_finished, reset;
    bool output_shut; /* the peer reads no more */
    bool wants_room;
    bool unclaimed; /* opened by the peer, and not handed to anyone yet */
    bool given_up;  /* by its user */
    bool gone;      /* from ngtcp2 */
    bool stirred;
    size_t window_bytes, withheld_bytes, consumed_bytes;
    uint64_t measured_since_ns;
    void (*changed)(void *context);
    void *context;
    struct ph_stream_list *sending; /* the list that it is on, or NULL */
    TAILQ_ENTRY(ph_stream) all_entry, sending_entry, stirred_entry;
};

/* The link's own channel is number 0 on the wire; the users' follow, and some are spare for later versions. */
#define PH_WIRE_CHANNELS 8

typedef struct {
    ph_link *link;
    ph_stream *stream;
    int number; /* -1 until its first byte */
    size_t expected_bytes;
    bool in_message;
    ph_buf message;
} ph_inlet;

struct ph_link {
    ph_link_config config;
    bool dials;
    ngtcp2_conn *conn; /* on the other side NULL until the first packet */
    ph_tls tls;
    ph_path *path;
    ph_fragment_assembly fragments;
    ph_hires_timer *hires_timer;

    bool proof_sent, ready, path_changed;
    bool ending, end_told, closed, in_turn;
    bool mute; /* ngtcp2 wants it dropped without a word */
    ph_link_end end;
    uint8_t generation;
    uint64_t started_ns;
    uint64_t migrate_ns, migrated_ns; /* the first is 0 unless a migration is wanted */

    struct ph_stream_list streams, stirred, sending[PH_URGENCIES];
    size_t unsent_bytes, grown_window_bytes;
    ph_queue datagrams;
    bool datagrams_turn;
    ph_bulk_limiter limiter;
    ph_uplink *uplink;
    ph_piece_share share;
    ph_stream *outlets[1 + PH_LINK_CHANNELS];
    ph_inlet inlets[PH_WIRE_CHANNELS];

    const ph_link_callbacks *callbacks;
    void *context;
    const ph_link_traffic *traffic;
    void *traffic_context;
};

/* link.c */
/* Ends the link at its next turn. The first reason stands. */
void ph_link_fail(ph_link *link, ph_link_end why);
void ph_link_fail_with(ph_link *link, int ngtcp2_error);
void ph_link_on_own_message(ph_link *link, ph_bytes message);

/* quic.c */
/* `initial` is the dialler's first packet, or NULL on the dialler. */
bool ph_quic_start(ph_link *link, const ngtcp2_pkt_hd *initial, uint8_t generation);
/* The made-up addresses that ngtcp2 sees. */
ngtcp2_path *ph_quic_path(const ph_link *link, uint8_t generation, ngtcp2_path_storage *storage);
uint8_t ph_quic_generation(const ph_link *link, const ngtcp2_path *path);
/* Until it is 0 again, every link's acknowledgements leave out so many of their highest packets. */
void ph_quic_trim_acks(size_t packets);

/* stream.c */
ph_stream *ph_stream_new(ph_link *link, ph_urgency urgency);
void ph_stream_free(ph_stream *stream);
/* Has the stream looked at in the next turn. */
void ph_stream_stir(ph_stream *stream);
/* In a turn: tells a stirred stream's user, or finishes what giving it up began. */
void ph_stream_attend(ph_stream *stream);
void ph_stream_schedule(ph_stream *stream);
void ph_stream_unschedule(ph_stream *stream);
void ph_stream_on_sent(ph_stream *stream, size_t len);
void ph_stream_on_acknowledged(ph_stream *stream, size_t len);

static inline size_t ph_stream_unsent(const ph_stream *stream) {
    return stream->output.len - stream->sent_bytes;
}

/* channel.c */
void ph_channel_send(ph_link *link, size_t number, ph_bytes message);
void ph_channel_accept(ph_link *link, ph_stream *stream);

/* sender.c */
/* Sends what the congestion controller and the budget for world pieces allow now. Returns when the budget allows more,
 * if pieces wait for that, and otherwise UINT64_MAX. */
uint64_t ph_sender_run(ph_link *link, uint64_t now_ns);
void ph_sender_goodbye(ph_link *link, ph_link_end why);
