#include "world/lookup.h"

#include "base/text.h"
#include "world/marker.h"
#include "world/report.h"
#include "world/wording.h"

#include <strings.h>

/* How well a text fits; only the best fits count. */
typedef enum { FIT_NONE, FIT_START, FIT_ANY_CASE, FIT_EXACT } fit;

enum { MIN_VERSION_DIGITS = 4 }; /* so that a mistyped number picks no version by its id */

typedef struct {
    fit best;
    size_t count, index;
    ph_buf listed;
} matches;

static void consider(matches *found, fit how, size_t index, const ph_hash *id) {
    if (!how || how < found->best)
        return;
    if (how > found->best)
        found->count = found->listed.len = 0;
    found->best = how;
    found->index = index;
    char text[PH_SHORT_ID_BYTES];
    ph_buf_printf(&found->listed, "%s%s", found->count++ ? ", " : "", ph_short_id(text, id));
}

static bool starts_with(const char *whole, const char *start) {
    return *start && strncasecmp(whole, start, strlen(start)) == 0;
}

static bool id_starts_with(const ph_hash *id, const char *start) {
    char text[PH_HASH_TEXT_BYTES];
    return starts_with(ph_hex(text, id, PH_HASH_BYTES), start);
}

static fit world_fit(const ph_world *world, const char *text) {
    if (strcmp(world->name, text) == 0)
        return FIT_EXACT;
    if (strcasecmp(world->name, text) == 0)
        return FIT_ANY_CASE;
    return starts_with(world->name, text) || id_starts_with(&world->id, text) ? FIT_START : FIT_NONE;
}

static int lookup_by_name(ph_store *store, const char *text, ph_world *world, ph_error *error) {
    ph_world *worlds;
    size_t count;
    matches found = {0};
    int status = ph_store_worlds(store, &worlds, &count, error);
    for (size_t i = 0; i < count; i++)
        consider(&found, world_fit(&worlds[i], text), i, &worlds[i].id);
    if (!status && found.count == 1)
        *world = worlds[found.index];
    else if (!status && found.count)
        status = ph_fail_because(error, PH_ERR_AMBIGUOUS, "which_world",
                                 "\"%s\" fits several worlds. Give one of their ids: %s", text,
                                 (const char *)found.listed.data);
    else if (!status)
        status = ph_fail_because(error, PH_ERR_NO_SUCH_WORLD, "which_world", "No world \"%s\" is kept here.", text);
    ph_buf_free(&found.listed);
    free(worlds);
    return status;
}

int ph_world_lookup(ph_store *store, const char *text, ph_world *world, ph_error *error) {
    ph_marker marker;
    int folder_status = *text ? ph_marker_read(text, &marker, error) : PH_ERR_NOT_FOUND;
    if (!folder_status)
        return ph_store_world(store, &marker.world.id, world, error);
    char *copy = ph_strdup(text);
    ph_error by_name;
    int status = lookup_by_name(store, ph_text_trim(copy), world, &by_name);
    free(copy);
    if (status && (folder_status == PH_ERR_DAMAGED || folder_status == PH_ERR_TOO_NEW))
        return folder_status;
    return status ? ph_fail_because(error, status, by_name.cause, "%s", by_name.message) : 0;
}

static fit version_fit(const ph_version *version, const char *text) {
    uint64_t number;
    if (!text || strcasecmp(text, "newest") == 0)
        return version->newest ? FIT_EXACT : FIT_NONE;
    if (strcasecmp(text, PH_HEAD_LABEL(&version->head)) == 0 ||
        (ph_text_number(text, UINT64_MAX, &number) && number == version->head.number))
        return FIT_EXACT;
    return strlen(text) >= MIN_VERSION_DIGITS && id_starts_with(&version->head.id, text) ? FIT_START : FIT_NONE;
}

int ph_version_lookup(ph_store *store, const ph_world *world, const char *text, ph_version *version, ph_error *error) {
    ph_version *versions;
    size_t count;
    matches found = {0};
    char *copy = ph_strdup_or_null(text), *wanted = copy ? ph_text_trim(copy) : NULL;
    int status = ph_history_list(store, &world->id, &versions, &count, error);
    for (size_t i = 0; i < count; i++)
        consider(&found, version_fit(&versions[i], wanted), i, &versions[i].head.id);
    if (!status && found.count == 1)
        *version = versions[found.index];
    else if (!status && found.count)
        status = ph_fail_because(error, PH_ERR_AMBIGUOUS, "which_version",
                                 "\"%s\" fits several versions of %s. Give one of their ids: %s", text, world->name,
                                 (const char *)found.listed.data);
    else if (!status && text)
        status = ph_fail_because(error, PH_ERR_NO_SUCH_VERSION, "which_version",
                                 "No version \"%s\" of %s is kept here.", text, world->name);
    else if (!status)
        status =
            ph_fail(error, PH_ERR_NO_SUCH_VERSION,
                    "No version of %s is whole here yet. Join its room again, and stay until the copy is complete.",
                    world->name);
    ph_buf_free(&found.listed);
    free(versions);
    free(copy);
    return status;
}
