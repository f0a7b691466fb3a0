#include "world/listing.h"

#include "base/text.h"
#include "world/history.h"
#include "world/report.h"

#include <time.h>

enum { TIME_TEXT_BYTES = 32 };

static const char *time_text(char out[TIME_TEXT_BYTES], uint64_t unix_ms) {
    time_t seconds = (time_t)(unix_ms / 1000);
    struct tm local;
    return localtime_r(&seconds, &local) && strftime(out, TIME_TEXT_BYTES, "%Y-%m-%d %H:%M", &local) ? out : "?";
}

static const char *state_name(ph_held held) {
    return held == PH_HELD_WHOLE ? "whole" : held == PH_HELD_DAMAGED ? "damaged" : "fetching";
}

static json_t *version_json(const ph_version *version) {
    const ph_head *head = &version->head;
    json_t *fields = ph_head_json(head);
    json_object_update_new(
        fields,
        json_pack("{so so sI sI sI sI ss sb sb sb sI}", "parent",
                  head->number > 1 ? ph_json_hex(&head->parent, PH_HASH_BYTES) : json_null(), "author",
                  ph_json_hex(head->author, PH_KEY_BYTES), "epoch", (json_int_t)head->hosting.epoch, "created_ms",
                  (json_int_t)head->created_ms, "files", (json_int_t)head->files, "new_bytes",
                  (json_int_t)version->new_bytes, "state", state_name(version->held), "newest", version->newest, "fork",
                  version->fork, "certified", version->certified, "copies", (json_int_t)version->copies));
    return fields;
}

static void list_version(const ph_version *version, const ph_events *events) {
    char id[PH_SHORT_ID_BYTES], when[TIME_TEXT_BYTES], size[PH_SIZE_TEXT_BYTES];
    const char *state = version->held == PH_HELD_DAMAGED  ? ", DAMAGED"
                        : version->held == PH_HELD_PARTLY ? ", partly fetched"
                                                          : "";
    ph_emit(events, "version", version_json(version), "%-5llu %s  %s  %10s  %u %s%s%s%s%s",
            (unsigned long long)version->head.number, ph_short_id(id, &version->head.id),
            time_text(when, version->head.created_ms), ph_size_text(size, version->head.bytes), version->copies,
            version->copies == 1 ? "copy" : "copies", version->certified ? ", certified" : "",
            version->newest ? ", newest" : "", version->fork ? ", fork (set aside)" : "", state);
}

int ph_list_versions(ph_store *store, const ph_world *world, const ph_events *events, ph_error *error) {
    ph_version *versions;
    size_t count;
    int status = ph_history_list(store, &world->id, &versions, &count, error);
    for (size_t i = 0; !status && i < count; i++)
        list_version(&versions[i], events);
    if (!status && !count)
        ph_emit_notice(events, "no_versions", "No version of %s is kept here yet.", world->name);
    free(versions);
    return status;
}

int ph_list_world(ph_store *store, const ph_world *world, const ph_events *events, ph_error *error) {
    ph_version *versions, *newest = NULL;
    size_t count, kept = 0, forks = 0;
    int status = ph_history_list(store, &world->id, &versions, &count, error);
    for (size_t i = 0; i < count; i++) {
        kept += versions[i].held >= PH_HELD_DAMAGED;
        forks += versions[i].fork;
        newest = versions[i].newest ? &versions[i] : newest;
    }
    json_t *fields = newest ? version_json(newest) : json_object();
    json_object_del(fields, "newest");
    json_object_del(fields, "fork");
    json_object_update_new(fields,
                           json_pack("{so so so sI sI}", "world", ph_json_hex(&world->id, PH_HASH_BYTES), "name",
                                     ph_json_text(world->name), "owner",
                                     world->identity.len ? ph_json_hex(world->owner, PH_KEY_BYTES) : json_null(),
                                     "versions", (json_int_t)kept, "forks", (json_int_t)forks));
    char id[PH_SHORT_ID_BYTES], when[TIME_TEXT_BYTES], size[PH_SIZE_TEXT_BYTES];
    if (status)
        json_decref(fields);
    else if (newest)
        ph_emit(events, "world", fields, "%s  %-20s  version %llu, %s, %s; %zu kept%s%s", ph_short_id(id, &world->id),
                world->name, (unsigned long long)newest->head.number, time_text(when, newest->head.created_ms),
                ph_size_text(size, newest->head.bytes), kept, forks ? ", forked" : "",
                newest->held == PH_HELD_DAMAGED ? ", DAMAGED" : "");
    else
        ph_emit(events, "world", fields, "%s  %-20s  no whole version yet", ph_short_id(id, &world->id), world->name);
    free(versions);
    return status;
}
