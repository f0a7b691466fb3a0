#include "wire/message.h"

#include "wire/layout.h"
#include "wire/peer.h"

#define MAGIC 0x4e445232 /* "NDR2" */
enum { EPOCH_AT = 4, KIND_AT = 6, FLAGS_AT = 8, CORRELATION_AT = 10, LENGTH_AT = 18 };

const ph_kind *ph_kind_find(ph_kind_row *table, uint16_t number) {
    while (*table && (*table)->number != number)
        table++;
    return *table;
}

ph_frame_verdict ph_frame_parse(ph_frame *frame, ph_bytes bytes) {
    *frame = (ph_frame){0};
    if (bytes.len < PH_FRAME_HEADER_BYTES || ph_load_be(bytes.data, 4) != MAGIC)
        return PH_FRAME_BAD_MAGIC;
    *frame = (ph_frame){.kind = (uint16_t)ph_load_be(bytes.data + KIND_AT, 2),
                        .flags = (uint16_t)ph_load_be(bytes.data + FLAGS_AT, 2),
                        .correlation = ph_load_be(bytes.data + CORRELATION_AT, 8),
                        .body = {bytes.data + PH_FRAME_HEADER_BYTES, bytes.len - PH_FRAME_HEADER_BYTES},
                        .whole = bytes};
    if (ph_load_be(bytes.data + EPOCH_AT, 2) != PH_WIRE_EPOCH)
        return PH_FRAME_BAD_EPOCH;
    return ph_load_be(bytes.data + LENGTH_AT, 4) == frame->body.len ? PH_FRAME_OK : PH_FRAME_BAD_LENGTH;
}

void ph_frame_stamp(uint8_t frame[PH_FRAME_HEADER_BYTES], uint16_t flags, uint64_t correlation) {
    ph_store_be(frame + FLAGS_AT, 2, flags);
    ph_store_be(frame + CORRELATION_AT, 8, correlation);
}

void ph_frame_pad(ph_buf *frame, size_t bytes) {
    if (frame->len + PH_TLV_HEADER_BYTES > bytes)
        return;
    size_t padding = bytes - frame->len - PH_TLV_HEADER_BYTES;
    ph_buf_put_be(frame, 2, UINT16_MAX);
    ph_buf_put_be(frame, 1, PH_TLV_BYTES);
    ph_buf_put_be(frame, 4, padding);
    memset(ph_buf_reserve(frame, padding), 0, padding);
    frame->len += padding;
    ph_store_be(frame->data + LENGTH_AT, 4, frame->len - PH_FRAME_HEADER_BYTES);
}

static bool wraps_own_kind(const ph_kind *kind, const ph_consensus *body) {
    ph_reader reader = ph_reader_of(body->payload.data, body->payload.len);
    return ph_read_be(&reader, 2) == kind->number && ph_read_be(&reader, 2) >= 1;
}

bool ph_message_decode(ph_message *message, const ph_kind *kind, const ph_frame *frame) {
    *message = (ph_message){.frame = *frame};
    const ph_schema *schema = kind->schema();
    void *body = ph_arena_alloc(&message->arena, schema->struct_bytes);
    if (!ph_tlv_decode(schema, body, message->frame.body, &message->arena) ||
        (kind->plane == PH_PLANE_CONSENSUS && !wraps_own_kind(kind, body))) {
        ph_message_free(message);
        return false;
    }
    message->kind = kind;
    message->body = body;
    return true;
}

bool ph_message_read(ph_message *message, ph_kind_row *table, ph_bytes bytes) {
    ph_frame frame;
    const ph_kind *kind = ph_frame_parse(&frame, bytes) == PH_FRAME_OK ? ph_kind_find(table, frame.kind) : NULL;
    *message = (ph_message){.frame = frame};
    return kind && ph_message_decode(message, kind, &frame);
}

void ph_message_free(ph_message *message) {
    ph_arena_free(&message->arena);
    message->kind = NULL;
    message->body = NULL;
}

bool ph_message_is_from(const ph_message *message, const ph_node_id *node) {
    const ph_schema *schema = message->kind->schema();
    for (size_t i = 0; i < schema->field_count; i++)
        if (schema->fields[i].sender)
            return memcmp((const char *)message->body + schema->fields[i].offset, node, sizeof *node) == 0;
    return false;
}

void ph_message_encode(ph_buf *out, const ph_kind *kind, const void *body) {
    size_t start = out->len;
    ph_buf_reserve(out, PH_FRAME_HEADER_BYTES);
    out->len += PH_FRAME_HEADER_BYTES;
    ph_tlv_encode(out, kind->schema(), body);
    uint8_t *header = out->data + start;
    ph_store_be(header, 4, MAGIC);
    ph_store_be(header + EPOCH_AT, 2, PH_WIRE_EPOCH);
    ph_store_be(header + KIND_AT, 2, kind->number);
    ph_frame_stamp(header, PH_FLAG_EVENT, 0);
    ph_store_be(header + LENGTH_AT, 4, out->len - start - PH_FRAME_HEADER_BYTES);
}
