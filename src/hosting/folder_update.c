#include "hosting/folder_update.h"

#include "world/save_use.h"

bool ph_folder_has_base(ph_store *store, const char *folder, const ph_hash *world, ph_head *base) {
    ph_marker marker;
    if (ph_claim_peek(store, folder, &marker, NULL) || !marker.has_base || !ph_hash_equal(&marker.world.id, world))
        return false;
    *base = marker.base;
    return true;
}

/* What was changed by hand since the start counts now, and not as the work of the game that is about to run. */
static int store_changes(ph_store *store, ph_folder_update *update, ph_error *error) {
    const ph_restore_options *restore = &update->restore;
    ph_snapshot_options options = {.folder = restore->folder,
                                   .author = restore->replace_as,
                                   .world = &update->world,
                                   .excludes = restore->excludes,
                                   .progress = restore->progress};
    int status = ph_snapshot_take(store, &options, &update->found, error);
    if (status)
        update->found = (ph_snapshot){0};
    else
        update->base = update->found.head;
    update->is_unstored = status != 0;
    return status == PH_ERR_CANCELLED ? status : 0;
}

static int replace(ph_store *store, ph_folder_update *update, ph_error *error) {
    const ph_restored *restored = &update->restored;
    int status = (update->write ? update->write : ph_restore)(store, &update->restore, &update->restored, error);
    if (restored->before.created)
        update->found = restored->before;
    if (status == PH_ERR_REFUSED && strcmp(error->cause, "game_running") == 0) {
        update->plan = PH_FOLDER_AWAIT_CLOSING;
        return 0;
    }
    if (status)
        return status;
    update->is_unstored = false;
    bool was_newer = ph_head_compare(&restored->before.head, &restored->head) > 0;
    update->plan = was_newer ? PH_FOLDER_KEEP : PH_FOLDER_REPLACE;
    update->base = was_newer ? restored->before.head : restored->head;
    return 0;
}

int ph_folder_update_run(ph_store *store, ph_folder_update *update, ph_error *error) {
    const ph_restore_options *restore = &update->restore;
    ph_version newest;
    bool has_base = ph_folder_has_base(store, restore->folder, &update->world, &update->base);
    ph_folder_facts facts = {.base = has_base ? &update->base : NULL,
                             .newest = ph_hash_is_set(&restore->version) ? &newest.head : NULL,
                             .is_users_own = update->is_users_own,
                             .can_ask = update->can_ask,
                             .is_open = update->is_served || ph_save_folder_in_use(restore->folder)};
    int status;
    if ((facts.newest && (status = ph_history_get(store, &restore->version, &newest, error))) ||
        (has_base && !facts.is_open && (status = store_changes(store, update, error))) ||
        (status = ph_folder_plan_make(store, &facts, &update->plan, error)))
        return status;
    return update->plan == PH_FOLDER_REPLACE ? replace(store, update, error) : 0;
}
