#include "base/bytes.h"

bool ph_bytes_equal(ph_bytes a, ph_bytes b) {
    return a.len == b.len && (a.len == 0 || memcmp(a.data, b.data, a.len) == 0);
}

uint8_t *ph_buf_reserve(ph_buf *buf, size_t more) {
    if (!buf->data || buf->capacity - buf->len < more) {
        buf->capacity = PH_MAX(buf->len + more + 32, buf->capacity + buf->capacity / 2);
        buf->data = ph_realloc(buf->data, buf->capacity, 1);
    }
    return buf->data + buf->len;
}

void ph_buf_put(ph_buf *buf, const void *bytes, size_t len) {
    if (len)
        memcpy(ph_buf_reserve(buf, len), bytes, len);
    buf->len += len;
}

void ph_buf_put_be(ph_buf *buf, size_t width, uint64_t value) {
    ph_store_be(ph_buf_reserve(buf, width), width, value);
    buf->len += width;
}

void ph_buf_put_sized(ph_buf *buf, size_t width, ph_bytes bytes) {
    ph_buf_put_be(buf, width, bytes.len);
    ph_buf_put(buf, bytes.data, bytes.len);
}

void ph_buf_printf(ph_buf *buf, const char *format, ...) {
    va_list args;
    va_start(args, format);
    char *text = ph_vformat(format, args);
    va_end(args);
    ph_buf_put(buf, text, strlen(text) + 1);
    buf->len--;
    free(text);
}

void ph_buf_consume(ph_buf *buf, size_t len) {
    buf->len -= len;
    if (buf->len && len)
        memmove(buf->data, buf->data + len, buf->len);
}

void ph_buf_free(ph_buf *buf) {
    free(buf->data);
    *buf = (ph_buf){0};
}

ph_bytes ph_read_bytes(ph_reader *reader, size_t len) {
    reader->failed |= len > reader->len;
    if (reader->failed || len == 0)
        return (ph_bytes){(const uint8_t *)"", 0};
    ph_bytes view = {reader->data, len};
    reader->data += len;
    reader->len -= len;
    return view;
}

uint64_t ph_read_be(ph_reader *reader, size_t width) {
    ph_bytes view = ph_read_bytes(reader, width);
    return ph_load_be(view.data, view.len);
}

ph_bytes ph_read_sized(ph_reader *reader, size_t width) {
    return ph_read_bytes(reader, ph_read_be(reader, width));
}

void ph_read_into(ph_reader *reader, void *out, size_t len) {
    ph_bytes view = ph_read_bytes(reader, len);
    if (view.len)
        memcpy(out, view.data, len);
    else if (len)
        memset(out, 0, len);
}
