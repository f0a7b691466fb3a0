#include "wire/codec.h"
#include "wire/layout.h"
#include "wire/signing.h"

const uint8_t ph_spki_prefix[] = {0x30, 0x2a, 0x30, 0x05, 0x06, 0x03, 0x2b, 0x65, 0x70, 0x03, 0x21, 0x00};

/* A tracker's answer has a thousand numbers, so each is one wide store, not a call and a loop. */
static inline void put_number(ph_buf *out, size_t width, uint64_t number) {
    if (out->capacity - out->len < sizeof number)
        ph_buf_reserve(out, sizeof number);
    ph_store_be(out->data + out->len, sizeof number, number << (64 - 8 * width));
    out->len += width;
}

/* Fills in the four bytes before `start` with the length of what follows them. */
static inline void close_length(ph_buf *out, size_t start) {
    ph_store_be(out->data + start - 4, 4, out->len - start);
}

static inline void put_tlv_header(ph_buf *out, uint16_t id, uint8_t code, size_t length) {
    put_number(out, PH_TLV_HEADER_BYTES, (uint64_t)id << 40 | (uint64_t)code << 32 | length);
}

/* The types that are a run of bytes in both forms, without their length. */
static void put_bytes(ph_buf *out, const ph_field *field, const void *member) {
    static const uint8_t zeros[PH_HASH_BYTES];
    switch (field->type) {
    case PH_TYPE_KEY:
        ph_buf_put(out, ph_spki_prefix, sizeof ph_spki_prefix);
        __attribute__((fallthrough));
    case PH_TYPE_HASH: {
        const uint8_t *bytes = *(const uint8_t *const *)member;
        ph_buf_put(out, bytes ? bytes : zeros, PH_HASH_BYTES);
        break;
    }
    case PH_TYPE_UUID:
    case PH_TYPE_ID:
        ph_buf_put(out, member, PH_NODE_ID_BYTES);
        break;
    case PH_TYPE_FLAGS:
        for (uint32_t flags = *(const uint32_t *)member; flags; flags &= flags - 1)
            put_number(out, 4, __builtin_ctz(flags) + 1);
        break;
    case PH_TYPE_SET: {
        const ph_u32_set *set = member;
        for (size_t i = 0; i < set->count; i++)
            put_number(out, 4, set->items[i]);
        break;
    }
    default: {
        const ph_bytes *bytes = member; /* of a SEALED value, its `raw` */
        if (field->type == PH_TYPE_IS_SEALED && bytes->len == 0)
            ph_canonical_encode(out, field->schema(), member);
        else
            ph_buf_put(out, bytes->data, bytes->len);
    }
    }
}

static void put_list(ph_buf *out, const ph_schema *schema, ph_any_list list, bool canonical) {
    put_number(out, 4, list.count);
    for (size_t i = 0; i < list.count; i++) {
        const void *item = (const char *)list.items + i * schema->struct_bytes;
        if (canonical) {
            ph_canonical_encode(out, schema, item);
            continue;
        }
        put_number(out, 4, 0);
        size_t start = out->len;
        ph_tlv_encode(out, schema, item);
        close_length(out, start);
    }
}

/* Copies the received fields with ids below `id`, and passes over the one that has it. */
static void keep_unknown(ph_buf *out, ph_reader *received, uint32_t id) {
    while (received->len >= PH_TLV_HEADER_BYTES && !received->failed && ph_load_be(received->data, 2) <= id) {
        ph_tlv tlv = ph_read_tlv(received);
        if (tlv.id < id) {
            put_tlv_header(out, tlv.id, tlv.code, tlv.value.len);
            ph_buf_put(out, tlv.value.data, tlv.value.len);
        }
    }
}

void ph_tlv_encode(ph_buf *out, const ph_schema *schema, const void *value) {
    const ph_bytes *raw = value;
    if (schema->field_count == 0) { /* how a service passes on rows that it keeps encoded */
        ph_buf_put(out, raw->data, raw->len);
        return;
    }
    ph_reader received = ph_reader_of(raw->data, raw->len);
    for (const ph_field *field = schema->fields; field < schema->fields + schema->field_count; field++) {
        if (received.len)
            keep_unknown(out, &received, field->id);
        const void *member = (const char *)value + field->offset;
        uint8_t code = ph_tlv_code(field->type);
        size_t width = ph_tlv_width(code);
        if (field->optional && !ph_member_load(member, width))
            continue;
        put_tlv_header(out, field->id, code, width);
        if (width) {
            put_number(out, width, ph_member_load(member, width));
            continue;
        }
        size_t start = out->len;
        if (code == PH_TLV_NESTED)
            ph_tlv_encode(out, field->schema(), member);
        else if (code == PH_TLV_LIST)
            put_list(out, field->schema(), ph_member_list(member), false);
        else
            put_bytes(out, field, member);
        close_length(out, start);
    }
    if (received.len)
        keep_unknown(out, &received, UINT32_MAX);
}

static void put_canonical_field(ph_buf *out, const ph_field *field, const void *member) {
    size_t width = ph_tlv_width(ph_tlv_code(field->type));
    if (field->type == PH_TYPE_ENUM) {
        put_number(out, 1, ph_member_load(member, width) - 1);
    } else if (width) {
        put_number(out, width, ph_member_load(member, width));
    } else if (field->type == PH_TYPE_FLAGS) {
        put_number(out, 4, __builtin_popcount(*(const uint32_t *)member));
        for (uint32_t flags = *(const uint32_t *)member; flags; flags &= flags - 1)
            put_number(out, 1, __builtin_ctz(flags));
    } else if (field->type == PH_TYPE_IS_NESTED) {
        ph_canonical_encode(out, field->schema(), member);
    } else if (field->type == PH_TYPE_IS_LIST) {
        put_list(out, field->schema(), ph_member_list(member), true);
    } else if (field->type == PH_TYPE_UUID) {
        put_bytes(out, field, member);
    } else if (field->type == PH_TYPE_ID || field->type == PH_TYPE_SET) {
        put_number(out, 4, field->type == PH_TYPE_ID ? PH_NODE_ID_HEADER : ph_member_list(member).count);
        put_bytes(out, field, member);
    } else {
        put_number(out, 4, 0);
        size_t start = out->len;
        put_bytes(out, field, member);
        close_length(out, start);
    }
}

static void put_canonical(ph_buf *out, const ph_schema *schema, const void *value, bool with_signatures) {
    if (schema->tag)
        put_number(out, 4, (uint32_t)schema->tag << 16 | schema->version);
    for (const ph_field *field = schema->fields; field < schema->fields + schema->field_count; field++) {
        if (field->type == PH_TYPE_SIGNATURE && !with_signatures)
            break;
        put_canonical_field(out, field, (const char *)value + field->offset);
    }
}

void ph_canonical_encode(ph_buf *out, const ph_schema *schema, const void *value) {
    put_canonical(out, schema, value, true);
}

void ph_canonical_encode_unsigned(ph_buf *out, const ph_schema *schema, const void *value) {
    put_canonical(out, schema, value, false);
}

static bool field_fits(const ph_field *field, const void *member) {
    if (field->type == PH_TYPE_U32)
        return *(const uint32_t *)member <= INT32_MAX;
    if (field->type == PH_TYPE_U64)
        return *(const uint64_t *)member <= INT64_MAX;
    if (!field->schema)
        return true;
    const ph_schema *schema = field->schema();
    ph_any_list list = field->type == PH_TYPE_IS_LIST ? ph_member_list(member) : (ph_any_list){member, 1};
    for (size_t i = 0; i < list.count; i++)
        if (!ph_fits_stock_peers(schema, (const char *)list.items + i * schema->struct_bytes))
            return false;
    return true;
}

bool ph_fits_stock_peers(const ph_schema *schema, const void *value) {
    for (const ph_field *field = schema->fields; field < schema->fields + schema->field_count; field++)
        if (!field_fits(field, (const char *)value + field->offset))
            return false;
    return true;
}
