#include "base/text.h"
#include "wire/codec.h"
#include "wire/layout.h"
#include "wire/signing.h"

struct ph_arena_block {
    struct ph_arena_block *next;
    uint64_t data[];
};

void *ph_arena_alloc(ph_arena *arena, size_t bytes) {
    struct ph_arena_block *block = ph_alloc(sizeof *block + bytes);
    block->next = arena->blocks;
    arena->blocks = block;
    return block->data;
}

void ph_arena_free(ph_arena *arena) {
    while (arena->blocks) {
        struct ph_arena_block *next = arena->blocks->next;
        free(arena->blocks);
        arena->blocks = next;
    }
}

typedef struct {
    ph_arena *arena;
    size_t budget_bytes;
} decoder;

static bool read_tlv(decoder *d, const ph_schema *schema, void *value, ph_bytes body);
static bool read_canonical(decoder *d, const ph_schema *schema, void *value, ph_reader *reader);

static bool within(const ph_field *field, uint64_t amount) {
    return amount >= field->min && (!field->max || amount <= field->max);
}

/* Gives the member `count` zeroed items; NULL if that is too many. */
static void *make_list(decoder *d, const ph_field *field, void *member, size_t count, size_t each_bytes) {
    static uint64_t none;
    if (!within(field, count) || count > d->budget_bytes / each_bytes)
        return NULL;
    d->budget_bytes -= count * each_bytes;
    void *items = count ? ph_arena_alloc(d->arena, count * each_bytes) : &none;
    memcpy(member, &(ph_any_list){items, count}, sizeof(ph_any_list));
    return items;
}

static bool set_number(const ph_field *field, void *member, uint64_t number) {
    if (field->type == PH_TYPE_ENUM && (number == 0 || number > field->max))
        number = field->fallback;
    if ((field->type == PH_TYPE_ENUM && number == 0) || (field->type == PH_TYPE_BOOL && number > 1))
        return false;
    ph_member_store(member, ph_tlv_width(ph_tlv_code(field->type)), number);
    return within(field, number);
}

/* A SET, or FLAGS in TLV, whose unknown members are left out. */
static bool set_packed(decoder *d, const ph_field *field, void *member, ph_bytes packed) {
    size_t count = packed.len / 4;
    uint32_t *items = NULL;
    if (packed.len % 4 || (field->type == PH_TYPE_SET && !(items = make_list(d, field, member, count, 4))))
        return false;
    int64_t previous = -1;
    for (size_t i = 0; i < count; i++) {
        uint32_t item = (uint32_t)ph_load_be(packed.data + 4 * i, 4);
        if (item <= previous)
            return false;
        previous = item;
        if (items)
            items[i] = item;
        else if (item >= 1 && item <= field->max)
            *(uint32_t *)member |= 1u << (item - 1);
    }
    return true;
}

/* The types that are a run of bytes in both forms. */
static bool set_bytes(decoder *d, const ph_field *field, void *member, ph_bytes bytes) {
    switch (field->type) {
    case PH_TYPE_HASH:
        *(const uint8_t **)member = bytes.data;
        return bytes.len == PH_HASH_BYTES;
    case PH_TYPE_KEY:
        *(const uint8_t **)member = ph_key_raw(bytes);
        return bytes.len == PH_SPKI_BYTES && ph_key_raw(bytes);
    case PH_TYPE_UUID:
    case PH_TYPE_ID:
        if (bytes.len == PH_NODE_ID_BYTES)
            memcpy(member, bytes.data, PH_NODE_ID_BYTES);
        return bytes.len == PH_NODE_ID_BYTES;
    case PH_TYPE_FLAGS:
    case PH_TYPE_SET:
        return set_packed(d, field, member, bytes);
    case PH_TYPE_IS_SEALED: {
        ph_reader reader = ph_reader_of(bytes.data, bytes.len);
        return read_canonical(d, field->schema(), member, &reader) && reader.len == 0;
    }
    default:
        *(ph_bytes *)member = bytes;
        return within(field, bytes.len) && (field->type != PH_TYPE_TEXT || ph_utf8_valid(bytes));
    }
}

static bool read_list(decoder *d, const ph_field *field, void *member, ph_reader *reader, bool canonical) {
    const ph_schema *schema = field->schema();
    size_t count = ph_read_be(reader, 4);
    char *items = count <= reader->len ? make_list(d, field, member, count, schema->struct_bytes) : NULL;
    if (!items)
        return false;
    for (size_t i = 0; i < count && !reader->failed; i++) {
        void *item = items + i * schema->struct_bytes;
        if (!(canonical ? read_canonical(d, schema, item, reader)
                        : read_tlv(d, schema, item, ph_read_sized(reader, 4))))
            return false;
    }
    return !reader->failed;
}

static bool set_present(decoder *d, const ph_field *field, void *member, ph_tlv tlv) {
    if (tlv.code != ph_tlv_code(field->type))
        return false;
    if (ph_tlv_width(tlv.code))
        return set_number(field, member, ph_load_be(tlv.value.data, tlv.value.len));
    if (tlv.code == PH_TLV_NESTED)
        return read_tlv(d, field->schema(), member, tlv.value);
    if (tlv.code != PH_TLV_LIST)
        return set_bytes(d, field, member, tlv.value);
    ph_reader reader = ph_reader_of(tlv.value.data, tlv.value.len);
    return read_list(d, field, member, &reader, false) && reader.len == 0;
}

static bool set_absent(decoder *d, const ph_field *field, void *member) {
    static const uint8_t zeros[PH_HASH_BYTES];
    if (field->required)
        return false;
    if (ph_tlv_width(ph_tlv_code(field->type)))
        return set_number(field, member, field->fallback);
    switch (field->type) {
    case PH_TYPE_HASH:
    case PH_TYPE_KEY:
        *(const uint8_t **)member = zeros;
        return true;
    case PH_TYPE_UUID:
    case PH_TYPE_ID:
        return true;
    case PH_TYPE_IS_LIST:
        return make_list(d, field, member, 0, 1);
    case PH_TYPE_IS_NESTED:
        if (field->absent)
            memcpy(member, field->absent, field->schema()->struct_bytes);
        return field->absent || read_tlv(d, field->schema(), member, (ph_bytes){zeros, 0});
    default:
        return set_bytes(d, field, member, (ph_bytes){zeros, 0});
    }
}

static bool read_tlv(decoder *d, const ph_schema *schema, void *value, ph_bytes body) {
    *(ph_bytes *)value = body;
    const ph_field *field = schema->fields, *end = field + schema->field_count;
    ph_reader reader = ph_reader_of(body.data, body.len);
    for (int32_t previous = -1; reader.len;) {
        ph_tlv tlv = ph_read_tlv(&reader);
        if (reader.failed || tlv.id <= previous || tlv.code < PH_TLV_U8 || tlv.code > PH_TLV_LIST ||
            (ph_tlv_width(tlv.code) && tlv.value.len != ph_tlv_width(tlv.code)))
            return false;
        previous = tlv.id;
        for (; field < end && field->id <= tlv.id; field++) {
            void *member = (char *)value + field->offset;
            if (!(field->id == tlv.id ? set_present(d, field, member, tlv) : set_absent(d, field, member)))
                return false;
        }
    }
    for (; field < end; field++)
        if (!set_absent(d, field, (char *)value + field->offset))
            return false;
    return true;
}

static bool read_canonical_flags(const ph_field *field, uint32_t *flags, ph_bytes members) {
    for (size_t i = 0; i < members.len; i++) {
        if (members.data[i] >= field->max || *flags >> members.data[i])
            return false;
        *flags |= 1u << members.data[i];
    }
    return true;
}

static bool read_canonical_field(decoder *d, const ph_field *field, void *member, ph_reader *reader) {
    size_t width = ph_tlv_width(ph_tlv_code(field->type));
    switch (field->type) {
    case PH_TYPE_ENUM:
        return set_number(field, member, ph_read_be(reader, 1) + 1);
    case PH_TYPE_FLAGS:
        return read_canonical_flags(field, member, ph_read_sized(reader, 4));
    case PH_TYPE_ID:
        return ph_read_be(reader, 4) == PH_NODE_ID_HEADER &&
               set_bytes(d, field, member, ph_read_bytes(reader, PH_NODE_ID_BYTES));
    case PH_TYPE_UUID:
        return set_bytes(d, field, member, ph_read_bytes(reader, PH_NODE_ID_BYTES));
    case PH_TYPE_SET:
        return set_bytes(d, field, member, ph_read_bytes(reader, 4 * ph_read_be(reader, 4)));
    case PH_TYPE_IS_NESTED:
        return read_canonical(d, field->schema(), member, reader);
    case PH_TYPE_IS_LIST:
        return read_list(d, field, member, reader, true);
    default:
        return width ? set_number(field, member, ph_read_be(reader, width))
                     : set_bytes(d, field, member, ph_read_sized(reader, 4));
    }
}

static bool read_canonical(decoder *d, const ph_schema *schema, void *value, ph_reader *reader) {
    ph_reader start = *reader;
    if (schema->tag && ph_read_be(reader, 4) != ((uint32_t)schema->tag << 16 | schema->version))
        return false;
    for (const ph_field *field = schema->fields; field < schema->fields + schema->field_count; field++)
        if (!read_canonical_field(d, field, (char *)value + field->offset, reader) || reader->failed)
            return false;
    *(ph_bytes *)value = (ph_bytes){start.data, start.len - reader->len};
    return true;
}

bool ph_tlv_decode(const ph_schema *schema, void *value, ph_bytes body, ph_arena *arena) {
    memset(value, 0, schema->struct_bytes);
    return read_tlv(&(decoder){arena, PH_DECODE_MAX_BYTES(body.len)}, schema, value, body);
}

bool ph_canonical_read(const ph_schema *schema, void *value, ph_reader *reader, ph_arena *arena) {
    memset(value, 0, schema->struct_bytes);
    return read_canonical(&(decoder){arena, PH_DECODE_MAX_BYTES(reader->len)}, schema, value, reader);
}

bool ph_canonical_decode(const ph_schema *schema, void *value, ph_bytes bytes, ph_arena *arena) {
    ph_reader reader = ph_reader_of(bytes.data, bytes.len);
    return ph_canonical_read(schema, value, &reader, arena) && reader.len == 0;
}
