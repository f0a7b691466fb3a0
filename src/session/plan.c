#include "session/plan.h"

#include "games/launch.h"
#include "games/places.h"
#include "games/saves.h"
#include "os/fs.h"
#include "os/fs_path.h"
#include "os/socket_table.h"
#include "session/game_restore.h"
#include "session/remembered.h"
#include "session/world_name.h"
#include "world/claim.h"
#include "world/save.h"

/* Beyond this many saves of one name, something else is wrong. */
enum { MAX_NAMESAKES = 100 };
enum { MINECRAFT_PORT = 25565 };

/* The choices that matter only to somebody who hosts, or offers to. */
static const char *const hosting_keys[] = {"world",           "game",           "run",     "run_in", "stop_with",
                                           "before_snapshot", "after_snapshot", "exclude", "ports"};

static void keep_notice(void *context, json_t *event) {
    json_array_append(((ph_plan *)context)->notices, event);
}

#define TELL(plan, reason, ...) ph_emit_notice((&(ph_events){keep_notice, plan}), reason, __VA_ARGS__)

ph_plan *ph_plan_new(bool hosts, const json_t *choices) {
    ph_plan *plan = ph_alloc(sizeof *plan);
    *plan = (ph_plan){
        .hosts = hosts, .choices = choices ? json_deep_copy(choices) : json_object(), .notices = json_array()};
    return plan;
}

void ph_plan_free(ph_plan *plan) {
    if (!plan)
        return;
    json_decref(plan->choices);
    json_decref(plan->notices);
    ph_game_catalog_free(&plan->catalog);
    ph_texts_free(&plan->excludes);
    ph_texts_free(&plan->companions);
    free(plan->save);
    free(plan->folder);
    free(plan);
}

const char *ph_plan_text(const ph_plan *plan, const char *key) {
    const char *text = json_string_value(json_object_get(plan->choices, key));
    return text && *text ? text : NULL;
}

static void choose(ph_plan *plan, const char *key, const char *text) {
    json_object_set_new(plan->choices, key, json_string_nocheck(text));
}

static int choose_game(ph_plan *plan, ph_error *error) {
    const char *name = ph_plan_text(plan, "game");
    return name ? ph_game_catalog_find(&plan->catalog, name, &plan->recipe, error) : 0;
}

static bool has_ports(const ph_plan *plan) {
    return json_array_size(json_object_get(plan->choices, "ports"));
}

bool ph_plan_offers(const ph_plan *plan) {
    return plan->hosts || ph_plan_text(plan, "run") || json_is_true(json_object_get(plan->choices, "can_host"));
}

static void copy_hosting_choices(json_t *to, const json_t *from) {
    for (size_t i = 0; i < PH_COUNT(hosting_keys); i++)
        if (!json_object_get(to, hosting_keys[i]) && json_object_get(from, hosting_keys[i]))
            json_object_set(to, hosting_keys[i], json_object_get(from, hosting_keys[i]));
}

/* The place may be from another computer, or on a disk that is not there. */
static void drop_lost_place(ph_plan *plan, json_t *last) {
    const char *place = json_string_value(json_object_get(last, "world"));
    char *above = place && !json_object_get(plan->choices, "world") ? ph_path_parent(place) : NULL;
    if (above && !ph_fs_exists(above)) {
        TELL(plan, "save_gone", "The save was last at %s, which is not there now.", place);
        json_object_del(last, "world");
    }
    free(above);
}

static int recall(ph_plan *plan, ph_store *store, const ph_hash *world, ph_error *error) {
    static const char *const keys[] = {"can_host", "listen", "server", "relay", "every", "invite", "recipe"};
    json_t *last = ph_remembered_get(store, world, error);
    if (!last)
        return PH_ERR_TOO_NEW;
    for (size_t i = 0; i < PH_COUNT(keys) && ph_plan_text(plan, "name"); i++)
        if (!json_object_get(plan->choices, keys[i]) && json_object_get(last, keys[i]))
            json_object_set(plan->choices, keys[i], json_object_get(last, keys[i]));
    if (ph_plan_offers(plan)) {
        drop_lost_place(plan, last);
        copy_hosting_choices(plan->choices, last);
    }
    json_decref(last);
    return 0;
}

static char *own_place(const ph_plan *plan, const ph_world *world) {
    char *folder = ph_host_folder_default_path(world);
    char *place = ph_path_join(folder, plan->recipe && plan->recipe->copy_into ? plan->recipe->copy_into : "");
    free(folder);
    return place;
}

/* In the game's own list: where this world is already, or else under a name that no other save has. */
static char *place_among_saves(const ph_plan *plan, ph_store *store, const ph_world *world) {
    ph_game_saves saves;
    ph_marker marker;
    char *place = NULL;
    ph_game_saves_find(&saves, &plan->catalog);
    for (size_t i = 0; i < saves.count && !place; i++)
        if (ph_claim_peek(store, saves.items[i].path, &marker, NULL) == 0 &&
            ph_hash_equal(&marker.world.id, &world->id))
            place = ph_strdup(saves.items[i].path);
    ph_game_saves_free(&saves);
    ph_texts folders = {0};
    ph_places_find(&plan->recipe->saves, NULL, &folders);
    bool is_usable = ph_path_is_safe_name(ph_text_bytes(world->name)) && *world->name != '.';
    const char *name = is_usable ? world->name : "A friend's world";
    for (int number = 1; !place && folders.count && number <= MAX_NAMESAKES; number++) {
        place =
            number == 1 ? ph_path_join(*folders.items, name) : ph_format("%s/%s (%d)", *folders.items, name, number);
        if (ph_fs_exists(place)) {
            free(place);
            place = NULL;
        }
    }
    ph_texts_free(&folders);
    return place;
}

/* Folders beside the save are kept by storing the folder above, less all else that is in it. */
static void take_companions(ph_plan *plan) {
    const ph_recipe *recipe = plan->recipe;
    char *name = ph_game_save_name(recipe, plan->save);
    bool shares_parent = ph_recipe_shares_parent(recipe);
    if (shares_parent) {
        for (char *c = name; *c; c++) /* in a pattern these would not stand for themselves */
            *c = (char)(*c == '*' || (*c == ' ' && !c[1]) ? '?' : *c);
        free(plan->folder);
        plan->folder = ph_path_parent(plan->save);
        ph_texts_add(&plan->excludes, "/*");
        ph_texts_take(&plan->excludes, ph_format("!/%s", name));
    }
    for (size_t i = 0; i < recipe->companions.count; i++)
        ph_texts_take(shares_parent ? &plan->excludes : &plan->companions,
                      ph_format("%s%s%s", shares_parent ? "!/" : "", name, recipe->companions.items[i]));
    free(name);
}

/* `world` is NULL where the place must say which world it is. */
static void choose_place(ph_plan *plan, ph_store *store, const ph_world *world) {
    if (!ph_plan_text(plan, "world") && world && plan->recipe && plan->recipe->open_to_lan &&
        !ph_plan_text(plan, "run")) {
        char *place = place_among_saves(plan, store, world);
        choose(plan, "world", place ? place : "");
        free(place);
    }
    const char *given = ph_plan_text(plan, "world");
    char *place = given ? ph_strdup(given) : world ? own_place(plan, world) : NULL;
    if (!place)
        return;
    plan->is_users_own = given;
    plan->save = world ? ph_save_path(world, place) : ph_strdup(place);
    plan->folder = ph_strdup(plan->save);
    free(place);
    if (plan->recipe && given && ph_game_save_has_form(plan->recipe, plan->save))
        take_companions(plan);
    if (plan->recipe)
        ph_texts_add_all(&plan->excludes, &plan->recipe->exclude);
    const json_t *excludes = json_object_get(plan->choices, "exclude");
    for (size_t i = 0; i < json_array_size(excludes); i++)
        ph_texts_add(&plan->excludes, json_string_value(json_array_get(excludes, i)));
}

static int find_program(const ph_plan *plan, ph_error *error) {
    ph_program program;
    char *save = plan->save ? ph_game_save_locate(plan->recipe, plan->save) : NULL;
    bool has_own_save = plan->recipe->open_to_lan && save; /* whichever launcher that is of */
    int status = ph_program_find(&program, plan->recipe, save, has_own_save ? NULL : error);
    ph_program_free(&program);
    free(save);
    return has_own_save ? 0 : status;
}

static int choose_shares(ph_plan *plan, const ph_room_record *room, ph_error *error) {
    const json_t *ports = json_object_get(plan->choices, "ports");
    int status = 0;
    for (size_t i = 0; i < json_array_size(ports) && !status; i++)
        status = ph_shares_add(&plan->shares, json_string_value(json_array_get(ports, i)), error);
    if (!plan->shares.count && room->has_binding &&
        (!plan->recipe || strcmp(room->binding.game, plan->recipe->name) == 0))
        plan->shares = room->binding.ports;
    else if (!plan->shares.count && plan->recipe)
        plan->shares = ph_recipe_shares(plan->recipe);
    plan->follows_minecraft =
        !has_ports(plan) && !ph_plan_text(plan, "run") &&
        (plan->recipe ? plan->recipe->open_to_lan && !ph_plan_text(plan, "world") && !room->has_binding
                      : !plan->shares.count);
    if (!plan->shares.count)
        plan->shares = (ph_shares){{ph_share_local(false, MINECRAFT_PORT, MINECRAFT_PORT)}, 1};
    return status;
}

static bool is_served_already(const ph_shares *shares) {
    ph_addr found = ph_socket_table_find(shares->items[0].udp, ph_addr_port(&shares->items[0].target));
    return ph_addr_is_set(&found) || !ph_share_is_local(shares->items);
}

/* Somebody who named only a folder may well run the game by hand, and is not turned away for that. */
static int choose_hosts_start(ph_plan *plan, bool game_was_guessed, ph_error *error) {
    const ph_recipe *recipe = plan->recipe;
    ph_error missing;
    if (ph_plan_text(plan, "run")) {
        plan->start = PH_START_COMMAND;
    } else if (!recipe || (!plan->save && (recipe->recognise.count || recipe->extensions.count)) ||
               (!recipe->open_to_lan && !recipe->programs.count && !recipe->fallback_programs.count)) {
        return 0;
    } else if (recipe->open_to_lan) {
        plan->start = game_was_guessed && is_served_already(&plan->shares) && !ph_game_save_is_open(plan->save)
                          ? PH_START_NOTHING
                          : PH_START_BY_PLAYER;
    } else if (game_was_guessed && is_served_already(&plan->shares)) {
        TELL(plan, "game_not_started", "Something serves the port of %s already, so Porthole shares that.",
             recipe->title);
    } else if (!find_program(plan, &missing)) {
        plan->start = PH_START_RECIPE;
    } else if (game_was_guessed || json_is_false(json_object_get(plan->choices, "can_host"))) { /* as last time */
        TELL(plan, "game_not_started", "Porthole cannot start the game for you. %s", missing.message);
    } else {
        return ph_fail(error, missing.code, "%s", missing.message);
    }
    return 0;
}

/* With nothing named, it is the save that Minecraft has open, if there is just one. */
static void take_open_save(ph_plan *plan) {
    ph_game_saves saves;
    const ph_game_save *open = NULL;
    size_t count = 0;
    ph_game_saves_find(&saves, &plan->catalog);
    for (size_t i = 0; i < saves.count; i++) {
        count += saves.items[i].open;
        open = saves.items[i].open ? &saves.items[i] : open;
    }
    if (count == 1) {
        choose(plan, "name", open->path);
        TELL(plan, "open_save", "Minecraft has \"%s\" open, so that is the world. Friends who join keep a copy.",
             open->title);
    }
    ph_game_saves_free(&saves);
}

static int find_named(ph_plan *plan, ph_store *store, ph_named_world *named, ph_error *error) {
    const char *name = ph_plan_text(plan, "name"), *place = ph_plan_text(plan, "world");
    int status = ph_world_name_resolve(store, &plan->catalog, name, plan->recipe, plan->hosts, named, error);
    if (!status && named->path && place)
        return ph_fail(error, PH_ERR_USAGE, "Two saves are named, %s and %s. Give one.", named->path, place);
    if (!status && named->path)
        choose(plan, "world", named->path);
    if (!status && named->is_kept)
        status = recall(plan, store, &named->world, error);
    if (!status && named->recipe)
        choose(plan, "recipe", named->recipe->name);
    return status;
}

/* By the room's word, or else by the save's files. A single-player save that a command runs has become a server's. */
static void guess_game(ph_plan *plan, const ph_room_record *room) {
    const char *name = ph_plan_text(plan, "recipe") ? ph_plan_text(plan, "recipe") : room->binding.game;
    const ph_recipe *recipe = NULL;
    if (ph_game_catalog_find(&plan->catalog, name, &recipe, NULL) && ph_plan_text(plan, "world"))
        recipe = ph_game_save_recognise(&plan->catalog, ph_plan_text(plan, "world"));
    if (recipe && recipe->open_to_lan && ph_plan_text(plan, "run"))
        ph_game_catalog_find(&plan->catalog, "minecraft-server", &recipe, NULL);
    plan->recipe = recipe;
}

/* `gave_ports` is of this time, and not of the last. */
static int resolve_host(ph_plan *plan, ph_store *store, const ph_named_world *named, const ph_room_record *room,
                        bool gave_ports, ph_error *error) {
    ph_world world;
    bool by_name = ph_plan_text(plan, "name"), is_kept = named->is_kept && !named->path;
    if (is_kept && !room->has_binding && !ph_plan_text(plan, "world")) { /* it has been stored, but never shared */
        char *seen = ph_claim_last_path(store, &named->world);
        choose(plan, "world", seen ? seen : "");
        free(seen);
    }
    bool guesses =
        !ph_plan_text(plan, "game") && (!has_ports(plan) || (by_name && gave_ports) || ph_plan_text(plan, "recipe"));
    int status = choose_game(plan, error);
    if (guesses)
        guess_game(plan, room);
    if (!status && plan->recipe && plan->recipe->fault)
        status = ph_fail(error, PH_ERR_BAD_CONFIG, "%s", plan->recipe->fault);
    if (!status && is_kept)
        status = ph_store_world(store, &named->world, &world, error);
    if (status || (status = choose_shares(plan, room, error)))
        return status;
    choose_place(plan, store, is_kept ? &world : NULL);
    plan->by_world = is_kept && room->has_binding && !ph_fs_exists(plan->save);
    if (plan->by_world)
        TELL(plan, "save_place", "The newest version of %s that is kept here goes into %s.", world.name, plan->save);
    else if (is_kept && !ph_fs_exists(plan->save))
        return ph_fail_because(error, PH_ERR_NOT_FOUND, "save_unplaced",
                               "Porthole does not know where the save of %s is.", world.name);
    return choose_hosts_start(plan, guesses && !by_name, error);
}

static void choose_invite(ph_plan *plan, const ph_room_record *room) {
    const char *last = ph_plan_text(plan, "invite");
    if (last && !*room->server && ph_invite_parse(&plan->invite, ph_text_bytes(last), NULL) == 0 &&
        ph_code_equal(&plan->invite.code, &room->binding.code))
        return;
    plan->invite.code = room->binding.code;
    memcpy(plan->invite.server, room->server, sizeof room->server);
}

static bool names_nothing(const ph_plan *plan) {
    return plan->hosts && !ph_plan_text(plan, "name") && !ph_plan_text(plan, "world") && !ph_plan_text(plan, "run") &&
           !has_ports(plan);
}

int ph_plan_prepare(ph_plan *plan, ph_error *error) {
    ph_game_catalog_load(&plan->catalog);
    int status = choose_game(plan, error);
    if (!status && names_nothing(plan) && (!plan->recipe || plan->recipe->open_to_lan))
        take_open_save(plan);
    return status;
}

int ph_plan_resolve(ph_plan *plan, ph_store *store, ph_error *error) {
    ph_named_world named = {0};
    ph_room_record room = {0};
    bool gave_ports = has_ports(plan);
    int status = ph_plan_text(plan, "name") ? find_named(plan, store, &named, error) : 0;
    plan->world = named.world;
    if (!status && named.is_kept)
        ph_room_record_for_world(store, &named.world, &room, NULL);
    if (!status && plan->hosts)
        status = resolve_host(plan, store, &named, &room, gave_ports, error);
    else if (!status && named.is_kept && !room.has_binding)
        status = ph_fail_because(error, PH_ERR_NO_SUCH_ROOM, "never_shared", "No invite to that world is kept here.");
    else if (!status && named.is_kept)
        choose_invite(plan, &room);
    ph_grants_free(&room.grants);
    free(named.path);
    return status;
}

static int find_guests_game(ph_plan *plan, const ph_world_binding *binding, ph_error *error) {
    const char *name = ph_plan_text(plan, "game") ? ph_plan_text(plan, "game") : binding->game;
    if (!*name)
        return ph_fail_because(error, PH_ERR_NOT_FOUND, "game_unnamed", "The host has not said which game this is.");
    return ph_game_catalog_find(&plan->catalog, name, &plan->recipe, error);
}

static void tell_plain_guest(ph_plan *plan, const ph_error *lack) {
    if (json_is_false(json_object_get(plan->choices, "can_host"))) /* they know, and have decided */
        return;
    if (lack->code)
        TELL(plan, "game_missing",
             "This is a world of %s, which was not found on this computer, so you could not host it.",
             plan->recipe->title);
    else
        TELL(plan, "could_host", "You have %s, so you could carry on when the host leaves.", plan->recipe->title);
}

static int settle_guest(ph_plan *plan, ph_store *store, const ph_world_binding *binding, ph_error *error) {
    bool by_recipe = json_is_true(json_object_get(plan->choices, "can_host"));
    int status = by_recipe && !ph_plan_text(plan, "name") ? recall(plan, store, &binding->world.id, error) : 0;
    if (status)
        return status;
    ph_error lack = {0};
    find_guests_game(plan, binding, &lack);
    if (!ph_plan_offers(plan) && plan->recipe) {
        find_program(plan, &lack);
        tell_plain_guest(plan, &lack);
    }
    if (ph_plan_offers(plan) || ph_plan_text(plan, "world"))
        choose_place(plan, store, &binding->world);
    if (ph_plan_text(plan, "run"))
        plan->start = PH_START_COMMAND;
    else if (by_recipe && plan->recipe && !find_program(plan, &lack))
        plan->start = plan->recipe->open_to_lan ? PH_START_BY_PLAYER : PH_START_RECIPE;
    else if (by_recipe)
        plan->cannot_host = lack;
    return 0;
}

/* One who only plays tonight keeps what they chose when they last hosted. */
int ph_plan_remember(const ph_plan *plan, ph_store *store, const ph_hash *world, ph_error *error) {
    json_t *record = json_deep_copy(plan->choices), *last = ph_remembered_get(store, world, NULL);
    char invite[PH_INVITE_TEXT_BYTES];
    json_object_del(record, "name");
    json_object_set_new(record, "can_host",
                        json_boolean(plan->hosts ? plan->start != PH_START_NOTHING : ph_plan_offers(plan)));
    json_object_set_new(record, "folder",
                        plan->save ? json_string_nocheck(plan->save) : json_incref(json_object_get(last, "folder")));
    json_object_set_new(record, "recipe", json_string(plan->recipe ? plan->recipe->name : ""));
    if (!plan->hosts)
        json_object_set_new(record, "invite", json_string(ph_invite_text(invite, &plan->invite)));
    if (!ph_plan_offers(plan))
        copy_hosting_choices(record, last);
    int status = last ? ph_remembered_put(store, world, record, error) : 0;
    json_decref(record);
    json_decref(last);
    return status;
}

int ph_plan_settle(ph_plan *plan, ph_store *store, const ph_world_binding *binding, ph_error *error) {
    return plan->hosts ? 0 : settle_guest(plan, store, binding, error);
}

void ph_plan_fill_options(const ph_plan *plan, ph_hosting_options *options) {
    const ph_recipe *recipe = plan->recipe;
    /* A command of the user's own gets a recipe's console lines only when asked to, and never those that save
     * elsewhere. */
    bool follows_recipe = plan->start == PH_START_RECIPE || (plan->start == PH_START_COMMAND && recipe &&
                                                             ph_plan_text(plan, "game") && !recipe->saves_into.count);
    const char *stop_with = ph_plan_text(plan, "stop_with"), *run_in = ph_plan_text(plan, "run_in");
    options->start = plan->start;
    options->folder = plan->folder;
    options->save = plan->save;
    options->is_users_own = plan->is_users_own;
    options->excludes = plan->excludes;
    options->restore = ph_game_restore;
    options->recipe = follows_recipe ? recipe : NULL;
    options->run = ph_plan_text(plan, "run");
    options->run_in = run_in && ph_fs_is(run_in, PH_FS_FOLDER) ? run_in : NULL;
    options->stop_with = follows_recipe && !stop_with ? recipe->stop : stop_with;
    options->before_snapshot = ph_plan_text(plan, "before_snapshot");
    options->after_snapshot = ph_plan_text(plan, "after_snapshot");
}
