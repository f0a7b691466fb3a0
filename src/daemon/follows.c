#include "daemon/follows.h"

#include "session/room_record.h"

#define RECORD "follow"

static void take(void *context, const ph_hash *world, ph_bytes key PH_UNUSED, ph_bytes value) {
    ph_follows *follows = context;
    if (follows->count < PH_MAX_FOLLOWS && ph_invite_parse(&follows->items[follows->count].invite, value, NULL) == 0)
        follows->items[follows->count++].world = *world;
}

int ph_follows_invite_of(ph_store *store, const ph_hash *world, ph_invite *invite, ph_error *error) {
    ph_room_record record = {0};
    int status = ph_room_record_for_world(store, world, &record, error);
    invite->code = record.binding.code;
    memcpy(invite->server, record.server, sizeof record.server);
    ph_grants_free(&record.grants);
    return status;
}

static int put_note(ph_store *store, const ph_hash *world, const ph_invite *invite, ph_error *error) {
    char key[PH_INVITE_TEXT_BYTES], text[PH_INVITE_TEXT_BYTES];
    return ph_record_put(store, world, RECORD, ph_text_bytes(ph_code_text(key, &invite->code)),
                         ph_text_bytes(ph_invite_text(text, invite)), error);
}

static int delete_note(ph_store *store, const ph_hash *world, const ph_code *code, ph_error *error) {
    char key[PH_INVITE_TEXT_BYTES];
    return ph_record_delete(store, world, RECORD, ph_text_bytes(ph_code_text(key, code)), error);
}

static int renew(ph_store *store, const ph_hash *world, ph_invite *invite, ph_error *error) {
    ph_invite old = *invite, now = {0};
    if (!ph_hash_is_set(world) || ph_follows_invite_of(store, world, &now, NULL) || ph_code_equal(&now.code, &old.code))
        return 0;
    *invite = now;
    int status = put_note(store, world, invite, error);
    return status ? status : delete_note(store, world, &old.code, error);
}

int ph_follows_list(ph_store *store, ph_follows *follows, ph_error *error) {
    follows->count = 0;
    int status = ph_record_each(store, NULL, RECORD, take, follows, error);
    for (size_t i = 0; !status && i < follows->count; i++)
        status = renew(store, &follows->items[i].world, &follows->items[i].invite, error);
    return status;
}

int ph_follows_remove(ph_store *store, const ph_code *code, ph_error *error) {
    ph_follows follows;
    int status = ph_follows_list(store, &follows, error);
    for (size_t i = 0; !status && i < follows.count; i++)
        if (ph_code_equal(&follows.items[i].invite.code, code))
            return delete_note(store, &follows.items[i].world, code, error);
    return status ? status : ph_fail(error, PH_ERR_NO_SUCH_WORLD, "That invite is not being followed.");
}

int ph_follows_add(ph_store *store, const ph_invite *invite, ph_error *error) {
    ph_follows follows;
    ph_room_record record = {0};
    int status = ph_room_record_for_code(store, &invite->code, &record, error);
    ph_grants_free(&record.grants);
    if (status || (status = ph_follows_list(store, &follows, error)))
        return status;
    bool is_new = true;
    for (size_t i = 0; i < follows.count; i++)
        is_new &= !ph_code_equal(&follows.items[i].invite.code, &invite->code);
    if (is_new && follows.count == PH_MAX_FOLLOWS)
        return ph_fail(error, PH_ERR_TOO_LARGE, "You follow %d worlds, which is the limit. Forget one first.",
                       PH_MAX_FOLLOWS);
    const ph_hash none = {0};
    status = put_note(store, record.has_binding ? &record.binding.world.id : &none, invite, error);
    return status || !record.has_binding ? status : delete_note(store, &none, &invite->code, error);
}
