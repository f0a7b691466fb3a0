#include "games/nbt.h"

#define ZLIB_CONST
#include <zlib.h>

enum { GZIP_WINDOW = MAX_WBITS + 16, DEFAULT_MEMORY_LEVEL = 8, UNPACK_STEP_BYTES = 1 << 16 };

/* Of a number, or of one item of an array; else 0. */
static size_t width_of(uint64_t type) {
    static const uint8_t widths[] = {[PH_NBT_BYTE] = 1,       [PH_NBT_SHORT] = 2,     [PH_NBT_INT] = 4,
                                     [PH_NBT_LONG] = 8,       [PH_NBT_FLOAT] = 4,     [PH_NBT_DOUBLE] = 8,
                                     [PH_NBT_BYTE_ARRAY] = 1, [PH_NBT_INT_ARRAY] = 4, [PH_NBT_LONG_ARRAY] = 8};
    return type < PH_COUNT(widths) ? widths[type] : 0;
}

/* Every value takes a byte at least, so a count above what is left is false. */
static size_t read_count(ph_reader *in) {
    uint64_t count = ph_read_be(in, 4);
    in->failed |= count > in->len;
    return in->failed ? 0 : (size_t)count;
}

static void skip_flat_value(ph_reader *in, uint64_t type) {
    if (type == PH_NBT_STRING)
        ph_read_sized(in, 2);
    else if (!width_of(type))
        in->failed = true;
    else
        ph_read_bytes(in, width_of(type) * (type <= PH_NBT_DOUBLE ? 1 : read_count(in)));
}

static void skip_value(ph_reader *in, uint64_t type) {
    struct {
        bool is_list;
        uint8_t item_type;
        uint32_t items_left;
    } open[PH_NBT_MAX_DEPTH];
    size_t depth = 0;
    do {
        if (type != PH_NBT_LIST && type != PH_NBT_COMPOUND) {
            skip_flat_value(in, type);
        } else if (depth == PH_NBT_MAX_DEPTH) {
            in->failed = true;
        } else {
            bool is_list = open[depth].is_list = type == PH_NBT_LIST;
            open[depth].item_type = is_list ? (uint8_t)ph_read_be(in, 1) : 0;
            open[depth++].items_left = is_list ? (uint32_t)read_count(in) : 0;
        }
        for (; depth && !in->failed; depth--) { /* finds the next value, leaving what has ended */
            if (open[depth - 1].items_left) {
                open[depth - 1].items_left--;
                type = open[depth - 1].item_type;
                break;
            }
            if (!open[depth - 1].is_list && (type = ph_read_be(in, 1)) != PH_NBT_END) {
                ph_read_sized(in, 2);
                break;
            }
        }
    } while (depth && !in->failed);
}

static ph_nbt_tag read_tag(ph_bytes from) {
    ph_reader in = ph_reader_of(from.data, from.len);
    uint64_t type = ph_read_be(&in, 1);
    ph_bytes name = ph_read_sized(&in, 2);
    const uint8_t *value = in.data;
    skip_value(&in, type);
    if (in.failed)
        return (ph_nbt_tag){0};
    return (ph_nbt_tag){(ph_nbt_type)type, name, {value, (size_t)(in.data - value)}, {from.data, from.len - in.len}};
}

ph_nbt_tag ph_nbt_root(ph_bytes file) {
    ph_nbt_tag root = read_tag(file);
    return root.type == PH_NBT_COMPOUND ? root : (ph_nbt_tag){0};
}

bool ph_nbt_next(const ph_nbt_tag *compound, ph_nbt_tag *child) {
    if (compound->type != PH_NBT_COMPOUND)
        return false;
    const uint8_t *at = child->type ? child->whole.data + child->whole.len : compound->value.data;
    *child = read_tag((ph_bytes){at, compound->value.len - (size_t)(at - compound->value.data)});
    return child->type != PH_NBT_END;
}

ph_nbt_tag ph_nbt_child(const ph_nbt_tag *compound, const char *name, ph_nbt_type type) {
    ph_nbt_tag found = {0};
    for (ph_nbt_tag child = {0}; ph_nbt_next(compound, &child);)
        if (ph_bytes_equal(child.name, ph_text_bytes(name)))
            found = child;
    return found.type == type ? found : (ph_nbt_tag){0};
}

bool ph_nbt_unpack(ph_bytes packed, ph_buf *out) {
    z_stream stream = {.next_in = packed.data, .avail_in = (uInt)PH_MIN(packed.len, PH_NBT_MAX_BYTES)};
    int status = inflateInit2(&stream, GZIP_WINDOW);
    while (status == Z_OK && stream.total_out <= PH_NBT_MAX_BYTES) {
        stream.next_out = ph_buf_reserve(out, UNPACK_STEP_BYTES);
        stream.avail_out = UNPACK_STEP_BYTES;
        status = inflate(&stream, Z_NO_FLUSH);
        out->len += UNPACK_STEP_BYTES - stream.avail_out;
    }
    bool whole = status == Z_STREAM_END && stream.total_out <= PH_NBT_MAX_BYTES;
    inflateEnd(&stream);
    return whole;
}

void ph_nbt_pack(ph_bytes file, ph_buf *out) {
    z_stream stream = {.next_in = file.data, .avail_in = (uInt)file.len};
    deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW, DEFAULT_MEMORY_LEVEL, Z_DEFAULT_STRATEGY);
    ph_must_have(stream.state);
    stream.avail_out = (uInt)deflateBound(&stream, stream.avail_in);
    stream.next_out = ph_buf_reserve(out, stream.avail_out);
    deflate(&stream, Z_FINISH);
    out->len += stream.total_out;
    deflateEnd(&stream);
}
