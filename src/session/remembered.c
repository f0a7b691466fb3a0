#include "session/remembered.h"

#include "os/clock.h"
#include "session/room_record.h"

#define FORMAT 1

static const ph_bytes no_key;

json_t *ph_remembered_get(ph_store *store, const ph_hash *world, ph_error *error) {
    ph_buf bytes = {0};
    bool stored = ph_record_get(store, world, PH_REMEMBERED_KIND, no_key, &bytes, NULL) == 0 && bytes.len;
    json_t *record = stored ? json_loadb((const char *)bytes.data, bytes.len, 0, NULL) : NULL;
    ph_buf_free(&bytes);
    json_int_t format = json_integer_value(json_object_get(record, "format"));
    if (format == FORMAT)
        return record;
    json_decref(record);
    if (format < FORMAT)
        return json_object();
    ph_error_set(error, PH_ERR_TOO_NEW, "This world was last played with a later Porthole. Upgrade.");
    return NULL;
}

int ph_remembered_put(ph_store *store, const ph_hash *world, const json_t *record, ph_error *error) {
    json_t *whole = json_deep_copy(record);
    json_object_set_new(whole, "format", json_integer(FORMAT));
    json_object_set_new(whole, "used_ms", json_integer((json_int_t)ph_unix_ms()));
    char *text = json_dumps(whole, JSON_COMPACT | JSON_SORT_KEYS); /* fails for a path that is not UTF-8 */
    int status = text ? ph_record_put(store, world, PH_REMEMBERED_KIND, no_key, ph_text_bytes(text), error)
                      : ph_record_delete(store, world, PH_REMEMBERED_KIND, no_key, error);
    free(text);
    json_decref(whole);
    return status;
}

/* The room's own record has the code that holds now, and is there for worlds from before any was remembered. */
static json_t *invite_of(ph_store *store, const ph_hash *world) {
    ph_room_record room = {0};
    char text[PH_INVITE_TEXT_BYTES];
    bool known = ph_room_record_for_world(store, world, &room, NULL) == 0;
    ph_invite invite = {.code = room.binding.code};
    memcpy(invite.server, room.server, sizeof invite.server);
    ph_grants_free(&room.grants);
    return known ? json_string(ph_invite_text(text, &invite)) : json_null();
}

json_t *ph_remembered_describe(ph_store *store, const ph_hash *world) {
    json_t *record = ph_remembered_get(store, world, NULL);
    json_t *fields = json_pack("{sO? so sO? sO? sO?}", "folder", json_object_get(record, "folder"), "invite",
                               invite_of(store, world), "game", json_object_get(record, "recipe"), "can_host",
                               json_object_get(record, "can_host"), "used_ms", json_object_get(record, "used_ms"));
    json_decref(record);
    return fields;
}
