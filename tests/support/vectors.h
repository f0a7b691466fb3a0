/* Bytes recorded from NoderaMC's programs. Whatever these return lasts until the process ends. Where the vectors are
 * absent, the running test is skipped with a message. */
#pragma once

#include "base/keys.h"
#include "support/test.h"

#include <jansson.h>

/* `name` is below the vectors' folder: "ndr2/tracker-query.bin". */
ph_bytes vector_file(const char *name);
json_t *vector_json(const char *name);
/* A capture, as an array of its lines. */
json_t *vector_lines(const char *name);

/* Members of a JSON object; the test fails if one is missing. */
const char *vector_text(const json_t *object, const char *key);
int64_t vector_number(const json_t *object, const char *key);
/* Hex, or a UUID's text. */
ph_bytes vector_hex(const json_t *object, const char *key);
ph_node_id vector_id(const json_t *object, const char *key);
ph_keypair vector_keypair(const json_t *object, const char *seed_key);

#define assert_bytes_equal(a, b)                                                                                       \
    do {                                                                                                               \
        ph_bytes a_ = (a), b_ = (b);                                                                                   \
        assert_int_equal(a_.len, b_.len);                                                                              \
        assert_memory_equal(a_.data, b_.data, a_.len);                                                                 \
    } while (0)
