/* Copies bytes both ways between two connections, each direction with its own back-pressure and its own end. */
#pragma once

#include "io/conn.h"

typedef struct ph_splice ph_splice;

/* 0 is no limit. Bytes count both directions together. */
typedef struct {
    uint64_t max_bytes, max_ms, idle_ms, bytes_per_second;
} ph_splice_limits;

/* From the loop; the owner then closes the splice. `why` is "remote-closed", "error", "byte-limit", "duration-limit" or
 * "idle-timeout". */
typedef void ph_splice_ended_fn(void *context, const char *why);

/* Takes both connections, with any input that they have kept. */
ph_splice *ph_splice_new(uv_loop_t *loop, ph_conn *a, ph_conn *b, const ph_splice_limits *limits,
                         ph_splice_ended_fn *ended, void *context);
/* NULL is fine. */
void ph_splice_close(ph_splice *splice);
uint64_t ph_splice_bytes(const ph_splice *splice);
