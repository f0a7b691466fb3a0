#include "nodera/offline.h"

#include "base/json.h"
#include "base/text.h"
#include "config/identity.h"
#include "nodera/registry_store.h"
#include "nodera/worker_import.h"

#include <sodium.h>
#include <strings.h>

enum { MIN_ID_DIGITS = 4 }; /* so that a short name picks no world by its id */

static int name_room_worlds(ph_store *store, json_t *rows, const uint8_t own_key[PH_KEY_BYTES], ph_error *error) {
    ph_world *worlds;
    size_t count, at;
    int status = ph_store_worlds(store, &worlds, &count, error);
    for (size_t i = 0; i < count; i++) {
        ph_hash id = ph_public_world_id_for(&worlds[i].id, own_key);
        char hex[PH_HASH_TEXT_BYTES];
        json_t *row;
        ph_hex(hex, &id, sizeof id);
        json_array_foreach (rows, at, row)
            if (ph_field_is(row, "world", hex))
                json_object_set_new(row, "room_world", ph_json_hex(&worlds[i].id, PH_HASH_BYTES));
    }
    free(worlds);
    return status;
}

int ph_public_worlds_read(ph_store *store, json_t **worlds, ph_error *error) {
    ph_registry registry = ph_registry_make();
    ph_keypair own = {0};
    int status = ph_registry_store_read(store, &registry, error);
    if (!status && registry.worlds.count && !(status = ph_identity_load(&own, error)))
        status = ph_worker_import_identity(&(ph_node_id){0}, &own, error);
    *worlds = ph_registry_describe(&registry, own.public_key);
    if (!status && json_array_size(*worlds))
        status = name_room_worlds(store, *worlds, own.public_key, error);
    sodium_memzero(&own, sizeof own);
    ph_registry_free(&registry);
    return status;
}

bool ph_public_world_is_meant(const json_t *row, const char *text) {
    size_t len = strlen(text);
    return (len && strcasecmp(ph_field_text(row, "name"), text) == 0) ||
           (len >= MIN_ID_DIGITS && strncasecmp(ph_field_text(row, "world"), text, len) == 0);
}
