/* Allocation that cannot fail, and small macros. Every size that a peer controls is checked before it gets here. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define PH_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define PH_MIN(a, b) ((a) < (b) ? (a) : (b))
#define PH_MAX(a, b) ((a) > (b) ? (a) : (b))
#define PH_OWNER(pointer, type, member) ((type *)(void *)((char *)(pointer)-offsetof(type, member)))
#ifdef __clang__
#define PH_PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#else /* to GCC, plain `printf` is whichever dialect the system's own library speaks */
#define PH_PRINTF(format_at, first_at) __attribute__((format(gnu_printf, format_at, first_at)))
#endif
#define PH_UNUSED __attribute__((unused))

/* These end the process when memory runs out. The caller frees the result with free(). */
void *ph_must_have(void *made) __attribute__((returns_nonnull));       /* for what a library has allocated */
void *ph_alloc(size_t bytes) __attribute__((returns_nonnull, malloc)); /* zeroed */
void *ph_realloc(void *old, size_t count, size_t each_bytes) __attribute__((returns_nonnull));
void *ph_memdup(const void *bytes, size_t len) __attribute__((returns_nonnull)); /* with a NUL after them */
char *ph_strdup(const char *text) __attribute__((returns_nonnull));
char *ph_strdup_or_null(const char *text);
char *ph_format(const char *format, ...) PH_PRINTF(1, 2) __attribute__((returns_nonnull));
char *ph_vformat(const char *format, va_list args) PH_PRINTF(1, 0) __attribute__((returns_nonnull));
