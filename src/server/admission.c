#include "server/admission.h"

#include "base/stretch.h"

#include <sodium.h>

enum { WRONG_PASSWORDS = 10, WRONG_PASSWORD_WINDOW_MS = 60000 };

void ph_admission_init(ph_admission *admission, const ph_server_config *config) {
    *admission = (ph_admission){.limits = config->limits,
                                .is_private = config->only_room_key != NULL,
                                .wants_password = config->password != NULL,
                                .failures = ph_address_counts_make()};
    if (config->only_room_key)
        memcpy(admission->only_room_key, config->only_room_key, PH_KEY_BYTES);
    if (!config->password)
        return;
    crypto_generichash(admission->salt, sizeof admission->salt, (const uint8_t *)"salt", 4, config->ticket_key, 32);
    /* Once, before the loop runs, so nobody waits for it. */
    ph_stretch(admission->password_key, ph_text_bytes(config->password), admission->salt);
    /* A new password makes the old tickets void. */
    crypto_generichash(admission->ticket_key, 32, admission->password_key, 32, config->ticket_key, 32);
}

void ph_admission_free(ph_admission *admission) {
    ph_address_counts_free(&admission->failures);
    sodium_memzero(admission, sizeof *admission);
}

void ph_admission_ticket(const ph_admission *admission, const ph_room_name *room, uint8_t ticket[PH_ROOM_PROOF_BYTES]) {
    if (admission->wants_password)
        crypto_auth_hmacsha256(ticket, (const uint8_t *)room, sizeof *room, admission->ticket_key);
}

static ph_refusal judge_password(ph_admission *admission, const ph_room_frame *enter, const uint8_t nonce[32],
                                 const ph_addr *from, uint64_t now_ms) {
    uint8_t ticket[PH_ROOM_PROOF_BYTES] = {0};
    ph_admission_ticket(admission, &enter->room, ticket);
    if (sodium_memcmp(ticket, enter->ticket, sizeof ticket) == 0)
        return 0;
    if (ph_address_counts_get(&admission->failures, from) >= WRONG_PASSWORDS)
        return PH_REFUSAL_ADDRESS_LIMIT;
    if (ph_room_enter_has_password(enter, nonce, admission->password_key))
        return 0;
    ph_address_counts_charge(&admission->failures, from, WRONG_PASSWORDS, WRONG_PASSWORD_WINDOW_MS, now_ms);
    return PH_REFUSAL_WRONG_PASSWORD;
}

static bool reaches(uint64_t count, uint64_t limit) {
    return limit && count >= limit;
}

ph_refusal ph_admission_judge(ph_admission *admission, const ph_room_table *table, const ph_room_frame *enter,
                              const uint8_t nonce[32], const ph_addr *from, uint64_t now_ms) {
    const ph_server_limits *limits = &admission->limits;
    const ph_served_room *room = ph_room_table_find(table, &enter->room);
    if (!room && !(enter->flags & PH_ROOM_CREATE))
        return ph_room_table_has_id(table, &enter->room) ? PH_REFUSAL_WRONG_CODE : PH_REFUSAL_NO_SUCH_ROOM;
    if (!ph_room_enter_verify(enter, nonce))
        return PH_REFUSAL_MALFORMED;
    if (room)
        return reaches(room->taken, limits->room_members) && !ph_served_room_find(room, &enter->node)
                   ? PH_REFUSAL_ROOM_FULL
                   : 0;
    if (admission->is_private && memcmp(enter->room.key, admission->only_room_key, PH_KEY_BYTES) != 0)
        return PH_REFUSAL_PRIVATE;
    if (reaches(table->by_name.count, limits->rooms))
        return PH_REFUSAL_SERVER_FULL;
    if (reaches(ph_address_counts_get(&table->creators, from), limits->address_rooms))
        return PH_REFUSAL_ADDRESS_LIMIT;
    return admission->wants_password ? judge_password(admission, enter, nonce, from, now_ms) : 0;
}
