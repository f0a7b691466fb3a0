#include "wire/room.h"

#include <sodium.h>

typedef enum { END, BYTES, U16, ADDR, REST } field_kind;

typedef struct {
    field_kind kind;
    size_t offset, len;
} field;

#define FIELD(kind, member)                                                                                            \
    { kind, offsetof(ph_room_frame, member), sizeof(((ph_room_frame *)0)->member) }

static const field *fields_of(uint8_t type) {
    static const field control[][9] = {
        [PH_ROOM_CHALLENGE] = {FIELD(BYTES, version), FIELD(BYTES, flags), FIELD(BYTES, nonce), FIELD(BYTES, salt),
                               FIELD(U16, second_probe_port)},
        [PH_ROOM_ENTER] = {FIELD(BYTES, flags), FIELD(BYTES, room), FIELD(BYTES, node_key), FIELD(BYTES, node),
                           FIELD(BYTES, room_signature), FIELD(BYTES, node_signature), FIELD(BYTES, password_proof),
                           FIELD(BYTES, ticket)},
        [PH_ROOM_ENTERED] = {FIELD(BYTES, token), FIELD(BYTES, ticket), FIELD(U16, second_probe_port),
                             FIELD(ADDR, observed)},
        [PH_ROOM_REFUSED] = {FIELD(BYTES, reason)},
        [PH_ROOM_ARRIVED] = {FIELD(BYTES, node), FIELD(U16, seat)},
        [PH_ROOM_DEPARTED] = {FIELD(BYTES, node), FIELD(BYTES, flags)},
        [PH_ROOM_DELIVERY] = {FIELD(BYTES, flags)},
    };
    static const field packet[3] = {FIELD(U16, seat), FIELD(REST, payload)};
    return type == PH_ROOM_PACKET ? packet : control[type < PH_COUNT(control) ? type : 0];
}

void ph_room_frame_put(ph_buf *out, const ph_room_frame *frame) {
    size_t start = out->len;
    ph_buf_put_be(out, 3, frame->type);
    for (const field *f = fields_of(frame->type); f->kind != END; f++) {
        const void *value = (const char *)frame + f->offset;
        if (f->kind == BYTES)
            ph_buf_put(out, value, f->len);
        else if (f->kind == U16)
            ph_buf_put_be(out, 2, *(const uint16_t *)value);
        else if (f->kind == ADDR)
            ph_buf_put_addr(out, value);
        else
            ph_buf_put(out, frame->payload.data, frame->payload.len);
    }
    ph_store_be(out->data + start, 2, out->len - start - 2);
}

void ph_room_packet_put(ph_buf *out, uint16_t seat, ph_bytes payload) {
    ph_buf_put_be(out, 5,
                  (uint64_t)(PH_RELAY_HEADER_BYTES + payload.len) << 24 | (uint64_t)PH_ROOM_PACKET << 16 | seat);
    ph_buf_put(out, payload.data, payload.len);
}

int ph_room_frame_take(ph_bytes *input, ph_room_frame *frame) {
    if (input->len < 2)
        return 0;
    size_t len = ph_load_be(input->data, 2);
    if (len > PH_ROOM_MAX_FRAME_BYTES)
        return -1;
    if (input->len < 2 + len)
        return 0;
    ph_reader reader = ph_reader_of(input->data + 2, len);
    *input = (ph_bytes){input->data + 2 + len, input->len - 2 - len};
    frame->type = (uint8_t)ph_read_be(&reader, 1);
    for (const field *f = fields_of(frame->type); f->kind != END; f++) {
        void *value = (char *)frame + f->offset;
        if (f->kind == BYTES)
            ph_read_into(&reader, value, f->len);
        else if (f->kind == U16)
            *(uint16_t *)value = (uint16_t)ph_read_be(&reader, 2);
        else if (f->kind == ADDR)
            *(ph_addr *)value = ph_read_addr(&reader);
        else
            frame->payload = ph_read_bytes(&reader, PH_MIN(reader.len, PH_RELAY_MAX_PAYLOAD_BYTES));
    }
    return reader.failed || (frame->type == PH_ROOM_PACKET && reader.len) ? -1 : 1;
}

/* What an entry's signatures and proof cover. All of it is bytes, so there is no padding. */
typedef struct {
    char label[16];
    uint8_t nonce[32], flags;
    ph_room_name room;
    uint8_t node_key[PH_KEY_BYTES];
    ph_node_id node;
} transcript;

static ph_bytes transcribe(transcript *t, const ph_room_frame *enter, const uint8_t nonce[32]) {
    *t = (transcript){.label = "porthole-enter1", .flags = enter->flags, .room = enter->room, .node = enter->node};
    memcpy(t->nonce, nonce, sizeof t->nonce);
    memcpy(t->node_key, enter->node_key, sizeof t->node_key);
    return (ph_bytes){(const uint8_t *)t, sizeof *t};
}

void ph_room_enter_sign(ph_room_frame *enter, const uint8_t nonce[32], const ph_keypair *room, const ph_keypair *node,
                        const uint8_t *password_key) {
    memcpy(enter->room.key, room->public_key, PH_KEY_BYTES);
    memcpy(enter->node_key, node->public_key, PH_KEY_BYTES);
    transcript t;
    ph_bytes message = transcribe(&t, enter, nonce);
    ph_sign(enter->room_signature, message, room);
    ph_sign(enter->node_signature, message, node);
    if (password_key)
        crypto_auth_hmacsha256(enter->password_proof, message.data, message.len, password_key);
}

bool ph_room_enter_verify(const ph_room_frame *enter, const uint8_t nonce[32]) {
    transcript t;
    ph_bytes message = transcribe(&t, enter, nonce);
    return ph_node_id_certifies(&enter->node, enter->node_key) &&
           ph_verify(enter->room_signature, message, enter->room.key) &&
           ph_verify(enter->node_signature, message, enter->node_key);
}

bool ph_room_enter_has_password(const ph_room_frame *enter, const uint8_t nonce[32], const uint8_t password_key[32]) {
    transcript t;
    ph_bytes message = transcribe(&t, enter, nonce);
    return crypto_auth_hmacsha256_verify(enter->password_proof, message.data, message.len, password_key) == 0;
}
