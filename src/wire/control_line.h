/* A request of Nodera's control protocol: `VERB version argument...`. */
#pragma once

#include "base/bytes.h"

#define PH_CONTROL_MAX_LINE_BYTES 65536
#define PH_CONTROL_MAX_ARGS 8

/* Free `words` in the end. */
typedef struct {
    char *words;
    const char *verb, *args[PH_CONTROL_MAX_ARGS]; /* a missing one is empty */
    const char *rests[PH_CONTROL_MAX_ARGS];       /* each argument with all that follows it */
} ph_control_line;

/* `line` has no terminator. Callers write an empty argument as nothing between two spaces. False for a web request. */
bool ph_control_line_parse(ph_control_line *parsed, ph_bytes line);

/* Both append, and leave a NUL after it. Decoding appends nothing for bad input. */
void ph_base64_encode(ph_buf *out, ph_bytes bytes);
bool ph_base64_decode(ph_buf *out, const char *text);
