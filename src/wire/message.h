/* NDR2 frames, and the tables of kinds that say what is in them. wire/kinds.h is Nodera's table; Porthole's own kinds
 * are declared the same way, by the module that speaks them:
 *
 * In a header:   #define PH_MY_KINDS(ROW) ROW(0x5000, PING, ping, ph_ping, INFRASTRUCTURE, SELF)
 *                PH_KINDS(ph_my_kinds, PH_MY_KINDS);
 * In one .c:     PH_KIND_TABLE(ph_my_kinds, PH_MY_KINDS);
 *
 * That gives PH_KIND_PING, ph_kind_ping, ph_put_ping(out, body) and ph_as_ping(message). */
#pragma once

#include "wire/codec.h"

#define PH_FRAME_HEADER_BYTES 22
#define PH_FRAME_MAX_BYTES (16 << 20)
#define PH_WIRE_EPOCH 2
#define PH_FIRST_OWN_KIND 0x5000

enum { PH_FLAG_REQUEST = 1, PH_FLAG_RESPONSE = 2, PH_FLAG_EVENT = 4, PH_FLAG_NO_REPLY = 8 };

typedef enum {
    PH_PLANE_INFRASTRUCTURE = 1, /* the body is TLV */
    PH_PLANE_CONSENSUS,          /* the body wraps a canonical message whose tag is the kind */
} ph_plane;

/* Who may send a kind. */
typedef enum {
    PH_POLICY_PUBLIC = 1,
    PH_POLICY_SELF,    /* only the node that it names: ph_message_is_from */
    PH_POLICY_ROLE,    /* only the holder of a role in the session */
    PH_POLICY_SIGNED,  /* anyone: it carries its own proof, which the handler checks */
    PH_POLICY_RECHECK, /* anyone: it is a hint, which the receiver confirms by itself */
} ph_policy;

typedef struct {
    uint16_t number;
    const char *name;
    const ph_schema *(*schema)(void);
    ph_plane plane;
    ph_policy policy;
} ph_kind;

/* A table of kinds is an array of these that ends with NULL. */
typedef const ph_kind *const ph_kind_row;

const ph_kind *ph_kind_find(ph_kind_row *table, uint16_t number);

typedef struct {
    uint16_t kind, flags;
    uint64_t correlation;
    ph_bytes body;
    ph_bytes whole; /* header and body: what to send to pass it on */
} ph_frame;

typedef enum {
    PH_FRAME_OK,
    PH_FRAME_BAD_MAGIC, /* or shorter than a header; *frame is zero */
    PH_FRAME_BAD_EPOCH,
    PH_FRAME_BAD_LENGTH,
} ph_frame_verdict;

/* `bytes` is one frame, without a carrier's length prefix. */
ph_frame_verdict ph_frame_parse(ph_frame *frame, ph_bytes bytes);
/* Rewrites the flags and the correlation id of an encoded frame. */
void ph_frame_stamp(uint8_t frame[PH_FRAME_HEADER_BYTES], uint16_t flags, uint64_t correlation);
/* Lengthens the one frame in *frame to about `bytes`, with a field that every receiver skips. */
void ph_frame_pad(ph_buf *frame, size_t bytes);

/* It points into the frame's bytes, which must outlive it. */
typedef struct {
    ph_frame frame;
    const ph_kind *kind; /* NULL, like `body`, unless it decoded */
    const void *body;
    ph_arena arena;
} ph_message;

/* False if the body is malformed, and then there is nothing to free. */
bool ph_message_decode(ph_message *message, const ph_kind *kind, const ph_frame *frame);
/* Parses, finds the kind and decodes, for callers that treat all three failures alike. */
bool ph_message_read(ph_message *message, ph_kind_row *table, ph_bytes bytes);
void ph_message_free(ph_message *message);
/* Whether its `.sender` field names `node`; false if it has none. */
bool ph_message_is_from(const ph_message *message, const ph_node_id *node);

/* Appends a frame with the flags and correlation id that Nodera sends: EVENT and 0. */
void ph_message_encode(ph_buf *out, const ph_kind *kind, const void *body);

#define PH_KINDS(table, ROWS)                                                                                          \
    enum { ROWS(PH_KIND_NUMBER) };                                                                                     \
    ROWS(PH_KIND_ACCESSORS)                                                                                            \
    extern ph_kind_row table[]
#define PH_KIND_NUMBER(number, NAME, name, type, plane, policy) PH_KIND_##NAME = (number),
#define PH_KIND_ACCESSORS(number, NAME, name, type, plane, policy)                                                     \
    extern const ph_kind ph_kind_##name;                                                                               \
    static inline PH_UNUSED void ph_put_##name(ph_buf *out, const struct type *body) {                                 \
        ph_message_encode(out, &ph_kind_##name, body);                                                                 \
    }                                                                                                                  \
    /* NULL for a message of another kind. */                                                                          \
    static inline PH_UNUSED const struct type *ph_as_##name(const ph_message *message) {                               \
        return message->kind == &ph_kind_##name ? message->body : NULL;                                                \
    }

#define PH_KIND_TABLE(table, ROWS)                                                                                     \
    ROWS(PH_KIND_DEFINITION)                                                                                           \
    ph_kind_row table[] = {ROWS(PH_KIND_ADDRESS) NULL}
#define PH_KIND_DEFINITION(number, NAME, name, type, plane, policy)                                                    \
    const ph_kind ph_kind_##name = {number, #name, type##_schema, PH_PLANE_##plane, PH_POLICY_##policy};
#define PH_KIND_ADDRESS(number, NAME, name, type, plane, policy) &ph_kind_##name,
