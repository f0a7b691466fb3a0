#include "nodera/actions.h"

#include "base/json.h"
#include "base/text.h"
#include "nodera/catalog.h"
#include "nodera/export.h"
#include "nodera/fetch.h"
#include "nodera/offline.h"
#include "nodera/owner_gossip.h"
#include "nodera/publish.h"
#include "nodera/worlds.h"

#include <strings.h>

enum { SEARCH_MS = 30000 }; /* time for a relay and a punch, and for a second try */

typedef struct {
    ph_nodera_node *node;
    ph_completion completion;
    char *text, *folder, *password;
    ph_hash world;
    json_t *fields; /* for its last event */
} action;

static const ph_error unanswered = {
    .code = PH_ERR_SERVER_UNREACHABLE, .message = "No tracker answered.", .cause = "trackers_silent"};

static action *begin(ph_nodera_node *node, const char *text, ph_completion completion) {
    action *a = ph_memdup(&(action){.node = node, .completion = completion}, sizeof *a);
    a->text = ph_strdup(text ? text : "");
    const char *trimmed = ph_text_trim(a->text);
    memmove(a->text, trimmed, strlen(trimmed) + 1);
    return a;
}

static void end(action *a, const ph_error *error) {
    ph_complete(&a->completion, NULL, error);
    json_decref(a->fields);
    free(a->text);
    free(a->folder);
    free(a->password);
    free(a);
}

static ph_completion then(action *a, void (*done)(void *context, json_t *result, const ph_error *error)) {
    return (ph_completion){.done = done, .context = a, .events = a->completion.events};
}

static int need_trackers(const action *a, ph_error *error) {
    return ph_nodera_node_services(a->node)->trackers.count
               ? 0
               : ph_fail_because(error, PH_ERR_BAD_CONFIG, "no_trackers",
                                 "Public worlds are listed by trackers, and none is set.");
}

/* Sets a->world to the one of `worlds` that the user means, and a->fields to its row if it has one. */
static int pick(action *a, const json_t *worlds, ph_error *error) {
    size_t i, matches = 0;
    json_t *row;
    json_array_foreach (worlds, i, row) {
        if (ph_public_world_is_meant(row, a->text)) {
            matches += ph_unhex(&a->world, sizeof a->world, ph_field_text(row, "world"));
            json_decref(a->fields);
            a->fields = json_incref(row);
        }
    }
    if (matches > 1)
        return ph_fail_because(error, PH_ERR_AMBIGUOUS, "which_public_world",
                               "%zu public worlds match \"%s\". Give the id of one.", matches, a->text);
    return matches || ph_unhex(&a->world, sizeof a->world, a->text)
               ? 0
               : ph_fail_because(error, PH_ERR_NO_SUCH_WORLD, "which_public_world", "No public world is called \"%s\".",
                                 a->text);
}

/* Of two with one name, the user's own is meant, or with `prefers_own` false the other. */
static int pick_kept(action *a, bool prefers_own, ph_error *error) {
    json_t *kept = ph_nodera_node_worlds(a->node), *own = json_array(), *row;
    size_t i;
    json_array_foreach (kept, i, row)
        if (ph_field_true(row, "owned") == prefers_own)
            json_array_append(own, row);
    int status = pick(a, own, error);
    if (status == PH_ERR_NO_SUCH_WORLD || !a->fields)
        status = pick(a, kept, error);
    json_decref(own);
    json_decref(kept);
    return status;
}

static void on_published(void *context, json_t *result, const ph_error *error) {
    static const ph_error locked = {.code = PH_ERR_REFUSED,
                                    .message = "This world is published with a password, so a new version needs one "
                                               "too, unless you delete the world first.",
                                    .cause = "world_password"};
    action *a = context;
    if (error && strcmp(error->cause, locked.cause) == 0)
        error = &locked;
    if (!error)
        ph_emit(a->completion.events, "published", json_incref(result), "Published version %lld of %s.",
                ph_field_number(result, "version"), ph_field_text(result, "name"));
    end(a, error);
}

static int find_folder(action *a, const char **folder, ph_error *error) {
    int status = *a->text ? pick_kept(a, true, error) : ph_fail(error, PH_ERR_USAGE, "Name a folder.");
    if (!status && !*(*folder = ph_field_text(a->fields, "folder")))
        return ph_fail(error, PH_ERR_USAGE, "It is not known which folder that world was published from. Name it.");
    return status;
}

void ph_public_publish(ph_nodera_node *node, const char *folder, const char *world, const char *name,
                       const char *password, ph_completion completion) {
    action *a = begin(node, world, completion);
    ph_error error;
    if ((!folder && find_folder(a, &folder, &error)) || need_trackers(a, &error))
        end(a, &error);
    else
        ph_publish_folder(node, folder, name, ph_text_bytes(password ? password : ""), then(a, on_published));
}

static bool contains(const char *name, const char *part) {
    size_t len = strlen(part);
    while (*name && strncasecmp(name, part, len) != 0)
        name++;
    return *name || !len;
}

static void emit_listed(const action *a, json_t *row) {
    char size[PH_SIZE_TEXT_BYTES] = "size unknown";
    if (ph_field_number(row, "bytes"))
        ph_size_text(size, (uint64_t)ph_field_number(row, "bytes"));
    ph_emit(a->completion.events, "listed", json_incref(row), "%.12s  %-24s  %s, %lld playing, %s%s",
            ph_field_text(row, "world"), ph_field_text(row, "name"), ph_field_text(row, "health"),
            ph_field_number(row, "players"), size, ph_field_true(row, "password") ? ", needs a password" : "");
}

static void on_searched(void *context, json_t *result, const ph_error *error) {
    action *a = context;
    size_t i, found = 0;
    json_t *row;
    json_array_foreach (json_object_get(result, "worlds"), i, row) {
        if (contains(ph_field_text(row, "name"), a->text)) {
            found++;
            emit_listed(a, row);
        }
    }
    if (!found && ph_field_number(result, "answers"))
        ph_emit_notice(a->completion.events, "nothing_listed", "No public world is listed%s.",
                       *a->text ? " under that name" : "");
    end(a, error || ph_field_number(result, "answers") ? error : &unanswered);
}

void ph_public_search(ph_nodera_node *node, const char *text, ph_completion completion) {
    action *a = begin(node, text, completion);
    ph_error error;
    if (need_trackers(a, &error))
        end(a, &error);
    else
        ph_nodera_catalog(node, then(a, on_searched));
}

static void on_unpacked(void *context, json_t *result, const ph_error *error) {
    action *a = context;
    if (error) {
        end(a, error);
        return;
    }
    ph_buf doubts = {0};
    ph_buf_printf(&doubts, "%s", "");
    if (ph_field_number(a->fields, "newer_version"))
        ph_buf_printf(
            &doubts,
            " Version %lld is newer, but nobody who has all of it is in reach. Fetch again when its owner is online.",
            ph_field_number(a->fields, "newer_version"));
    else if (!ph_field_true(a->fields, "confirmed"))
        ph_buf_printf(&doubts, " It is the copy that was kept here: nobody was in reach to ask for a newer one.");
    if (!ph_field_true(result, "sealed"))
        ph_buf_printf(&doubts, " Its owner has not signed it, so any peer could have made it.");
    json_object_update(a->fields, result);
    json_object_set_new(a->fields, "world", ph_json_hex(&a->world, PH_HASH_BYTES));
    ph_emit(a->completion.events, "fetched", json_incref(a->fields), "Version %lld is now in %s.%s",
            ph_field_number(result, "version"), a->folder, (const char *)doubts.data);
    ph_buf_free(&doubts);
    end(a, NULL);
}

static void on_fetched(void *context, json_t *result, const ph_error *error) {
    static const ph_error unseeded = {
        .code = PH_ERR_NO_SUCH_WORLD,
        .message = "Nobody who has that world can be reached. Try again when its owner is online."};
    static const ph_error deleted = {.code = PH_ERR_NO_SUCH_WORLD, .message = "That world was deleted by its owner."};
    action *a = context;
    if (error) {
        end(a, error->code == PH_ERR_NOT_FOUND ? &unseeded : error->code == PH_ERR_NO_SUCH_WORLD ? &deleted : error);
        return;
    }
    json_decref(a->fields);
    a->fields = json_copy(result);
    ph_export_folder(a->node, &a->world, a->folder, ph_text_bytes(a->password), then(a, on_unpacked));
}

static void on_listed(void *context, json_t *result, const ph_error *failure) {
    action *a = context;
    ph_error error;
    if (failure) {
        end(a, failure);
        return;
    }
    int status = pick(a, json_object_get(result, "worlds"), &error);
    if (status == PH_ERR_NO_SUCH_WORLD)
        status = pick_kept(a, false, &error);
    if (status)
        end(a, ph_field_number(result, "answers") ? &error : &unanswered);
    else
        ph_world_fetch_start(a->node, &(ph_world_fetch_request){.world = a->world, .timeout_ms = SEARCH_MS},
                             then(a, on_fetched));
}

void ph_public_fetch(ph_nodera_node *node, const char *world, const char *folder, const char *password,
                     ph_completion completion) {
    action *a = begin(node, world, completion);
    ph_error error = {.code = PH_ERR_USAGE, .message = "Name a folder."};
    a->folder = ph_strdup_or_null(folder);
    a->password = ph_strdup(password ? password : "");
    if (!folder || need_trackers(a, &error))
        end(a, &error);
    else
        ph_nodera_catalog(node, then(a, on_listed));
}

void ph_public_delete(ph_nodera_node *node, const char *world, const char *reason, ph_completion completion) {
    action *a = begin(node, world, completion);
    ph_error error;
    size_t told;
    int status = pick_kept(a, true, &error);
    if (!status)
        status = ph_owner_delete(node, &a->world, ph_text_bytes(reason ? reason : ""), &told, &error);
    if (status == PH_ERR_NOT_FOUND)
        ph_error_set(&error, PH_ERR_REFUSED, "Only its owner can delete that world.");
    if (!status)
        ph_emit(completion.events, "deleted",
                json_pack("{so sI}", "world", ph_json_hex(&a->world, PH_HASH_BYTES), "peers", (json_int_t)told),
                "The trackers and its keepers are told to drop it. Your save folder and its versions here stay.");
    end(a, status ? &error : NULL);
}

static void on_forgotten(void *context, json_t *result, const ph_error *error) {
    action *a = context;
    char size[PH_SIZE_TEXT_BYTES];
    const char *name = ph_field_text(a->fields, "name");
    if (!error)
        ph_emit(a->completion.events, "forgotten",
                json_pack("{ss ss sI sb}", "world", ph_field_text(a->fields, "world"), "name", name, "freed_bytes",
                          ph_field_number(result, "freed_bytes"), "public", true),
                "The public world %s is no longer kept here (%s freed). No save folder was touched.",
                *name ? name : a->text, ph_size_text(size, (uint64_t)ph_field_number(result, "freed_bytes")));
    end(a, error);
}

void ph_public_forget(ph_nodera_node *node, const char *world, ph_completion completion) {
    action *a = begin(node, world, completion);
    ph_error error;
    int status = pick_kept(a, false, &error);
    if (status == PH_ERR_NO_SUCH_WORLD || (!status && !a->fields))
        status = ph_fail_because(&error, PH_ERR_NO_SUCH_WORLD, "which_world", "No world \"%s\" is kept here.", a->text);
    else if (!status && ph_field_true(a->fields, "owned"))
        status = ph_fail_because(&error, PH_ERR_REFUSED, "still_published",
                                 "You have published %s, and strangers can download it until you delete it.",
                                 ph_field_text(a->fields, "name"));
    if (status) {
        end(a, &error);
        return;
    }
    ph_world_fetch_cancel(node, &a->world);
    ph_worlds_drop(node, &a->world, then(a, on_forgotten));
}
