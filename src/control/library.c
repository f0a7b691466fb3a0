#include "control/library.h"

#include "base/json.h"
#include "games/overview.h"
#include "os/fs.h"
#include "session/remembered.h"
#include "session/room_record.h"
#include "world/claim.h"
#include "world/listing.h"
#include "world/marker.h"
#include "world/people.h"
#include "world/report.h"

static void keep_event(void *context, json_t *event) {
    json_object_update(context, event);
}

/* It may have been passed on since its founder made it. */
static void add_owner(json_t *card, ph_store *store, const ph_world *world, const uint8_t own_key[PH_KEY_BYTES]) {
    ph_grants grants = ph_grants_of(world);
    ph_buf name = {0};
    ph_grants_load(store, &grants, NULL);
    ph_people_name(store, &world->id, ph_grants_owner(&grants), &name);
    json_object_update_new(card,
                           json_pack("{sb so?}", "owned", memcmp(ph_grants_owner(&grants), own_key, PH_KEY_BYTES) == 0,
                                     "owner_name", name.len ? json_stringn((const char *)name.data, name.len) : NULL));
    ph_buf_free(&name);
    ph_grants_free(&grants);
}

/* The newest version may be that of a game which nobody entered. */
static json_t *last_played(ph_store *store, const ph_world *world) {
    ph_version *versions;
    size_t count;
    json_t *found = NULL;
    ph_history_list(store, &world->id, &versions, &count, NULL);
    for (size_t i = 0; i < count && !found; i++) {
        const ph_head *head = &versions[i].head;
        if (head->play.sitting.players.count && !versions[i].fork)
            found = json_pack("{so sI}", "players", ph_players_json(&head->play.sitting.players), "at",
                              (json_int_t)head->created_ms);
    }
    free(versions);
    return found;
}

static json_t *open_forks(ph_store *store, const ph_world *world) {
    json_t *open = json_array();
    ph_forks forks;
    int status = ph_forks_list(store, &world->id, &forks, NULL);
    for (size_t i = 0; !status && i < forks.count; i++)
        if (forks.at[i].state == PH_FORK_OPEN)
            json_array_append_new(open, ph_fork_json(&forks.at[i]));
    free(forks.at);
    return open;
}

/* A guest knows the game from the room, before it has ever hosted. */
static void add_game(json_t *card, ph_store *store, const ph_world *world) {
    ph_room_record room = {0};
    if (!*ph_field_text(card, "game") && ph_room_record_for_world(store, &world->id, &room, NULL) == 0 &&
        *room.binding.game)
        json_object_set_new(card, "game", ph_json_text(room.binding.game));
    ph_grants_free(&room.grants);
}

/* A world that was only ever stored has none remembered. */
static void add_folder(json_t *card, ph_store *store, const ph_world *world) {
    char *seen = json_integer_value(json_object_get(card, "used_ms")) ? NULL : ph_claim_last_path(store, &world->id);
    if (seen)
        json_object_set_new(card, "folder", ph_json_text(seen));
    free(seen);
}

static void complete(json_t *card, ph_store *store, const ph_world *world, const uint8_t own_key[PH_KEY_BYTES]) {
    json_object_del(card, "event");
    json_object_del(card, "message");
    json_object_update_new(card, ph_remembered_describe(store, &world->id));
    add_game(card, store, world);
    add_folder(card, store, world);
    add_owner(card, store, world, own_key);
    const char *folder = ph_field_text(card, "folder");
    json_object_update_new(card,
                           json_pack("{sb so? so}", "folder_exists", *folder && ph_fs_exists(folder), "last_played",
                                     last_played(store, world), "open_forks", open_forks(store, world)));
}

int ph_library_worlds(ph_store *store, const uint8_t own_key[PH_KEY_BYTES], json_t **worlds, ph_error *error) {
    ph_world *kept;
    size_t count;
    int status = ph_store_worlds(store, &kept, &count, error);
    *worlds = json_array();
    for (size_t i = 0; !status && i < count; i++) {
        json_t *card = json_object();
        if (!(status = ph_list_world(store, &kept[i], &(ph_events){keep_event, card}, error)))
            complete(card, store, &kept[i], own_key);
        json_array_append_new(*worlds, card);
    }
    free(kept);
    return status;
}

json_t *ph_library_games(void) {
    json_t *games = ph_games_describe(), *game, *save;
    size_t i, j;
    json_array_foreach (games, i, game)
        json_array_foreach (json_object_get(game, "saves"), j, save) {
            ph_marker marker;
            if (ph_marker_read(ph_field_text(save, "path"), &marker, NULL) == 0)
                json_object_set_new(save, "world", ph_json_hex(&marker.world.id, PH_HASH_BYTES));
        }
    return games;
}
