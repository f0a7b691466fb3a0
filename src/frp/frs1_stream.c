#include "frp/frs1_stream.h"

#include "base/keys.h"

#include <sodium.h>

enum {
    /* These three are frp-sh's. */
    REPEAT_MS = 150,
    KEEPALIVE_MS = 1000,
    CLOSE_MS = 5000,
    SILENCE_MS = 60000, /* not frp-sh's, which would wait for ever */
    TAG_BYTES = crypto_aead_chacha20poly1305_IETF_ABYTES,
    NONCE_BYTES = crypto_aead_chacha20poly1305_IETF_NPUBBYTES,
};

void ph_frs1_init(ph_frs1 *stream, const char *passphrase, void (*send)(void *context, ph_bytes datagram),
                  void *context, uint64_t now_ms) {
    *stream = (ph_frs1){.send = send,
                        .context = context,
                        .keyed = passphrase != NULL,
                        .oldest = 1,
                        .next = 1,
                        .expected = 1,
                        .heard_ms = now_ms,
                        .give_up_ms = UINT64_MAX};
    if (passphrase)
        ph_sha256(stream->key, passphrase, strlen(passphrase));
}

void ph_frs1_free(ph_frs1 *stream) {
    ph_queue_free(&stream->input);
    ph_queue_free(&stream->output);
    sodium_memzero(stream->key, sizeof stream->key);
}

size_t ph_frs1_room(const ph_frs1 *stream) {
    return PH_FRS1_SEND_BYTES - PH_MIN(stream->output.len, PH_FRS1_SEND_BYTES);
}

void ph_frs1_finish(ph_frs1 *stream, uint64_t now_ms) {
    stream->finishing = true;
    stream->give_up_ms = PH_MIN(stream->give_up_ms, now_ms + CLOSE_MS);
}

/* The next unused seq gives a pure acknowledgement. */
static void transmit(ph_frs1 *stream, uint32_t seq, uint64_t now_ms) {
    uint8_t datagram[PH_FRS1_MAX_BYTES];
    ph_frs1_frame frame = {.seq = seq, .ack = stream->expected};
    if (seq != stream->next) {
        frame.flags = stream->window[seq % PH_FRS1_WINDOW].flags;
        frame.payload =
            (ph_bytes){stream->window[seq % PH_FRS1_WINDOW].payload, stream->window[seq % PH_FRS1_WINDOW].len};
    }
    stream->keepalive_ms = now_ms + KEEPALIVE_MS;
    stream->send(stream->context, ph_frs1_put(datagram, &frame));
}

static bool unseal(const ph_frs1 *stream, const ph_frs1_frame *frame, uint8_t plain[PH_FRS1_MAX_PAYLOAD_BYTES]) {
    uint8_t nonce[NONCE_BYTES] = {0};
    ph_store_be(nonce, 4, frame->seq);
    return crypto_aead_chacha20poly1305_ietf_decrypt(plain, NULL, NULL, frame->payload.data, frame->payload.len, NULL,
                                                     0, nonce, stream->key) == 0;
}

static bool keep(ph_frs1 *stream, const ph_frs1_frame *frame) {
    uint8_t plain[PH_FRS1_MAX_PAYLOAD_BYTES];
    if (stream->input.len + frame->payload.len > PH_FRS1_RECEIVE_BYTES)
        return false;
    if (!stream->keyed)
        ph_queue_put(&stream->input, frame->payload.data, frame->payload.len);
    else if (unseal(stream, frame, plain))
        ph_queue_put(&stream->input, plain, frame->payload.len - TAG_BYTES);
    else
        stream->state = PH_FRS1_KEY_MISMATCH;
    return stream->state == PH_FRS1_OPEN;
}

bool ph_frs1_fits(const ph_frs1 *stream, const ph_frs1_frame *frame) {
    uint8_t plain[PH_FRS1_MAX_PAYLOAD_BYTES];
    return frame->ack - stream->oldest <= stream->next - stream->oldest &&
           frame->seq - stream->expected + PH_FRS1_WINDOW <= 2 * PH_FRS1_WINDOW &&
           (!stream->keyed || !(frame->flags & PH_FRS1_DATA) || unseal(stream, frame, plain));
}

void ph_frs1_on_frame(ph_frs1 *stream, const ph_frs1_frame *frame, uint64_t now_ms) {
    stream->heard_ms = now_ms;
    if (frame->ack != stream->oldest && frame->ack - stream->oldest <= stream->next - stream->oldest) {
        stream->oldest = frame->ack;
        stream->repeat_ms = now_ms + REPEAT_MS;
    }
    if (!(frame->flags & (PH_FRS1_DATA | PH_FRS1_FIN)))
        return;
    if (stream->state == PH_FRS1_OPEN && frame->seq == stream->expected &&
        (!(frame->flags & PH_FRS1_DATA) || keep(stream, frame))) {
        stream->expected++;
        if (frame->flags & PH_FRS1_FIN)
            stream->state = PH_FRS1_CLOSED;
    }
    transmit(stream, stream->next, now_ms);
}

static void add_frame(ph_frs1 *stream) {
    size_t slot = stream->next % PH_FRS1_WINDOW, tag_bytes = stream->keyed ? TAG_BYTES : 0;
    size_t len = PH_MIN(stream->output.len, PH_FRS1_MAX_PAYLOAD_BYTES - tag_bytes);
    uint8_t *payload = stream->window[slot].payload, nonce[NONCE_BYTES] = {0};
    ph_store_be(nonce, 4, stream->next++);
    stream->window[slot].flags = len ? PH_FRS1_DATA : PH_FRS1_FIN;
    stream->window[slot].len = (uint16_t)(len ? len + tag_bytes : 0);
    stream->fin_sent = !len;
    if (!len)
        return;
    ph_queue_copy(&stream->output, payload, len);
    ph_queue_consume(&stream->output, len);
    if (stream->keyed)
        crypto_aead_chacha20poly1305_ietf_encrypt(payload, NULL, payload, len, NULL, 0, NULL, nonce, stream->key);
}

uint64_t ph_frs1_poll(ph_frs1 *stream, uint64_t now_ms) {
    if (stream->state == PH_FRS1_OPEN &&
        (now_ms >= stream->give_up_ms || (stream->fin_sent && stream->oldest == stream->next)))
        stream->state = PH_FRS1_CLOSED;
    else if (stream->state == PH_FRS1_OPEN && now_ms >= stream->heard_ms + SILENCE_MS)
        stream->state = PH_FRS1_SILENT;
    if (stream->state != PH_FRS1_OPEN)
        return UINT64_MAX;
    if (stream->oldest == stream->next || now_ms >= stream->repeat_ms) {
        stream->repeat_ms = now_ms + REPEAT_MS;
        for (uint32_t seq = stream->oldest; seq != stream->next; seq++)
            transmit(stream, seq, now_ms);
    }
    while (stream->next - stream->oldest < PH_FRS1_WINDOW && !stream->fin_sent &&
           (stream->output.len || stream->finishing)) {
        add_frame(stream);
        transmit(stream, stream->next - 1, now_ms);
    }
    if (now_ms >= stream->keepalive_ms)
        transmit(stream, stream->next, now_ms);
    return PH_MIN(stream->give_up_ms, stream->oldest == stream->next ? stream->keepalive_ms : stream->repeat_ms);
}
