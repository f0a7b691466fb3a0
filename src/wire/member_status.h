/* What the members of a room tell each other about its world. docs/protocol/worlds.md describes it. */
#pragma once

#include "wire/message.h"

#define PH_WORLD_BINDING_PORT_FIELDS(F)                                                                                \
    F(1, BOOL, udp)                                                                                                    \
    F(2, U16, port, .min = 1, .required = true)
PH_STRUCT(ph_world_binding_port, PH_WORLD_BINDING_PORT_FIELDS);

#define PH_WORLD_BINDING_TERMS_FIELDS(F)                                                                               \
    F(1, U16, format)                                                                                                  \
    F(2, KEY, founder)                                                                                                 \
    F(3, BYTES, seed)                                                                                                  \
    F(4, BYTES, world_identity)                                                                                        \
    F(5, U64, serial, .max = INT64_MAX)                                                                                \
    F(6, LIST(ph_world_binding_port), ports)                                                                           \
    F(7, TEXT, game)
PH_STRUCT(ph_world_binding_terms, PH_WORLD_BINDING_TERMS_FIELDS);

/* The terms' TLV form, then the founder's signature. */
#define PH_WORLD_BINDING_NOTICE_FIELDS(F) F(1, BYTES, binding)
PH_STRUCT(ph_world_binding_notice, PH_WORLD_BINDING_NOTICE_FIELDS);

#define PH_STATUS_PLAYER_FIELDS(F) F(1, TEXT, name)
PH_STRUCT(ph_status_player, PH_STATUS_PLAYER_FIELDS);

/* As ph_status in hosting/status.h, whose enums count from 0. The first release sends up to 13, and had a 14. */
#define PH_STATUS_NOTICE_FIELDS(F)                                                                                     \
    F(1, ID, from, .sender = true)                                                                                     \
    F(2, U8, claim)                                                                                                    \
    F(3, U64, term, .max = INT64_MAX)                                                                                  \
    F(4, U8, offer)                                                                                                    \
    F(5, U8, hearing)                                                                                                  \
    F(6, HASH, tip)                                                                                                    \
    F(7, U64, tip_played_s, .max = INT64_MAX)                                                                          \
    F(8, U64, tip_number, .max = INT64_MAX)                                                                            \
    F(9, BOOL, copies)                                                                                                 \
    F(11, U64, fetched_bytes)                                                                                          \
    F(12, U64, fetching_bytes)                                                                                         \
    F(13, BOOL, server_is_member)                                                                                      \
    F(15, BOOL, knows_play)                                                                                            \
    F(16, U64, tip_changed, .max = INT64_MAX)                                                                          \
    F(17, U8, phase)                                                                                                   \
    F(18, U8, wish)                                                                                                    \
    F(19, U32, wish_after)                                                                                             \
    F(20, BOOL, heard_ending)                                                                                          \
    F(21, U8, ending)                                                                                                  \
    F(22, U8, lack)                                                                                                    \
    F(23, UUID, heir)                                                                                                  \
    F(24, BOOL, has_players)                                                                                           \
    F(25, HASH, line)                                                                                                  \
    F(26, U64, line_played_s, .max = INT64_MAX)                                                                        \
    F(27, U64, line_changed, .max = INT64_MAX)                                                                         \
    F(28, U64, line_number, .max = INT64_MAX)                                                                          \
    F(29, U32, unsaved_s)                                                                                              \
    F(30, U64, sitting, .max = INT64_MAX)                                                                              \
    F(31, U32, saves_begun)                                                                                            \
    F(32, U32, saves_done)                                                                                             \
    F(33, BOOL, has_open_fork)                                                                                         \
    F(34, LIST(ph_status_player), players, .max = 64)
PH_STRUCT(ph_status_notice, PH_STATUS_NOTICE_FIELDS);

#define PH_MEMBER_STATUS_KINDS(ROW)                                                                                    \
    ROW(0x5100, WORLD_BINDING, world_binding, ph_world_binding_notice, INFRASTRUCTURE, SIGNED)                         \
    ROW(0x5101, STATUS, status, ph_status_notice, INFRASTRUCTURE, SELF)
PH_KINDS(ph_member_status_kinds, PH_MEMBER_STATUS_KINDS);
