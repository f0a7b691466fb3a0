/* How the members of a room pass its world's versions around. docs/protocol/worlds.md describes it. */
#pragma once

#include "wire/message.h"

#define PH_MAX_OFFERED_HEADS 16
#define PH_MAX_SENT_HEADS 512
#define PH_MAX_ASKED_PIECES 64

#define PH_SIGNED_HEAD_FIELDS(F) F(1, BYTES, statement)
PH_STRUCT(ph_signed_head, PH_SIGNED_HEAD_FIELDS);

#define PH_HEADS_FIELDS(F) F(1, LIST(ph_signed_head), heads, .max = PH_MAX_SENT_HEADS)
PH_STRUCT(ph_heads, PH_HEADS_FIELDS);

#define PH_HEADS_REQUEST_FIELDS(F) F(1, HASH, from)
PH_STRUCT(ph_heads_request, PH_HEADS_REQUEST_FIELDS);

/* A version is fetched in three layers, each listing the pieces of the next. An archive of Nodera's has one. */
typedef enum { PH_LAYER_TABLE, PH_LAYER_PAGES, PH_LAYER_PIECES, PH_LAYER_ARCHIVE } ph_layer;

/* `bases` is empty, or has for each index the hashes of some pieces that the asker holds, after their count in a byte.
 * With `may_refer`, a referral will do for an answer. */
#define PH_PIECE_REQUEST_FIELDS(F)                                                                                     \
    F(1, HASH, version)                                                                                                \
    F(2, U8, layer, .max = PH_LAYER_PIECES)                                                                            \
    F(3, SET, indexes, .max = PH_MAX_ASKED_PIECES) F(4, BYTES, bases) F(5, BOOL, may_refer)
PH_STRUCT(ph_piece_request, PH_PIECE_REQUEST_FIELDS);

/* `packed` is empty if the piece is not held. With `is_patch` it is the difference from the bases that were named. */
#define PH_PIECE_REPLY_FIELDS(F)                                                                                       \
    F(1, HASH, version)                                                                                                \
    F(2, U8, layer, .max = PH_LAYER_PIECES) F(3, U32, index) F(4, BYTES, packed) F(5, BOOL, is_patch)
PH_STRUCT(ph_piece_reply, PH_PIECE_REPLY_FIELDS);

/* Those pieces are on their way to `holder`, or there. */
#define PH_PIECE_REFERRAL_FIELDS(F)                                                                                    \
    F(1, HASH, version) F(2, UUID, holder) F(3, SET, indexes, .max = PH_MAX_ASKED_PIECES)
PH_STRUCT(ph_piece_referral, PH_PIECE_REFERRAL_FIELDS);

/* Between members that are both fetching a version's pieces. `starts` asks for the other's bitmap in return. */
#define PH_PIECE_NEWS_FIELDS(F)                                                                                        \
    F(1, HASH, version) F(2, BOOL, starts) F(3, BYTES, bitmap) F(4, SET, got) F(5, SET, asked)
PH_STRUCT(ph_piece_news, PH_PIECE_NEWS_FIELDS);

#define PH_VOUCHER_FIELDS(F)                                                                                           \
    F(1, KEY, key)                                                                                                     \
    F(2, BYTES, signature, .min = PH_SIGNATURE_BYTES, .max = PH_SIGNATURE_BYTES, .required = true)
PH_STRUCT(ph_voucher, PH_VOUCHER_FIELDS);

#define PH_VOUCHERS_FIELDS(F)                                                                                          \
    F(1, HASH, version)                                                                                                \
    F(2, LIST(ph_voucher), vouchers, .max = 64)
PH_STRUCT(ph_vouchers, PH_VOUCHERS_FIELDS);

#define PH_SWARM_KINDS(ROW)                                                                                            \
    ROW(0x5000, OFFER, offer, ph_heads, INFRASTRUCTURE, SIGNED)                                                        \
    ROW(0x5001, ANCESTORS_REQUEST, ancestors_request, ph_heads_request, INFRASTRUCTURE, PUBLIC)                        \
    ROW(0x5002, ANCESTORS, ancestors, ph_heads, INFRASTRUCTURE, SIGNED)                                                \
    ROW(0x5003, PIECE_REQUEST, piece_request, ph_piece_request, INFRASTRUCTURE, PUBLIC)                                \
    ROW(0x5004, PIECE_REPLY, piece_reply, ph_piece_reply, INFRASTRUCTURE, RECHECK)                                     \
    ROW(0x5005, PIECE_NEWS, piece_news, ph_piece_news, INFRASTRUCTURE, RECHECK)                                        \
    ROW(0x5006, COUNTERSIGNATURES, countersignatures, ph_vouchers, INFRASTRUCTURE, SIGNED)                             \
    ROW(0x5007, PIECE_REFERRAL, piece_referral, ph_piece_referral, INFRASTRUCTURE, RECHECK)
PH_KINDS(ph_swarm_kinds, PH_SWARM_KINDS);
