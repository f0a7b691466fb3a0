/* What the encoder and the decoder both know of field types. For wire/ only. */
#pragma once

#include "wire/schema.h"

enum {
    PH_TLV_U8 = 1,
    PH_TLV_U16,
    PH_TLV_U32,
    PH_TLV_U64,
    PH_TLV_BOOL,
    PH_TLV_BYTES,
    PH_TLV_STRING,
    PH_TLV_NESTED,
    PH_TLV_LIST
};

#define PH_TLV_HEADER_BYTES 7
#define PH_NODE_ID_HEADER 0x00010001

/* Any `*_list`, or a ph_u32_set. */
typedef struct {
    const void *items;
    size_t count;
} ph_any_list;

static inline uint8_t ph_tlv_code(ph_field_type type) {
    switch (type) {
    case PH_TYPE_U8:
        return PH_TLV_U8;
    case PH_TYPE_U16:
    case PH_TYPE_ENUM:
        return PH_TLV_U16;
    case PH_TYPE_U32:
    case PH_TYPE_I32:
        return PH_TLV_U32;
    case PH_TYPE_U64:
    case PH_TYPE_I64:
    case PH_TYPE_BITS:
        return PH_TLV_U64;
    case PH_TYPE_BOOL:
        return PH_TLV_BOOL;
    case PH_TYPE_TEXT:
        return PH_TLV_STRING;
    case PH_TYPE_IS_NESTED:
        return PH_TLV_NESTED;
    case PH_TYPE_IS_LIST:
        return PH_TLV_LIST;
    default:
        return PH_TLV_BYTES;
    }
}

/* The size of a number, in C and in TLV; 0 for the other codes. */
static inline size_t ph_tlv_width(uint8_t code) {
    static const uint8_t widths[PH_TLV_LIST + 1] = {0, 1, 2, 4, 8, 1};
    return widths[code];
}

static inline uint64_t ph_member_load(const void *member, size_t width) {
    return width == 1   ? *(const uint8_t *)member
           : width == 2 ? *(const uint16_t *)member
           : width == 4 ? *(const uint32_t *)member
                        : *(const uint64_t *)member;
}

static inline void ph_member_store(void *member, size_t width, uint64_t number) {
    if (width == 1)
        *(uint8_t *)member = (uint8_t)number;
    else if (width == 2)
        *(uint16_t *)member = (uint16_t)number;
    else if (width == 4)
        *(uint32_t *)member = (uint32_t)number;
    else
        *(uint64_t *)member = number;
}

static inline ph_any_list ph_member_list(const void *member) {
    ph_any_list list;
    memcpy(&list, member, sizeof list);
    return list;
}

typedef struct {
    uint16_t id;
    uint8_t code;
    ph_bytes value;
} ph_tlv;

static inline ph_tlv ph_read_tlv(ph_reader *reader) {
    uint64_t header = ph_read_be(reader, PH_TLV_HEADER_BYTES);
    return (ph_tlv){(uint16_t)(header >> 40), (uint8_t)(header >> 32), ph_read_bytes(reader, (uint32_t)header)};
}
