/* The operations on public worlds. */
#include "base/text.h"
#include "daemon/operations.h"
#include "nodera/export.h"
#include "nodera/fetch.h"
#include "nodera/ownership.h"
#include "nodera/publish.h"

#include <strings.h>

enum { SEARCH_MS = 30000, MIN_ID_DIGITS = 4 };

static ph_nodera_node *nodera_of(const ph_call *call) {
    return ph_daemon_nodera_node(call->daemon);
}

static ph_bytes text_or_none(const ph_call *call, const char *key) {
    return ph_text_bytes(ph_call_text(call, key) ? ph_call_text(call, key) : "");
}

static const char *text_of(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

static long long number_of(const json_t *object, const char *key) {
    return json_integer_value(json_object_get(object, key));
}

static int need_trackers(const ph_call *call, ph_error *error) {
    if (ph_service_monitor_services(nodera_of(call)->monitor)->trackers.count)
        return 0;
    return ph_fail_because(error, PH_ERR_BAD_CONFIG, "no_trackers",
                           "Public worlds are listed by trackers, and none is set.");
}

static void on_published(void *context, json_t *result, const ph_error *error) {
    ph_call *call = context;
    if (result)
        ph_emit(&call->events, "published", json_incref(result), "Published version %lld of %s.",
                number_of(result, "version"), text_of(result, "name"));
    call->done(call, error);
}

static int publish(ph_call *call, ph_error *error) {
    int status =
        ph_call_text(call, "folder") ? need_trackers(call, error) : ph_fail(error, PH_ERR_USAGE, "Name a folder.");
    if (!status)
        ph_publish_folder(nodera_of(call), ph_call_text(call, "folder"), ph_call_text(call, "name"),
                          text_or_none(call, "password"), (ph_outcome){on_published, call, &call->events});
    return status;
}

static const ph_error unanswered = {.code = PH_ERR_SERVER_UNREACHABLE,
                                    .message =
                                        "No tracker answered. Check your network, and NODERA_TRACKER_ENDPOINTS."};

static void on_searched(void *context, json_t *result, const ph_error *error PH_UNUSED) {
    ph_call *call = context;
    const char *wanted = ph_call_text(call, "text");
    size_t i, found = 0;
    json_t *row;
    json_array_foreach (json_object_get(result, "worlds"), i, row) {
        if (wanted && !strcasestr(text_of(row, "name"), wanted))
            continue;
        found++;
        ph_emit(&call->events, "listed", json_incref(row), "%.12s  %-24s  %s, %lld playing", text_of(row, "world"),
                text_of(row, "name"), text_of(row, "health"), number_of(row, "players"));
    }
    if (!found && number_of(result, "answers"))
        ph_emit_notice(&call->events, "nothing_listed", "No public world is listed%s.",
                       wanted ? " under that name" : "");
    call->done(call, number_of(result, "answers") ? NULL : &unanswered);
}

static int search(ph_call *call, ph_error *error) {
    int status = need_trackers(call, error);
    if (!status)
        ph_nodera_node_catalog(nodera_of(call), (ph_outcome){.done = on_searched, .context = call});
    return status;
}

/* Sets call->world to the one of `worlds` that the user means. */
static int pick(ph_call *call, const json_t *worlds, ph_error *error) {
    const char *wanted = (const char *)text_or_none(call, "world").data;
    size_t i, matches = 0;
    json_t *row;
    json_array_foreach (worlds, i, row)
        if (strcasecmp(text_of(row, "name"), wanted) == 0 ||
            (strlen(wanted) >= MIN_ID_DIGITS && strncasecmp(text_of(row, "world"), wanted, strlen(wanted)) == 0))
            matches += ph_unhex(&call->world, sizeof call->world, text_of(row, "world"));
    if (matches > 1)
        return ph_fail_because(error, PH_ERR_AMBIGUOUS, "which_public_world",
                               "%zu public worlds match \"%s\". Give the id of one.", matches, wanted);
    return matches || ph_unhex(&call->world, sizeof call->world, wanted)
               ? 0
               : ph_fail_because(error, PH_ERR_NO_SUCH_WORLD, "which_public_world", "No public world is called \"%s\".",
                                 wanted);
}

static void on_unpacked(void *context, json_t *result, const ph_error *error) {
    ph_call *call = context;
    if (result) {
        json_object_set_new(result, "world", ph_json_hex(&call->world, PH_HASH_BYTES));
        ph_emit(&call->events, "fetched", json_incref(result), "Version %lld is now in %s.%s",
                number_of(result, "version"), ph_call_text(call, "folder"),
                json_is_true(json_object_get(result, "sealed"))
                    ? ""
                    : " Its owner has not signed it, so any peer could have made it.");
    }
    call->done(call, error);
}

static void on_acquired(void *context, json_t *result PH_UNUSED, const ph_error *error) {
    ph_call *call = context;
    ph_error unseeded = {.code = PH_ERR_NO_SUCH_WORLD,
                         .message = "Nobody who has that world can be reached. Try again when its owner is online."};
    if (error)
        call->done(call, error->code == PH_ERR_NOT_FOUND ? &unseeded : error);
    else
        ph_export_start(nodera_of(call),
                        &(ph_export){call->world, PH_ARCHIVE_LANE, ph_call_text(call, "folder"), true,
                                     text_or_none(call, "password")},
                        (ph_outcome){on_unpacked, call, &call->events});
}

static void on_listed(void *context, json_t *result, const ph_error *failure PH_UNUSED) {
    ph_call *call = context;
    ph_error error = {.code = PH_ERR_CLOSED, .message = "The daemon has stopped."};
    if (!nodera_of(call) || pick(call, json_object_get(result, "worlds"), &error))
        call->done(call, number_of(result, "answers") ? &error : &unanswered);
    else
        ph_world_fetch(nodera_of(call), &(ph_world_request){call->world, 0, SEARCH_MS},
                       (ph_outcome){on_acquired, call, &call->events});
}

static int fetch(ph_call *call, ph_error *error) {
    int status =
        ph_call_text(call, "folder") ? need_trackers(call, error) : ph_fail(error, PH_ERR_USAGE, "Name a folder.");
    if (!status)
        ph_nodera_node_catalog(nodera_of(call), (ph_outcome){.done = on_listed, .context = call});
    return status;
}

static int delete_world(ph_call *call, ph_error *error) {
    ph_nodera_node *s = nodera_of(call);
    json_t *worlds = json_array();
    size_t cursor = 0, told = 0;
    for (const ph_public_world *v; (v = ph_map_next(&s->public_worlds, &cursor));)
        if (v->has_row)
            json_array_append_new(worlds, json_pack("{so so}", "world", ph_json_hex(&v->id, sizeof v->id), "name",
                                                    ph_json_text(v->name)));
    int status = pick(call, worlds, error);
    json_decref(worlds);
    if (status ||
        (status = ph_world_owner_decree(s, &call->world, PH_TOMBSTONE, text_or_none(call, "reason"), &told, error)))
        return status == PH_ERR_NOT_FOUND ? ph_fail(error, PH_ERR_REFUSED, "Only its owner can delete that world.")
                                          : status;
    ph_emit(&call->events, "deleted",
            json_pack("{so sI}", "world", ph_json_hex(&call->world, PH_HASH_BYTES), "peers", (json_int_t)told),
            "The trackers and its keepers are told to drop it. Your save folder and its versions here stay.");
    call->done(call, NULL);
    return 0;
}

const ph_operation ph_public_operations[] = {
    {"publish", publish}, {"search", search}, {"fetch", fetch}, {"delete", delete_world}, {0}};
