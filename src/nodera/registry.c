#include "nodera/registry.h"

#include "base/event.h"
#include "base/text.h"

#include <strings.h>

const ph_error ph_error_world_deleted = {.code = PH_ERR_NO_SUCH_WORLD,
                                         .message = "this world was deleted by its owner"};

void ph_holdings_free(ph_holdings *holdings) {
    for (size_t i = 0; i < holdings->count; i++)
        ph_buf_free(&holdings->versions[i].bitmap);
    free(holdings->versions);
    *holdings = (ph_holdings){0};
}

static void free_world(ph_public_world *world) {
    ph_buf *buffers[] = {&world->claim, &world->deletions[PH_TOMBSTONE], &world->deletions[PH_REVIVAL], &world->seal};
    for (size_t i = 0; i < PH_COUNT(buffers); i++)
        ph_buf_free(buffers[i]);
    ph_grants_free(&world->grants);
    ph_holdings_free(&world->holdings);
    free(world->folder);
    free(world);
}

ph_registry ph_registry_make(void) {
    return (ph_registry){PH_MAP(ph_public_world, id)};
}

void ph_registry_free(ph_registry *registry) {
    size_t cursor = 0;
    for (ph_public_world *world; (world = ph_registry_next(registry, &cursor));)
        free_world(world);
    ph_map_free(&registry->worlds);
}

ph_public_world *ph_registry_find(const ph_registry *registry, const ph_hash *id) {
    return ph_map_get(&registry->worlds, id);
}

ph_public_world *ph_registry_next(const ph_registry *registry, size_t *cursor) {
    return ph_map_next(&registry->worlds, cursor);
}

bool ph_public_world_is_worth_storing(const ph_public_world *world) {
    return ph_public_world_is_kept(world) || world->added_at || world->last_version;
}

ph_public_world *ph_registry_get(ph_registry *registry, const ph_hash *id) {
    ph_public_world *world = ph_registry_find(registry, id);
    if (world)
        return world;
    for (size_t cursor = 0; registry->worlds.count >= PH_MAX_PUBLIC_WORLDS;) {
        if (!(world = ph_registry_next(registry, &cursor)))
            return NULL;
        if (!ph_public_world_is_worth_storing(world))
            free_world(ph_map_remove(&registry->worlds, &world->id));
    }
    world = ph_memdup(&(ph_public_world){.id = *id}, sizeof *world);
    ph_map_add(&registry->worlds, world);
    return world;
}

int ph_registry_enter(ph_registry *registry, const ph_hash *id, ph_world_role role, ph_bytes name, uint64_t unix_ms,
                      ph_public_world **entered, ph_error *error) {
    ph_public_world *world = *entered = ph_registry_get(registry, id);
    if (!world)
        return ph_fail(error, PH_ERR_TOO_LARGE, "this node keeps %d worlds, which is the limit", PH_MAX_PUBLIC_WORLDS);
    if (ph_public_world_is_deleted(world))
        return ph_fail(error, PH_ERR_NO_SUCH_WORLD, "%s", ph_error_world_deleted.message);
    if (!ph_public_world_is_announced(world))
        world->added_at = world->updated_at = unix_ms;
    world->role = PH_MAX(world->role, role);
    if (name.len)
        ph_text_clean(world->name, sizeof world->name, name);
    return 0;
}

const ph_held_version *ph_public_world_newest(const ph_public_world *world, const char *lane, bool whole) {
    for (size_t i = 0; world && i < world->holdings.count; i++) {
        const ph_held_version *version = &world->holdings.versions[i];
        if ((!whole || version->is_newest_whole) && strcmp(version->row.lane, lane) == 0)
            return version;
    }
    return NULL;
}

bool ph_public_world_claim(const ph_public_world *world, ph_ownership *claim) {
    return world && ph_canonical_decode(ph_ownership_schema(), claim, ph_buf_bytes(&world->claim), NULL);
}

bool ph_public_world_is_owned_by(const ph_public_world *world, const uint8_t key[PH_KEY_BYTES]) {
    return world && world->claim.len && memcmp(world->grants.owner_key, key, PH_KEY_BYTES) == 0;
}

const char *ph_public_world_game(const ph_public_world *world, uint64_t now_ms) {
    return *world->game && (world->lan_port || now_ms < world->game_until) ? world->game : NULL;
}

ph_hash ph_public_world_id_for(const ph_hash *room_world, const uint8_t owner[PH_KEY_BYTES]) {
    ph_hash id;
    ph_world_id_derive(id.bytes, ph_hash_bytes(room_world), owner, 0);
    return id;
}

static json_t *describe(const ph_public_world *world, bool owned) {
    static const char *const kept[] = {[PH_WORLD_UNANNOUNCED] = "fetched",
                                       [PH_WORLD_ADOPTING] = "adopted",
                                       [PH_WORLD_ADOPTED] = "adopted",
                                       [PH_WORLD_JOINED] = "joined",
                                       [PH_WORLD_HOSTED] = "joined"};
    const ph_held_version *whole = ph_public_world_newest(world, PH_ARCHIVE_LANE, true);
    const ph_held_version *newest = ph_public_world_newest(world, PH_ARCHIVE_LANE, false);
    json_t *conditions = json_array();
    if (world->backups_stopped)
        json_array_append_new(conditions, json_pack("{ss so}", "reason", "backups_stopped", "message",
                                                    json_sprintf(PH_BACKUPS_STOPPED_TEXT, world->name)));
    return json_pack("{so so sb ss sI sI sb so so* so*}", "world", ph_json_hex(&world->id, sizeof world->id), "name",
                     ph_json_text(world->name), "owned", owned, "kept", owned ? "published" : kept[world->role],
                     "version", (json_int_t)(whole ? whole->row.version : 0), "bytes",
                     (json_int_t)(newest ? (whole ? whole : newest)->row.bytes : 0), "password",
                     newest && newest->row.encrypted, "conditions", conditions, "folder",
                     world->folder ? ph_json_text(world->folder) : NULL, "newer_version",
                     newest && newest != whole ? json_integer((json_int_t)newest->row.version) : NULL);
}

static int by_name(const void *left, const void *right) {
    const ph_public_world *a = *(const ph_public_world *const *)left, *b = *(const ph_public_world *const *)right;
    int order = strcasecmp(a->name, b->name);
    return order ? order : memcmp(&a->id, &b->id, sizeof a->id);
}

json_t *ph_registry_describe(const ph_registry *registry, const uint8_t own_key[PH_KEY_BYTES]) {
    const ph_public_world *kept[PH_MAX_PUBLIC_WORLDS];
    size_t count = 0, cursor = 0;
    for (const ph_public_world *world; (world = ph_registry_next(registry, &cursor));)
        if (ph_public_world_is_kept(world) && !world->lan_port)
            kept[count++] = world;
    qsort(kept, count, sizeof(const ph_public_world *), by_name);
    json_t *all = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(all, describe(kept[i], ph_public_world_is_owned_by(kept[i], own_key)));
    return all;
}

size_t ph_bitmap_count(ph_bytes bitmap) {
    size_t count = 0;
    for (size_t i = 0; i < bitmap.len; i++)
        count += (size_t)__builtin_popcount(bitmap.data[i]);
    return count;
}
