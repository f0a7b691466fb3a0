#include "base/util.h"

#include <stdio.h>

void *ph_must_have(void *made) {
    if (!made) {
        fputs("porthole: out of memory\n", stderr);
        abort();
    }
    return made;
}

void *ph_alloc(size_t bytes) {
    return ph_must_have(calloc(1, PH_MAX(bytes, 1)));
}

void *ph_realloc(void *old, size_t count, size_t each_bytes) {
    size_t bytes;
    return ph_must_have(__builtin_mul_overflow(count, each_bytes, &bytes) ? NULL : realloc(old, PH_MAX(bytes, 1)));
}

void *ph_memdup(const void *bytes, size_t len) {
    char *copy = ph_must_have(malloc(len + 1));
    if (len)
        memcpy(copy, bytes, len);
    copy[len] = 0;
    return copy;
}

char *ph_strdup(const char *text) {
    return ph_must_have(strdup(text));
}

char *ph_strdup_or_null(const char *text) {
    return text ? ph_strdup(text) : NULL;
}

char *ph_vformat(const char *format, va_list args) {
    char *text;
    return ph_must_have(vasprintf(&text, format, args) < 0 ? NULL : text);
}

char *ph_format(const char *format, ...) {
    va_list args;
    va_start(args, format);
    char *text = ph_vformat(format, args);
    va_end(args);
    return text;
}
