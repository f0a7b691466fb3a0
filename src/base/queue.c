#include "base/queue.h"

/* Without spares, a fast stream has malloc give its pages to the system and fault them in again. */
enum { CHUNK = PH_QUEUE_CHUNK_BYTES, MAX_SPARES = 192 };

static uint8_t *spares[MAX_SPARES];
static size_t spare_count;

static uint8_t **slot(const ph_queue *queue, size_t index) {
    return &queue->ring[(queue->first + index) & (queue->capacity - 1)];
}

static void add_chunk(ph_queue *queue) {
    if (queue->count == queue->capacity) {
        size_t capacity = PH_MAX(4, 2 * queue->capacity);
        uint8_t **ring = ph_alloc(capacity * sizeof *ring);
        for (size_t i = 0; i < queue->count; i++)
            ring[i] = *slot(queue, i);
        free(queue->ring);
        queue->ring = ring;
        queue->first = 0;
        queue->capacity = capacity;
    }
    *slot(queue, queue->count++) = spare_count ? spares[--spare_count] : ph_realloc(NULL, CHUNK, 1);
}

static void release(uint8_t *chunk) {
    if (spare_count < MAX_SPARES)
        spares[spare_count++] = chunk;
    else
        free(chunk);
}

/* Views the chunks from `from` to `to`, both counted from the start of the first. */
static size_t view(const ph_queue *queue, size_t from, size_t to, uv_buf_t *parts, size_t max_parts) {
    size_t count = 0;
    for (; from < to && count < max_parts; from += parts[count++].len)
        parts[count] =
            uv_buf_init((char *)*slot(queue, from / CHUNK) + from % CHUNK, PH_MIN(CHUNK - from % CHUNK, to - from));
    return count;
}

size_t ph_queue_reserve(ph_queue *queue, size_t len, uv_buf_t *parts, size_t max_parts) {
    size_t end = queue->skip + queue->len, to = PH_MIN(end + len, (end / CHUNK + max_parts) * CHUNK);
    while (queue->count * CHUNK < to)
        add_chunk(queue);
    return view(queue, end, to, parts, max_parts);
}

void ph_queue_commit(ph_queue *queue, size_t len) {
    queue->len += len;
    if (!queue->len)
        queue->skip = 0;
    while (queue->count && (queue->count - 1) * CHUNK >= queue->skip + queue->len)
        release(*slot(queue, --queue->count));
}

void ph_queue_put(ph_queue *queue, const void *bytes, size_t len) {
    uv_buf_t part;
    for (size_t done = 0; ph_queue_reserve(queue, len - done, &part, 1); done += part.len) {
        memcpy(part.base, (const uint8_t *)bytes + done, part.len);
        queue->len += part.len;
    }
}

size_t ph_queue_peek(const ph_queue *queue, size_t offset, uv_buf_t *parts, size_t max_parts) {
    return view(queue, queue->skip + offset, queue->skip + queue->len, parts, max_parts);
}

void ph_queue_copy(const ph_queue *queue, void *out, size_t len) {
    uv_buf_t part;
    for (size_t done = 0; view(queue, queue->skip + done, queue->skip + len, &part, 1); done += part.len)
        memcpy((uint8_t *)out + done, part.base, part.len);
}

void ph_queue_consume(ph_queue *queue, size_t len) {
    queue->len -= len;
    for (queue->skip += len; queue->skip >= CHUNK; queue->skip -= CHUNK) {
        release(*slot(queue, 0));
        queue->first++;
        queue->count--;
    }
    ph_queue_commit(queue, 0);
}

void ph_queue_free(ph_queue *queue) {
    ph_queue_consume(queue, queue->len);
    free(queue->ring);
    *queue = (ph_queue){0};
}
