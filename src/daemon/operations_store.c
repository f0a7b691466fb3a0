/* The operations on the worlds that are kept here. */
#include "daemon/kept_worlds.h"
#include "daemon/operation.h"
#include "daemon/room_args.h"
#include "session/game_restore.h"
#include "wire/objects.h"
#include "world/actions.h"

#include <strings.h>

static const ph_option world = {.name = "world", .type = PH_OPTION_TEXT, .place = PH_AS_OPERAND, .required = true};
static const ph_option only_world = {.name = "world", .type = PH_OPTION_TEXT, .place = PH_AS_KEY_ALONE};
static const ph_option folder = {.name = "folder", .type = PH_OPTION_PATH, .place = PH_AS_OPERAND, .required = true};
static const ph_option who = {.name = "who", .type = PH_OPTION_TEXT, .place = PH_AS_OPERAND, .required = true};
static const ph_option right = {.name = "right", .type = PH_OPTION_TEXT, .place = PH_AS_OPERAND, .fallback = "host"};
static const ph_option version = {.name = "version",
                                  .type = PH_OPTION_TEXT,
                                  .value_name = "V",
                                  .help = "a number or an id from `world log`; the newest by default"};
static const ph_option replace = {.name = "replace",
                                  .type = PH_OPTION_SWITCH,
                                  .help = "DIR may hold this world: store what is there as a version, then replace it"};

/* Adds the arguments that many actions share. */
static int act(ph_request *request, ph_action action) {
    const ph_args *args = &request->args;
    action.world = ph_args_text(args, &world);
    action.folder = ph_args_text(args, &folder);
    action.who = ph_args_text(args, &who);
    action.history_bytes = ph_args_number(args, &ph_option_history);
    const char **patterns = ph_alloc((args->value_count + 1) * sizeof *patterns);
    for (size_t i = 0; (patterns[i] = ph_args_nth(args, &ph_option_exclude, i)); i++)
        action.excludes = patterns;
    request->progress = ph_action_start(ph_request_worker(request), &action, ph_request_completion(request));
    free((void *)patterns);
    return 0;
}

static int list(ph_request *request, ph_error *error PH_UNUSED) {
    ph_kept_worlds_list(request, ph_args_text(&request->args, &only_world));
    return 0;
}

static int show_log(ph_request *request, ph_error *error PH_UNUSED) {
    return act(request, (ph_action){.kind = PH_ACTION_LOG});
}

static int snapshot(ph_request *request, ph_error *error PH_UNUSED) {
    return act(request, (ph_action){.kind = PH_ACTION_SNAPSHOT});
}

static int restore(ph_request *request, ph_error *error PH_UNUSED) {
    return act(request, (ph_action){.kind = PH_ACTION_RESTORE,
                                    .restore = ph_game_restore,
                                    .version = ph_args_text(&request->args, &version),
                                    .replace = ph_args_switch(&request->args, &replace)});
}

static int verify(ph_request *request, ph_error *error PH_UNUSED) {
    return act(request, (ph_action){.kind = PH_ACTION_VERIFY});
}

static int forget(ph_request *request, ph_error *error PH_UNUSED) {
    ph_kept_worlds_forget(request, ph_args_text(&request->args, &world));
    return 0;
}

static int people(ph_request *request, ph_error *error PH_UNUSED) {
    return act(request, (ph_action){.kind = PH_ACTION_PEOPLE});
}

static bool right_is(const ph_request *request, const char *word) {
    return strcasecmp(ph_args_value(&request->args, &right)->text, word) == 0;
}

static int grant(ph_request *request, ph_error *error) {
    if (!right_is(request, "host") && !right_is(request, "play"))
        return ph_fail(error, PH_ERR_USAGE, "\"%s\" is nothing to grant. Say host or play.",
                       ph_args_value(&request->args, &right)->text);
    return act(request, (ph_action){.kind = PH_ACTION_GRANT,
                                    .role = right_is(request, "host") ? PH_GRANT_OPERATOR : PH_GRANT_MEMBER});
}

static int revoke_right(ph_request *request, ph_error *error) {
    if (!right_is(request, "host") && !right_is(request, "play"))
        return ph_fail(error, PH_ERR_USAGE, "\"%s\" is nothing to revoke. Say host, or play for a ban.",
                       ph_args_value(&request->args, &right)->text);
    return act(request, (ph_action){.kind = PH_ACTION_GRANT,
                                    .role = right_is(request, "host") ? PH_GRANT_MEMBER : PH_GRANT_BANNED});
}

const ph_operation ph_store_operations[] = {
    {.name = "worlds", .arguments = PH_ARGUMENTS(&only_world), .run = list},
    {.name = "log", .arguments = PH_ARGUMENTS(&world), .run = show_log},
    {.name = "snapshot", .arguments = PH_ARGUMENTS(&folder, &ph_option_exclude, &ph_option_history), .run = snapshot},
    {.name = "restore",
     .arguments = PH_ARGUMENTS(&world, &folder, &version, &replace, &ph_option_exclude),
     .run = restore},
    {.name = "verify", .arguments = PH_ARGUMENTS(&world), .run = verify},
    {.name = "forget", .arguments = PH_ARGUMENTS(&world), .run = forget},
    {.name = "people", .arguments = PH_ARGUMENTS(&world), .run = people},
    {.name = "grant", .arguments = PH_ARGUMENTS(&world, &who, &right), .run = grant},
    {.name = "revoke", .arguments = PH_ARGUMENTS(&world, &who, &right), .run = revoke_right},
    {0},
};
