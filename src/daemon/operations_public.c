/* The operations on public worlds. */
#include "base/text.h"
#include "daemon/operation.h"
#include "nodera/export.h"
#include "nodera/fetch.h"
#include "nodera/ownership.h"
#include "nodera/publish.h"

#include <strings.h>

enum { SEARCH_MS = 30000, MIN_ID_DIGITS = 4 };

static const ph_option folder = {.name = "folder", .type = PH_OPTION_PATH, .place = PH_AS_OPERAND, .required = true};
static const ph_option world = {.name = "world", .type = PH_OPTION_TEXT, .place = PH_AS_OPERAND, .required = true};
static const ph_option text = {.name = "text", .type = PH_OPTION_TEXT, .place = PH_AS_OPERAND};
static const ph_option name = {.name = "title",
                               .key = "name",
                               .type = PH_OPTION_TEXT,
                               .value_name = "TEXT",
                               .help = "its name in the catalog; the world's own by default"};
static const ph_option password = {.name = "world-password",
                                   .key = "password",
                                   .letter = 'p',
                                   .type = PH_OPTION_TEXT,
                                   .value_name = "TEXT",
                                   .setting = true,
                                   .secret = true,
                                   .help = "the password of a public world"};
static const ph_option reason = {
    .name = "reason", .type = PH_OPTION_TEXT, .value_name = "TEXT", .help = "what its keepers are told"};

static ph_nodera_node *nodera_of(const ph_request *request) {
    return ph_daemon_nodera_node(request->daemon);
}

static ph_bytes text_or_none(const ph_request *request, const ph_option *key) {
    return ph_text_bytes(ph_args_text(&request->args, key) ? ph_args_text(&request->args, key) : "");
}

static const char *text_of(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

static long long number_of(const json_t *object, const char *key) {
    return json_integer_value(json_object_get(object, key));
}

static int need_trackers(const ph_request *request, ph_error *error) {
    if (ph_service_monitor_services(nodera_of(request)->monitor)->trackers.count)
        return 0;
    return ph_fail_because(error, PH_ERR_BAD_CONFIG, "no_trackers",
                           "Public worlds are listed by trackers, and none is set.");
}

static void on_published(void *context, json_t *result, const ph_error *error) {
    ph_request *request = context;
    if (result)
        ph_emit(request->events, "published", json_incref(result), "Published version %lld of %s.",
                number_of(result, "version"), text_of(result, "name"));
    ph_request_finish(request, NULL, error);
}

static int publish(ph_request *request, ph_error *error) {
    int status = need_trackers(request, error);
    if (!status)
        ph_publish_folder(nodera_of(request), ph_args_text(&request->args, &folder),
                          ph_args_text(&request->args, &name), text_or_none(request, &password),
                          (ph_outcome){on_published, request, request->events});
    return status;
}

static const ph_error unanswered = {.code = PH_ERR_SERVER_UNREACHABLE,
                                    .message =
                                        "No tracker answered. Check your network, and NODERA_TRACKER_ENDPOINTS."};

static void on_searched(void *context, json_t *result, const ph_error *error PH_UNUSED) {
    ph_request *request = context;
    const char *wanted = ph_args_text(&request->args, &text);
    size_t i, found = 0;
    json_t *row;
    json_array_foreach (json_object_get(result, "worlds"), i, row) {
        if (wanted && !strcasestr(text_of(row, "name"), wanted))
            continue;
        found++;
        ph_emit(request->events, "listed", json_incref(row), "%.12s  %-24s  %s, %lld playing", text_of(row, "world"),
                text_of(row, "name"), text_of(row, "health"), number_of(row, "players"));
    }
    if (!found && number_of(result, "answers"))
        ph_emit_notice(request->events, "nothing_listed", "No public world is listed%s.",
                       wanted ? " under that name" : "");
    ph_request_finish(request, NULL, number_of(result, "answers") ? NULL : &unanswered);
}

static int search(ph_request *request, ph_error *error) {
    int status = need_trackers(request, error);
    if (!status)
        ph_nodera_node_catalog(nodera_of(request), (ph_outcome){.done = on_searched, .context = request});
    return status;
}

/* Sets request->world to the one of `worlds` that the user means. */
static int pick(ph_request *request, const json_t *worlds, ph_error *error) {
    const char *wanted = (const char *)text_or_none(request, &world).data;
    size_t i, matches = 0;
    json_t *row;
    json_array_foreach (worlds, i, row)
        if (strcasecmp(text_of(row, "name"), wanted) == 0 ||
            (strlen(wanted) >= MIN_ID_DIGITS && strncasecmp(text_of(row, "world"), wanted, strlen(wanted)) == 0))
            matches += ph_unhex(&request->world, sizeof request->world, text_of(row, "world"));
    if (matches > 1)
        return ph_fail_because(error, PH_ERR_AMBIGUOUS, "which_public_world",
                               "%zu public worlds match \"%s\". Give the id of one.", matches, wanted);
    return matches || ph_unhex(&request->world, sizeof request->world, wanted)
               ? 0
               : ph_fail_because(error, PH_ERR_NO_SUCH_WORLD, "which_public_world", "No public world is called \"%s\".",
                                 wanted);
}

static void on_unpacked(void *context, json_t *result, const ph_error *error) {
    ph_request *request = context;
    if (result) {
        json_object_set_new(result, "world", ph_json_hex(&request->world, PH_HASH_BYTES));
        ph_emit(request->events, "fetched", json_incref(result), "Version %lld is now in %s.%s",
                number_of(result, "version"), ph_args_text(&request->args, &folder),
                json_is_true(json_object_get(result, "sealed"))
                    ? ""
                    : " Its owner has not signed it, so any peer could have made it.");
    }
    ph_request_finish(request, NULL, error);
}

static void on_acquired(void *context, json_t *result PH_UNUSED, const ph_error *error) {
    ph_request *request = context;
    ph_error unseeded = {.code = PH_ERR_NO_SUCH_WORLD,
                         .message = "Nobody who has that world can be reached. Try again when its owner is online."};
    if (error)
        ph_request_finish(request, NULL, error->code == PH_ERR_NOT_FOUND ? &unseeded : error);
    else
        ph_export_start(nodera_of(request),
                        &(ph_export){request->world, PH_ARCHIVE_LANE, ph_args_text(&request->args, &folder), true,
                                     text_or_none(request, &password)},
                        (ph_outcome){on_unpacked, request, request->events});
}

static void on_listed(void *context, json_t *result, const ph_error *failure PH_UNUSED) {
    ph_request *request = context;
    ph_error error = {.code = PH_ERR_CLOSED, .message = "The daemon has stopped."};
    if (!nodera_of(request) || pick(request, json_object_get(result, "worlds"), &error))
        ph_request_finish(request, NULL, number_of(result, "answers") ? &error : &unanswered);
    else
        ph_world_fetch(nodera_of(request), &(ph_world_request){request->world, 0, SEARCH_MS},
                       (ph_outcome){on_acquired, request, request->events});
}

static int fetch(ph_request *request, ph_error *error) {
    int status = need_trackers(request, error);
    if (!status)
        ph_nodera_node_catalog(nodera_of(request), (ph_outcome){.done = on_listed, .context = request});
    return status;
}

static int delete_world(ph_request *request, ph_error *error) {
    ph_nodera_node *s = nodera_of(request);
    json_t *worlds = json_array();
    size_t cursor = 0, told = 0;
    for (const ph_public_world *v; (v = ph_map_next(&s->public_worlds, &cursor));)
        if (v->has_row)
            json_array_append_new(worlds, json_pack("{so so}", "world", ph_json_hex(&v->id, sizeof v->id), "name",
                                                    ph_json_text(v->name)));
    int status = pick(request, worlds, error);
    json_decref(worlds);
    if (status || (status = ph_world_owner_decree(s, &request->world, PH_TOMBSTONE, text_or_none(request, &reason),
                                                  &told, error)))
        return status == PH_ERR_NOT_FOUND ? ph_fail(error, PH_ERR_REFUSED, "Only its owner can delete that world.")
                                          : status;
    ph_emit(request->events, "deleted",
            json_pack("{so sI}", "world", ph_json_hex(&request->world, PH_HASH_BYTES), "peers", (json_int_t)told),
            "The trackers and its keepers are told to drop it. Your save folder and its versions here stay.");
    ph_request_finish(request, NULL, NULL);
    return 0;
}

const ph_operation ph_public_operations[] = {
    {.name = "publish",
     .arguments = PH_ARGUMENTS(&folder, &name, &password),
     .needs = PH_WITH_PUBLIC_NODE,
     .run = publish},
    {.name = "search", .arguments = PH_ARGUMENTS(&text), .needs = PH_WITH_PUBLIC_NODE, .run = search},
    {.name = "fetch",
     .arguments = PH_ARGUMENTS(&world, &folder, &password),
     .needs = PH_WITH_PUBLIC_NODE,
     .run = fetch},
    {.name = "delete", .arguments = PH_ARGUMENTS(&world, &reason), .needs = PH_WITH_PUBLIC_NODE, .run = delete_world},
    {0},
};
