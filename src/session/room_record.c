#include "session/room_record.h"

#include "base/text.h"
#include "os/clock.h"
#include "world/history.h"
#include "world/report.h"

#include <sodium.h>

#define WORLD_BINDING "charter" /* the stored name */
#define SERVER "server"

static const ph_bytes no_key;

static int load_rest(ph_store *store, ph_room_record *record, ph_error *error) {
    const ph_world *world = &record->binding.world;
    ph_buf server = {0};
    ph_head newest;
    record->has_binding = true;
    record->has_versions = ph_history_newest(store, &world->id, PH_HELD_WHOLE, &newest, NULL) == 0;
    record->grants = ph_grants_of(world);
    ph_record_get(store, &world->id, SERVER, no_key, &server, NULL);
    ph_text_clean(record->server, sizeof record->server, ph_buf_bytes(&server));
    ph_buf_free(&server);
    return ph_grants_load(store, &record->grants, error);
}

static int load_binding(ph_store *store, const ph_hash *world, ph_world_binding *binding, ph_error *error) {
    ph_buf bytes = {0};
    int status = ph_record_get(store, world, WORLD_BINDING, no_key, &bytes, error);
    if (!status && (status = ph_world_binding_open(binding, ph_buf_bytes(&bytes))))
        ph_error_set_because(error, status, "unreadable_code",
                             "The code that is kept for this world cannot be read. A newer Porthole may read it.");
    ph_buf_free(&bytes);
    return status;
}

int ph_room_record_for_world(ph_store *store, const ph_hash *world, ph_room_record *record, ph_error *error) {
    int status = load_binding(store, world, &record->binding, error);
    return status ? status : load_rest(store, record, error);
}

int ph_room_record_file(ph_store *store, ph_room_record *record, ph_error *error) {
    const ph_world_binding *binding = &record->binding;
    ph_world_binding kept;
    /* Being in the room of an old code must not bring that code back. */
    bool is_news = load_binding(store, &binding->world.id, &kept, NULL) != 0 || kept.serial < binding->serial;
    int status = ph_store_add_world(store, &binding->world, error);
    if (!status && is_news)
        status =
            ph_record_put(store, &binding->world.id, WORLD_BINDING, no_key, ph_world_binding_bytes(binding), error);
    return status ? status : load_rest(store, record, error);
}

static bool same_ports(const ph_shares *a, const ph_shares *b) {
    for (size_t i = 0; a->count == b->count && i < a->count; i++)
        if (a->items[i].udp != b->items[i].udp || a->items[i].port != b->items[i].port)
            return false;
    return a->count == b->count;
}

int ph_room_record_for_host(ph_store *store, const ph_room_founding *founding, ph_room_record *record,
                            ph_error *error) {
    ph_world_binding *binding = &record->binding;
    const ph_keypair *keypair = founding->save.owner;
    bool new_code = founding->new_code;
    ph_marker marker = {0};
    int status = founding->save.path ? ph_save_claim(store, &founding->save, &marker, &record->news, error)
                                     : ph_store_world(store, founding->save.world, &marker.world, error);
    if (status)
        return status;
    status = load_binding(store, &marker.world.id, binding, error);
    if (status && status != PH_ERR_NOT_FOUND && !new_code)
        return status;
    record->had_another_code = status == PH_ERR_NOT_FOUND && !new_code && marker.base.room.port_count;
    uint64_t serial = PH_MAX(ph_unix_ms(), status ? 0 : binding->serial + 1);
    if (status || new_code)
        randombytes_buf(binding->seed, sizeof binding->seed);
    else if (memcmp(binding->founder, keypair->public_key, PH_KEY_BYTES) != 0 ||
             (same_ports(&binding->ports, founding->shares) &&
              (!*founding->game || strcmp(binding->game, founding->game) == 0)))
        return load_rest(store, record, error);
    binding->world = marker.world;
    binding->serial = serial;
    binding->ports = *founding->shares;
    ph_game_name_copy(binding->game, ph_text_bytes(founding->game));
    ph_world_binding_sign(binding, keypair);
    return ph_room_record_file(store, record, error);
}

void ph_room_record_report(const ph_events *events, const ph_room_record *record) {
    ph_report_claim(events, &record->news);
    if (record->had_another_code)
        ph_emit_notice(events, "code_elsewhere",
                       "%s has been shared before, but its invite is not on this computer, so it gets a new one. "
                       "Friends who use the old invite will not find you, and may play on without you.",
                       record->binding.world.name);
}

typedef struct {
    const ph_code *code;
    ph_room_record *record;
} search;

static void consider(void *context, const ph_hash *world PH_UNUSED, ph_bytes key PH_UNUSED, ph_bytes value) {
    const search *s = context;
    if (!s->record->has_binding)
        s->record->has_binding =
            ph_world_binding_open(&s->record->binding, value) == 0 && ph_code_equal(&s->record->binding.code, s->code);
}

int ph_room_record_for_code(ph_store *store, const ph_code *code, ph_room_record *record, ph_error *error) {
    int status = ph_record_each(store, NULL, WORLD_BINDING, consider, &(search){code, record}, error);
    return status || !record->has_binding ? status : load_rest(store, record, error);
}

int ph_room_record_note_server(ph_store *store, const ph_hash *world, const char *server, ph_error *error) {
    return ph_record_put(store, world, SERVER, no_key, ph_text_bytes(server), error);
}
