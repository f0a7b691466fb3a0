/* Who may enter, or create, a room. */
#pragma once

#include "server/room_table.h"

typedef struct {
    ph_server_limits limits;
    bool is_private, wants_password;
    uint8_t only_room_key[PH_KEY_BYTES];
    uint8_t salt[PH_ROOM_SALT_BYTES], password_key[32], ticket_key[32];
    ph_address_counts failures;
} ph_admission;

void ph_admission_init(ph_admission *admission, const ph_server_config *config);
void ph_admission_free(ph_admission *admission);

/* 0, or why not. A room that is missing is then to be created. */
ph_refusal ph_admission_judge(ph_admission *admission, const ph_room_table *table, const ph_room_frame *enter,
                              const uint8_t nonce[32], const ph_addr *from, uint64_t now_ms);
/* What lets any member put the room back without the password. */
void ph_admission_ticket(const ph_admission *admission, const ph_room_name *room, uint8_t ticket[PH_ROOM_PROOF_BYTES]);
