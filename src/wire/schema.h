/* Structures of the NDR2 wire, each declared once: its C type and both of its encodings follow from one field list.
 *
 * In a header:   #define PH_PING_FIELDS(F) F(1, ID, from, .sender = true) F(2, LIST(ph_route), routes, .max = 8)
 *                PH_STRUCT(ph_ping, PH_PING_FIELDS);
 * In one .c:     PH_SCHEMA(ph_ping, PH_PING_FIELDS)
 *
 * A row is F(id, TYPE, name, options...), in ascending order of id; the options are members of ph_field.
 * The types are the PH_CTYPE_* below. */
#pragma once

#include "base/keys.h"

typedef struct {
    const uint32_t *items; /* strictly ascending */
    size_t count;
} ph_u32_set;

#define PH_CTYPE_U8 uint8_t
#define PH_CTYPE_U16 uint16_t
#define PH_CTYPE_U32 uint32_t
#define PH_CTYPE_U64 uint64_t
#define PH_CTYPE_I32 int32_t
#define PH_CTYPE_I64 int64_t
#define PH_CTYPE_BITS uint64_t /* a U64 whose top bit stock peers accept */
#define PH_CTYPE_BOOL bool
#define PH_CTYPE_ENUM uint16_t  /* from 1 to .max. Canonical: one byte, counting from 0 */
#define PH_CTYPE_FLAGS uint32_t /* a set of ENUM values: value n is bit n - 1 */
#define PH_CTYPE_BYTES ph_bytes
#define PH_CTYPE_TEXT ph_bytes        /* UTF-8 with no terminator; may hold NUL and control characters */
#define PH_CTYPE_SIGNATURE ph_bytes   /* of any length. A signed range ends before the first of these */
#define PH_CTYPE_HASH const uint8_t * /* exactly 32 bytes; never NULL once decoded, and NULL encodes as zeros */
#define PH_CTYPE_KEY const uint8_t *  /* the same for a raw Ed25519 key, which travels in its 44-byte form */
#define PH_CTYPE_UUID ph_node_id
#define PH_CTYPE_ID ph_node_id /* a UUID with a header in the canonical form */
#define PH_CTYPE_SET ph_u32_set
#define PH_CTYPE_NESTED(type) type
#define PH_CTYPE_SEALED(type) type /* in canonical form inside BYTES; required. Its `raw`, if set, is sent as it is */
#define PH_CTYPE_LIST(type) type##_list

typedef enum {
    PH_TYPE_U8,
    PH_TYPE_U16,
    PH_TYPE_U32,
    PH_TYPE_U64,
    PH_TYPE_I32,
    PH_TYPE_I64,
    PH_TYPE_BITS,
    PH_TYPE_BOOL,
    PH_TYPE_ENUM,
    PH_TYPE_FLAGS,
    PH_TYPE_BYTES,
    PH_TYPE_TEXT,
    PH_TYPE_SIGNATURE,
    PH_TYPE_HASH,
    PH_TYPE_KEY,
    PH_TYPE_UUID,
    PH_TYPE_ID,
    PH_TYPE_SET,
    PH_TYPE_IS_NESTED,
    PH_TYPE_IS_SEALED,
    PH_TYPE_IS_LIST,
} ph_field_type;
#define PH_TYPE_NESTED(type) PH_TYPE_IS_NESTED, .schema = type##_schema
#define PH_TYPE_SEALED(type) PH_TYPE_IS_SEALED, .schema = type##_schema
#define PH_TYPE_LIST(type) PH_TYPE_IS_LIST, .schema = type##_schema

typedef struct ph_schema ph_schema;

typedef struct {
    uint16_t id, offset;
    ph_field_type type;
    const ph_schema *(*schema)(void);
    const char *name;
    /* Options. An absent field is zero or empty unless they say otherwise. */
    uint64_t min, max;  /* of a number, a length or a count; outside them is malformed. A max of 0 is no limit */
    uint64_t fallback;  /* a number's value when absent; an ENUM's also when unknown, which is otherwise malformed */
    const void *absent; /* a NESTED value when absent */
    bool required;
    bool optional; /* a number that is left out of a TLV while it is 0 */
    bool sender;   /* the ID that PH_POLICY_SELF compares with the carrier's */
} ph_field;

struct ph_schema {
    const ph_field *fields;
    size_t field_count, struct_bytes;
    uint16_t tag, version; /* the canonical form's header; a tag of 0 means none */
};

/* Declares `name`, `name_list` and `name_schema()`. In a decoded value `raw` is the bytes that it came from: what
 * signatures are checked on, and where encoding finds the unknown fields to keep. Leave it empty in a new one. */
#define PH_STRUCT(name, FIELDS)                                                                                        \
    typedef struct name {                                                                                              \
        ph_bytes raw;                                                                                                  \
        FIELDS(PH_STRUCT_MEMBER)                                                                                       \
    }(name);                                                                                                           \
    typedef struct {                                                                                                   \
        const struct name *items;                                                                                      \
        size_t count;                                                                                                  \
    } name##_list;                                                                                                     \
    const ph_schema *name##_schema(void)
#define PH_STRUCT_MEMBER(id, type, member, ...) PH_CTYPE_##type member;

#define PH_SCHEMA(name, FIELDS) PH_SCHEMA_AS(name##_schema, name, FIELDS, 0, 0)
/* For a structure whose canonical form starts with a tag and version 1. */
#define PH_TAGGED_SCHEMA(name, FIELDS, tag) PH_SCHEMA_AS(name##_schema, name, FIELDS, tag, 1)
/* For a second layout of one C type, known to one file. */
#define PH_STATIC_SCHEMA(function, name, FIELDS, tag, version) static PH_SCHEMA_AS(function, name, FIELDS, tag, version)
#define PH_SCHEMA_AS(function, name, FIELDS, tag, version)                                                             \
    const ph_schema *function(void) {                                                                                  \
        typedef name self;                                                                                             \
        static const ph_field fields[] = {FIELDS(PH_SCHEMA_ROW){0}};                                                   \
        static const ph_schema schema = {fields, PH_COUNT(fields) - 1, sizeof(self), tag, version};                    \
        return &schema;                                                                                                \
    }
#define PH_SCHEMA_ROW(number, kind, member, ...)                                                                       \
    {.id = (number), .offset = offsetof(self, member), .name = #member, .type = PH_TYPE_##kind, __VA_ARGS__},
