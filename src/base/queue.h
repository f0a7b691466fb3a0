/* A queue of bytes that never move, in chunks that are reused. For the loop's thread only. */
#pragma once

#include "base/bytes.h"

#include <uv.h>

#define PH_QUEUE_CHUNK_BYTES 16384

/* All zero is empty. An empty queue holds no chunk. */
typedef struct {
    size_t len;
    size_t skip; /* of the first chunk */
    uint8_t **ring;
    size_t first, count, capacity;
} ph_queue;

void ph_queue_put(ph_queue *queue, const void *bytes, size_t len);
/* Offers up to `len` bytes of room in up to `max_parts` parts, and returns their number. ph_queue_commit must follow.
 */
size_t ph_queue_reserve(ph_queue *queue, size_t len, uv_buf_t *parts, size_t max_parts);
void ph_queue_commit(ph_queue *queue, size_t len);

/* Views the bytes from `offset` on, in up to `max_parts` parts, and returns their number. */
size_t ph_queue_peek(const ph_queue *queue, size_t offset, uv_buf_t *parts, size_t max_parts);
/* Copies the first `len` bytes, which must be there. */
void ph_queue_copy(const ph_queue *queue, void *out, size_t len);
void ph_queue_consume(ph_queue *queue, size_t len);
/* Leaves it empty and usable. */
void ph_queue_free(ph_queue *queue);
