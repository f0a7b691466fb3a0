#include "session/game_restore.h"

#include "base/json.h"
#include "config/identity.h"
#include "games/minecraft_save.h"
#include "games/saves.h"
#include "session/remembered.h"
#include "session/room_record.h"
#include "world/history.h"

/* A version that only puts earlier content on top is signed by whoever chose it, and not by whoever played it. */
static bool is_own_content(ph_store *store, const ph_head *head) {
    ph_head first = *head;
    ph_version source;
    while (ph_history_get(store, ph_hash_is_set(&first.restores) ? &first.restores : &first.parent, &source, NULL) ==
               0 &&
           ph_hash_equal(&source.head.content, &head->content))
        first = source.head;
    ph_keypair own;
    return ph_identity_load(&own, NULL) == 0 && memcmp(first.author, own.public_key, PH_KEY_BYTES) == 0;
}

static int adapt(void *store, const char *staged, const ph_head *head, bool *edited, ph_error *error) {
    if (is_own_content(store, head))
        return 0;
    ph_room_record room = {0};
    ph_game_catalog catalog;
    const ph_recipe *rooms_game = NULL, *our_game = NULL;
    json_t *last = ph_remembered_get(store, &head->world, NULL);
    ph_game_catalog_load(&catalog);
    if (ph_room_record_for_world(store, &head->world, &room, NULL) == 0)
        ph_game_catalog_find(&catalog, room.binding.game, &rooms_game, NULL);
    if (ph_game_catalog_find(&catalog, ph_field_text(last, "recipe"), &our_game, NULL))
        our_game = rooms_game;
    bool by_server = rooms_game ? !rooms_game->open_to_lan : *ph_field_text(last, "run");
    int status = our_game && ph_recipe_shares_parent(our_game)
                     ? ph_game_save_drop_strangers(our_game, staged, edited, error)
                     : ph_minecraft_release_owner(staged, by_server ? PH_WRITTEN_BY_SERVER : PH_WRITTEN_BY_CLIENT,
                                                  edited, error);
    json_decref(last);
    ph_game_catalog_free(&catalog);
    ph_grants_free(&room.grants);
    return status;
}

int ph_game_restore(ph_store *store, const ph_restore_options *options, ph_restored *restored, ph_error *error) {
    ph_restore_options adapting = *options;
    adapting.adapt = adapt;
    adapting.context = store;
    return ph_restore(store, &adapting, restored, error);
}
