#include "os/win/prelude.h"

#include "base/bytes.h"

#include <sodium.h>

char *strsep(char **rest, const char *separators) {
    char *token = *rest, *end = token ? strpbrk(token, separators) : NULL;
    if (end)
        *end++ = '\0';
    *rest = end;
    return token;
}

ssize_t getline(char **line, size_t *capacity, FILE *stream) {
    ph_buf text = {0};
    for (int c = 0; c != '\n' && (c = getc(stream)) != EOF;)
        ph_buf_printf(&text, "%c", c);
    if (!text.len)
        return -1;
    free(*line);
    *line = (char *)text.data;
    *capacity = text.capacity;
    return (ssize_t)text.len;
}

void *reallocarray(void *old, size_t count, size_t each_bytes) {
    size_t bytes;
    return __builtin_mul_overflow(count, each_bytes, &bytes) ? NULL : realloc(old, bytes);
}

/* rand() gives only 15 bits. */
long random(void) {
    return (long)(randombytes_random() >> 1);
}
