#include "world/listing.h"

#include "base/text.h"
#include "world/grants.h"
#include "world/report.h"
#include "world/wording.h"

static const char *state_name(ph_held held) {
    return held == PH_HELD_WHOLE ? "whole" : held == PH_HELD_DAMAGED ? "damaged" : "fetching";
}

static const char *const origin_names[] = {[PH_ORIGIN_UNKNOWN] = "unknown",
                                           [PH_ORIGIN_IDLE] = "idle",
                                           [PH_ORIGIN_PLAYED] = "played",
                                           [PH_ORIGIN_BY_HAND] = "by_hand",
                                           [PH_ORIGIN_CHOSEN] = "chosen"};

static json_t *hash_or_null(const ph_hash *hash) {
    return ph_hash_is_set(hash) ? ph_json_hex(hash, PH_HASH_BYTES) : json_null();
}

static json_t *version_json(ph_store *store, const ph_version *version) {
    const ph_head *head = &version->head;
    char author[PH_PLAYER_NAME_BYTES];
    json_t *fields = ph_head_json(head);
    json_object_update_new(
        fields, json_pack("{so so sI sI sI sI ss sb sb sb sI}", "parent", hash_or_null(&head->parent), "author",
                          ph_json_hex(head->author, PH_KEY_BYTES), "epoch", (json_int_t)head->rank.played_s,
                          "created_ms", (json_int_t)head->created_ms, "files", (json_int_t)head->files, "new_bytes",
                          (json_int_t)version->new_bytes, "state", state_name(version->held), "newest", version->newest,
                          "fork", version->fork != PH_FORK_NONE, "certified", version->certified, "copies",
                          (json_int_t)version->copies));
    json_object_update_new(fields, json_pack("{so so sI ss sI so sb sb}", "author_name",
                                             ph_json_text(ph_head_author_name(store, head, "", author)), "players",
                                             ph_players_json(&head->play.sitting.players), "played_s",
                                             (json_int_t)head->play.played_s, "origin", origin_names[head->play.origin],
                                             "sitting", (json_int_t)head->play.sitting.began_ms, "restores",
                                             hash_or_null(&head->restores), "undecided", version->fork == PH_FORK_OPEN,
                                             "may_lack_play", head->play.lack != PH_LACK_NONE));
    return fields;
}

static bool same_sitting(const ph_head *a, const ph_head *b) {
    return a->play.sitting.began_ms == b->play.sitting.began_ms && memcmp(a->author, b->author, PH_KEY_BYTES) == 0 &&
           (a->play.sitting.began_ms || a->play.origin == b->play.origin);
}

/* The heading of a group of versions, from the last of them, which knows the whole sitting. */
static void list_sitting(ph_store *store, const ph_head *last, const ph_events *events) {
    const ph_sitting *sitting = &last->play.sitting;
    char author[PH_PLAYER_NAME_BYTES], when[PH_TIME_TEXT_BYTES], hosted[PH_TIME_TEXT_BYTES], played[PH_TIME_TEXT_BYTES],
        players[PH_PLAYERS_TEXT_BYTES];
    ph_head_author_name(store, last, "", author);
    json_t *fields = json_pack("{so sI so so sI sI}", "world", ph_json_hex(&last->world, PH_HASH_BYTES), "sitting",
                               (json_int_t)sitting->began_ms, "author_name", ph_json_text(author), "players",
                               ph_players_json(&sitting->players), "hosted_s", (json_int_t)sitting->hosted_s,
                               "played_s", (json_int_t)sitting->played_s);
    static const char *const outside[] = {[PH_ORIGIN_UNKNOWN] = "Stored by an older Porthole",
                                          [PH_ORIGIN_IDLE] = "Found after a game that nobody entered",
                                          [PH_ORIGIN_PLAYED] = "Found after a game that was cut short",
                                          [PH_ORIGIN_BY_HAND] = "Changed with Porthole off",
                                          [PH_ORIGIN_CHOSEN] = "Chosen"};
    ph_time_text(when, sitting->began_ms);
    ph_duration_text(hosted, sitting->hosted_s);
    if (!sitting->began_ms)
        ph_emit(events, "sitting", fields, "%s%s%s%s", outside[last->play.origin], *author ? " (" : "", author,
                *author ? ")" : "");
    else if (!sitting->played_s)
        ph_emit(events, "sitting", fields, "%s: %s hosted for %s; nobody was seen playing", when, author, hosted);
    else if (!sitting->players.count)
        ph_emit(events, "sitting", fields,
                "%s: %s hosted for %s, of which %s count as play, though no player could be seen", when, author, hosted,
                ph_duration_text(played, sitting->played_s));
    else
        ph_emit(events, "sitting", fields, "%s: %s hosted for %s; %s played for %s", when, author, hosted,
                ph_players_text(players, &sitting->players, "somebody"), ph_duration_text(played, sitting->played_s));
}

static void list_version(ph_store *store, const ph_version *version, const ph_events *events) {
    static const char *const forks[] = {"", ", fork (set aside, undecided)", ", fork (set aside)"};
    const ph_head *head = &version->head;
    char when[PH_TIME_TEXT_BYTES], size[PH_SIZE_TEXT_BYTES];
    ph_version restored;
    ph_buf text = {0};
    ph_buf_printf(&text, "  %-10s %s  %10s  %u %s%s%s%s", PH_HEAD_LABEL(head), ph_time_text(when, head->created_ms),
                  ph_size_text(size, head->bytes), version->copies, version->copies == 1 ? "copy" : "copies",
                  version->certified ? ", certified" : "", version->newest ? ", newest" : "", forks[version->fork]);
    if (ph_history_get(store, &head->restores, &restored, NULL) == 0)
        ph_buf_printf(&text, ", back to %s", PH_HEAD_LABEL(&restored.head));
    if (head->play.lack)
        ph_buf_printf(&text, ", may lack play: %s", ph_lack_text(head->play.lack));
    if (version->held != PH_HELD_WHOLE)
        ph_buf_printf(&text, version->held == PH_HELD_DAMAGED ? ", DAMAGED" : ", partly fetched");
    ph_emit(events, "version", version_json(store, version), "%s", (char *)text.data);
    ph_buf_free(&text);
}

int ph_list_versions(ph_store *store, const ph_world *world, const ph_events *events, ph_error *error) {
    ph_version *versions;
    size_t count;
    int status = ph_history_list(store, &world->id, &versions, &count, error);
    for (size_t i = 0; !status && i < count; i++) {
        if (!i || !same_sitting(&versions[i].head, &versions[i - 1].head))
            list_sitting(store, &versions[i].head, events);
        list_version(store, &versions[i], events);
    }
    if (!status && !count)
        ph_emit_notice(events, "no_versions", "No version of %s is kept here yet.", world->name);
    free(versions);
    return status;
}

static json_t *owner_json(ph_store *store, const ph_world *world) {
    ph_grants grants = ph_grants_of(world);
    ph_grants_load(store, &grants, NULL);
    json_t *key = ph_json_hex(ph_grants_owner(&grants), PH_KEY_BYTES);
    ph_grants_free(&grants);
    return key;
}

int ph_list_world(ph_store *store, const ph_world *world, const ph_events *events, ph_error *error) {
    ph_version *versions, *newest = NULL;
    size_t count, kept = 0, forks = 0, undecided = 0;
    int status = ph_history_list(store, &world->id, &versions, &count, error);
    for (size_t i = 0; i < count; i++) {
        kept += versions[i].held >= PH_HELD_DAMAGED;
        forks += versions[i].fork != PH_FORK_NONE;
        undecided += versions[i].fork == PH_FORK_OPEN;
        newest = versions[i].newest ? &versions[i] : newest;
    }
    json_t *fields = newest ? version_json(store, newest) : json_object();
    json_object_del(fields, "newest");
    json_object_del(fields, "fork");
    json_object_update_new(fields,
                           json_pack("{so so so sI sI sI}", "world", ph_json_hex(&world->id, PH_HASH_BYTES), "name",
                                     ph_json_text(world->name), "owner",
                                     world->identity.len ? owner_json(store, world) : json_null(), "versions",
                                     (json_int_t)kept, "forks", (json_int_t)forks, "undecided", (json_int_t)undecided));
    char id[PH_SHORT_ID_BYTES], when[PH_TIME_TEXT_BYTES], size[PH_SIZE_TEXT_BYTES];
    if (status)
        json_decref(fields);
    else if (newest)
        ph_emit(events, "world", fields, "%s  %-20s  version %s, %s, %s; %zu kept%s%s", ph_short_id(id, &world->id),
                world->name, PH_HEAD_LABEL(&newest->head), ph_time_text(when, newest->head.created_ms),
                ph_size_text(size, newest->head.bytes), kept, undecided ? ", forked" : "",
                newest->held == PH_HELD_DAMAGED ? ", DAMAGED" : "");
    else
        ph_emit(events, "world", fields, "%s  %-20s  no whole version yet", ph_short_id(id, &world->id), world->name);
    free(versions);
    return status;
}
