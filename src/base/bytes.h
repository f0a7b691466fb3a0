/* Building and reading byte strings. Integers are big-endian. */
#pragma once

#include "base/util.h"

/* Bytes that belong to someone else. */
typedef struct {
    const uint8_t *data;
    size_t len;
} ph_bytes;

/* A growing buffer. All zero is empty. */
typedef struct {
    uint8_t *data;
    size_t len, capacity;
} ph_buf;

/* A cursor. Reading past the end gives zeros and sets `failed`, so a parser checks once, at its end. */
typedef struct {
    const uint8_t *data;
    size_t len;
    bool failed;
} ph_reader;

static inline uint64_t ph_load_be(const uint8_t *from, size_t width) {
    uint64_t value = 0;
    for (size_t i = 0; i < width; i++)
        value = value << 8 | from[i];
    return value;
}

static inline void ph_store_be(uint8_t *to, size_t width, uint64_t value) {
    for (size_t i = width; i-- > 0; value >>= 8)
        to[i] = (uint8_t)value;
}

static inline ph_bytes ph_buf_bytes(const ph_buf *buf) {
    return (ph_bytes){buf->data, buf->len};
}

static inline ph_bytes ph_text_bytes(const char *text) {
    return (ph_bytes){(const uint8_t *)text, strlen(text)};
}

bool ph_bytes_equal(ph_bytes a, ph_bytes b);

/* Makes room for `more` bytes and returns where they go; `len` stays as it is. */
uint8_t *ph_buf_reserve(ph_buf *buf, size_t more);
void ph_buf_put(ph_buf *buf, const void *bytes, size_t len);
void ph_buf_put_be(ph_buf *buf, size_t width, uint64_t value);
/* A length of `width` bytes, then the bytes. */
void ph_buf_put_sized(ph_buf *buf, size_t width, ph_bytes bytes);
/* Leaves a NUL after the text, which `len` does not count. */
void ph_buf_printf(ph_buf *buf, const char *format, ...) PH_PRINTF(2, 3);
/* Removes the first `len` bytes. */
void ph_buf_consume(ph_buf *buf, size_t len);
/* Leaves the buffer empty and usable. */
void ph_buf_free(ph_buf *buf);

static inline ph_reader ph_reader_of(const void *data, size_t len) {
    return (ph_reader){data, len, false};
}

uint64_t ph_read_be(ph_reader *reader, size_t width);
/* A view of the next `len` bytes; empty on failure. */
ph_bytes ph_read_bytes(ph_reader *reader, size_t len);
ph_bytes ph_read_sized(ph_reader *reader, size_t width);
void ph_read_into(ph_reader *reader, void *out, size_t len);
