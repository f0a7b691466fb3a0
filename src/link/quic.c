/* ngtcp2's side of a link: its settings, and the notes that its callbacks take. */
#include "link/ack_frame.h"
#include "link/internal.h"

#include <sodium.h>

enum {
    CONNECTION_ID_BYTES = 4, /* the path's tag finds the link, so these only have to differ */
    UNPROVEN_BYTES = 256 << 10,
    MADE_UP_PORT = 1,
};

ngtcp2_path *ph_quic_path(const ph_link *link, uint8_t generation, ngtcp2_path_storage *storage) {
    const uint8_t dialler_ip[] = {192, 0, 2, generation}, acceptor_ip[] = {198, 51, 100, 1};
    ph_addr dialler = ph_addr_of((ph_bytes){dialler_ip, 4}, MADE_UP_PORT);
    ph_addr acceptor = ph_addr_of((ph_bytes){acceptor_ip, 4}, MADE_UP_PORT);
    ngtcp2_path_storage_init(storage, link->dials ? &dialler.any : &acceptor.any, sizeof dialler.v4,
                             link->dials ? &acceptor.any : &dialler.any, sizeof dialler.v4, NULL);
    return &storage->path;
}

uint8_t ph_quic_generation(const ph_link *link, const ngtcp2_path *path) {
    ph_addr dialler = ph_addr_from(link->dials ? path->local.addr : path->remote.addr);
    return ph_addr_ip(&dialler).data[3];
}

static void fill_random(uint8_t *out, size_t len, const ngtcp2_rand_ctx *context PH_UNUSED) {
    randombytes_buf(out, len);
}

static ngtcp2_cid random_id(size_t len) {
    ngtcp2_cid id = {.datalen = len};
    randombytes_buf(id.data, len);
    return id;
}

static int on_new_id(ngtcp2_conn *conn PH_UNUSED, ngtcp2_cid *id, uint8_t *token, size_t len, void *link PH_UNUSED) {
    *id = random_id(len);
    randombytes_buf(token, NGTCP2_STATELESS_RESET_TOKENLEN);
    return 0;
}

static int on_stream_open(ngtcp2_conn *conn, int64_t id, void *link) {
    ph_stream *stream = ph_stream_new(link, PH_THIN);
    stream->id = id;
    stream->unclaimed = true;
    return ngtcp2_conn_set_stream_user_data(conn, id, stream);
}

static int on_stream_data(ngtcp2_conn *conn PH_UNUSED, uint32_t flags, int64_t id PH_UNUSED, uint64_t offset PH_UNUSED,
                          const uint8_t *data, size_t len, void *link PH_UNUSED, void *context) {
    ph_stream *stream = context;
    if (!stream || stream->given_up)
        return 0;
    ph_queue_put(&stream->input, data, len);
    stream->input_finished |= (flags & NGTCP2_STREAM_DATA_FLAG_FIN) != 0;
    ph_stream_stir(stream);
    return 0;
}

static int on_acknowledged(ngtcp2_conn *conn PH_UNUSED, int64_t id PH_UNUSED, uint64_t offset PH_UNUSED, uint64_t len,
                           void *link PH_UNUSED, void *stream) {
    ph_stream_on_acknowledged(stream, len);
    return 0;
}

static int on_window(ngtcp2_conn *conn PH_UNUSED, int64_t id PH_UNUSED, uint64_t limit PH_UNUSED, void *link PH_UNUSED,
                     void *stream) {
    if (stream)
        ph_stream_schedule(stream);
    return 0;
}

/* A stream that the peer opens only to reset it has no object. */
static int on_stream_reset(ngtcp2_conn *conn PH_UNUSED, int64_t id PH_UNUSED, uint64_t size PH_UNUSED,
                           uint64_t code PH_UNUSED, void *link PH_UNUSED, void *context) {
    ph_stream *stream = context;
    if (stream) {
        stream->reset = true;
        ph_stream_stir(stream);
    }
    return 0;
}

static int on_stream_close(ngtcp2_conn *conn PH_UNUSED, uint32_t flags, int64_t id PH_UNUSED, uint64_t code PH_UNUSED,
                           void *link PH_UNUSED, void *context) {
    ph_stream *stream = context;
    if (stream) {
        stream->gone = stream->output_shut = true;
        stream->reset |= (flags & NGTCP2_STREAM_CLOSE_FLAG_APP_ERROR_CODE_SET) != 0;
        ph_stream_unschedule(stream);
        ph_stream_stir(stream);
    }
    return 0;
}

/* The one thing passed on at once: a datagram needs no buffer of ours, and every microsecond is lag. */
static int on_datagram(ngtcp2_conn *conn PH_UNUSED, uint32_t flags PH_UNUSED, const uint8_t *data, size_t len,
                       void *context) {
    ph_link *link = context;
    if (link->ready && link->traffic)
        link->traffic->datagram(link->traffic_context, (ph_bytes){data, len});
    return 0;
}

/* ngtcp2 gives the encrypting callback no context. */
static size_t unreported_packets;

void ph_quic_trim_acks(size_t packets) {
    unreported_packets = packets;
}

/* ngtcp2 acknowledges all that it has had, and has no way to say "not yet". */
static int encrypt_packet(uint8_t *out, const ngtcp2_crypto_aead *aead, const ngtcp2_crypto_aead_ctx *key,
                          const uint8_t *frames, size_t len, const uint8_t *nonce, size_t nonce_bytes,
                          const uint8_t *header, size_t header_bytes) {
    if (unreported_packets) {
        frames = memmove(out, frames, len);
        ph_ack_frame_trim(out, len, unreported_packets);
    }
    return ngtcp2_crypto_encrypt_cb(out, aead, key, frames, len, nonce, nonce_bytes, header, header_bytes);
}

static const ngtcp2_callbacks callbacks = {
    .client_initial = ngtcp2_crypto_client_initial_cb,
    .recv_client_initial = ngtcp2_crypto_recv_client_initial_cb,
    .recv_crypto_data = ngtcp2_crypto_recv_crypto_data_cb,
    .recv_retry = ngtcp2_crypto_recv_retry_cb,
    .encrypt = encrypt_packet,
    .decrypt = ngtcp2_crypto_decrypt_cb,
    .hp_mask = ngtcp2_crypto_hp_mask_cb,
    .update_key = ngtcp2_crypto_update_key_cb,
    .delete_crypto_aead_ctx = ngtcp2_crypto_delete_crypto_aead_ctx_cb,
    .delete_crypto_cipher_ctx = ngtcp2_crypto_delete_crypto_cipher_ctx_cb,
    .get_path_challenge_data = ngtcp2_crypto_get_path_challenge_data_cb,
    .version_negotiation = ngtcp2_crypto_version_negotiation_cb,
    .rand = fill_random,
    .get_new_connection_id = on_new_id,
    .stream_open = on_stream_open,
    .recv_stream_data = on_stream_data,
    .acked_stream_data_offset = on_acknowledged,
    .extend_max_stream_data = on_window,
    .stream_reset = on_stream_reset,
    .stream_close = on_stream_close,
    .recv_datagram = on_datagram,
};

static ngtcp2_settings settings_now(void) {
    /* Ethernet, then the same with IPv6 and PPPoE, then common VPNs. The last is tried only where the first has
     * passed, and not before the sender offers that much room. */
    static const uint16_t packet_sizes[] = {PH_QUIC_MAX_PACKET_BYTES, 1433, 1361, 1301, PH_FRAGMENTED_MAX_BYTES};
    ngtcp2_settings settings;
    ngtcp2_settings_default(&settings);
    settings.initial_ts = uv_hrtime();
    settings.cc_algo = NGTCP2_CC_ALGO_BBR;
    settings.initial_rtt = 100 * NGTCP2_MILLISECONDS;
    settings.max_tx_udp_payload_size = PH_FRAGMENTED_MAX_BYTES;
    settings.pmtud_probes = packet_sizes;
    settings.pmtud_probeslen = PH_COUNT(packet_sizes);
    settings.ack_thresh = 10;
    return settings;
}

static ngtcp2_transport_params parameters_of_ours(void) {
    ngtcp2_transport_params parameters;
    ngtcp2_transport_params_default(&parameters);
    parameters.initial_max_data = UNPROVEN_BYTES;
    parameters.initial_max_stream_data_bidi_local = PH_STREAM_FIRST_WINDOW_BYTES;
    parameters.initial_max_stream_data_bidi_remote = PH_STREAM_FIRST_WINDOW_BYTES;
    parameters.initial_max_stream_data_uni = PH_STREAM_FIRST_WINDOW_BYTES;
    parameters.initial_max_streams_bidi = PH_LINK_MAX_STREAMS;
    parameters.initial_max_streams_uni = PH_WIRE_CHANNELS;
    parameters.max_datagram_frame_size = PH_QUIC_MAX_PACKET_BYTES;
    parameters.max_ack_delay = 10 * NGTCP2_MILLISECONDS;
    /* The path gives up first; this catches a peer that answers pings and nothing else. */
    parameters.max_idle_timeout = 150 * NGTCP2_SECONDS;
    parameters.active_connection_id_limit = 8; /* each migration takes one */
    parameters.grease_quic_bit = 0;            /* that bit tells a packet from a fragment */
    return parameters;
}

bool ph_quic_start(ph_link *link, const ngtcp2_pkt_hd *initial, uint8_t generation) {
    ngtcp2_settings settings = settings_now();
    ngtcp2_transport_params parameters = parameters_of_ours();
    ngtcp2_path_storage storage;
    const ngtcp2_path *path = ph_quic_path(link, generation, &storage);
    ngtcp2_cid ours = random_id(CONNECTION_ID_BYTES), theirs = random_id(NGTCP2_MIN_INITIAL_DCIDLEN);
    int failed;
    if (initial) {
        parameters.original_dcid = initial->dcid;
        parameters.original_dcid_present = 1;
        failed = ngtcp2_conn_server_new(&link->conn, &initial->scid, &ours, path, initial->version, &callbacks,
                                        &settings, &parameters, NULL, link);
    } else {
        failed = ngtcp2_conn_client_new(&link->conn, &theirs, &ours, path, NGTCP2_PROTO_VER_V1, &callbacks, &settings,
                                        &parameters, NULL, link);
    }
    if (failed) {
        link->conn = NULL;
        return false;
    }
    ngtcp2_conn_set_keep_alive_timeout(link->conn, 30 * NGTCP2_SECONDS);
    return ph_tls_start(&link->tls, link->conn, link->config.keypair, &link->config.peer);
}
