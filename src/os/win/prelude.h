/* Comes before every file of a Windows build, precompiled. */
#pragma once

/* Gives back the plain words that Windows' headers take. */
#define eof crt_eof
#define tell crt_tell
#include <io.h>
#undef eof
#undef tell

#include <uv.h>

#undef far
#undef near
#undef FAR
#undef NEAR
#define FAR
#define NEAR

/* What every other C library has and MinGW's lacks; see libc.c. */
#include <stdio.h>
char *strsep(char **rest, const char *separators);
ssize_t getline(char **line, size_t *capacity, FILE *stream);
void *reallocarray(void *old, size_t count, size_t each_bytes);
long random(void);
