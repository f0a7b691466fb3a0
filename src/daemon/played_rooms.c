#include "daemon/played_rooms.h"

#include "base/json.h"
#include "daemon/state_file.h"
#include "os/clock.h"

#define FILE_NAME "rooms.json"
#define FORMAT 1

struct ph_played_rooms {
    ph_room_set *rooms;
    const ph_events *events;
    ph_worker *worker;
    json_t *open; /* [{room, purpose, arguments, leaving, world, world_name}] */
    json_t *outcomes;
    int64_t last_outcome;
    bool suspended;
};

static void save(const ph_played_rooms *played) {
    ph_state_file_write(played->worker, FILE_NAME, FORMAT,
                        json_pack("{sO sO}", "open", played->open, "outcomes", played->outcomes));
}

/* The array's size if no row has it. */
static size_t index_of(const json_t *rows, const char *key, int64_t number) {
    size_t at = 0;
    while (at < json_array_size(rows) && ph_field_number(json_array_get(rows, at), key) != number)
        at++;
    return at;
}

static json_t *row_of(const ph_played_rooms *played, int room) {
    return json_array_get(played->open, index_of(played->open, "room", room));
}

static bool has_reason(const json_t *event, const char *const *reasons, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (ph_field_is(event, "reason", reasons[i]))
            return true;
    return false;
}

static bool says_who_holds_it(const json_t *outcome) {
    static const char *const reasons[] = {"handed_over", "handed_over_older", "no_copy", "left_behind"};
    return has_reason(outcome, reasons, PH_COUNT(reasons));
}

static bool supersedes(const json_t *outcome, const json_t *old) {
    if (!json_equal(json_object_get(old, "world"), json_object_get(outcome, "world")) &&
        !json_equal(json_object_get(old, "arguments"), json_object_get(outcome, "arguments")))
        return false;
    return (says_who_holds_it(old) && says_who_holds_it(outcome)) ||
           (ph_field_is(old, "event", ph_field_text(outcome, "event")) &&
            ph_field_is(old, "reason", ph_field_text(outcome, "reason")));
}

/* Takes `outcome`. */
static void add_outcome(ph_played_rooms *played, json_t *row, json_t *outcome) {
    json_object_update_missing(outcome, row);
    for (size_t i = json_array_size(played->outcomes); i-- > 0;)
        if (supersedes(outcome, json_array_get(played->outcomes, i)))
            json_array_remove(played->outcomes, i);
    if (json_array_size(played->outcomes) >= PH_MAX_OUTCOMES)
        json_array_remove(played->outcomes, 0);
    json_object_update_new(
        outcome, json_pack("{sI sI}", "outcome", (json_int_t)++played->last_outcome, "at", (json_int_t)ph_unix_ms()));
    json_array_append_new(played->outcomes, outcome);
    save(played);
}

/* Things that happened, as against states, which a room's conditions show for as long as they last. */
static bool is_outcome(const json_t *event) {
    static const char *const reasons[] = {"backup_found",      "code_elsewhere", "command_failed", "copied_folder",
                                          "game_unsaved",      "giving_way",     "linked_folder",  "marker_rewritten",
                                          "names_substituted", "new_world",      "save_gone",      "skipped",
                                          "stepping_down",     "world_shrank"};
    return says_who_holds_it(event) || has_reason(event, reasons, PH_COUNT(reasons)) ||
           (ph_field_is(event, "event", "fork") && ph_field_true(event, "decided"));
}

static void on_event(void *context, int room, json_t *event) {
    ph_played_rooms *played = context;
    json_t *row = row_of(played, room);
    json_object_set_new(event, "room", json_integer(room));
    if (row && is_outcome(event))
        add_outcome(played, row, json_copy(event));
    played->events->receive(played->events->context, event);
}

static void on_world_known(void *context, int room) {
    const ph_played_rooms *played = context;
    json_t *row = row_of(played, room), *described = ph_session_describe(ph_room_set_session(played->rooms, room));
    const json_t *world = json_object_get(described, "world");
    json_object_set(row, "world", json_object_get(world, "world"));
    json_object_set(row, "world_name", json_object_get(world, "name"));
    json_decref(described);
    size_t i;
    json_t *outcome;
    json_array_foreach (played->outcomes, i, outcome) /* what came before belongs on that world's card too */
        if (ph_field_number(outcome, "room") == room)
            json_object_update_missing(outcome, row);
}

static void note_failure(ph_played_rooms *played, json_t *row, const ph_error *error) {
    json_t *outcome = ph_error_json(error);
    json_object_update_new(outcome, json_pack("{ss sO}", "event", "error", "room", json_object_get(row, "room")));
    played->events->receive(played->events->context, outcome);
    add_outcome(played, row, outcome);
}

static void on_ended(void *context, int room, const ph_error *error) {
    ph_played_rooms *played = context;
    json_t *row = row_of(played, room);
    if (error)
        note_failure(played, row, error);
    if (!played->suspended || ph_field_true(row, "leaving"))
        json_array_remove(played->open, index_of(played->open, "room", room));
    save(played);
}

static const ph_option *const *options_of(ph_room_purpose purpose) {
    return purpose == PH_ROOM_HOST ? ph_host_arguments : ph_join_arguments;
}

int ph_played_rooms_enter(ph_played_rooms *played, ph_room_purpose purpose, const ph_args *args, ph_error *error) {
    int room = ph_room_set_enter(played->rooms, purpose, args,
                                 &(ph_room_set_observer){on_event, on_world_known, on_ended, played}, error);
    if (room < 0)
        return room;
    json_t *arguments = ph_args_json(args, options_of(purpose), "flag");
    char key[PH_SETTING_NAME_BYTES];
    json_object_del(arguments, ph_option_key(key, &ph_option_new_code)); /* once is what was meant */
    json_array_append_new(played->open, json_pack("{si ss so}", "room", room, "purpose",
                                                  purpose == PH_ROOM_HOST ? "host" : "join", "arguments", arguments));
    save(played);
    return room;
}

static void enter_again(ph_played_rooms *played, json_t *row) {
    ph_room_purpose purpose = ph_field_is(row, "purpose", "host") ? PH_ROOM_HOST : PH_ROOM_JOIN;
    ph_args args = {0};
    ph_error error;
    json_object_set_new(row, "room", json_integer(0));
    if (ph_args_read_json(&args, options_of(purpose), json_object_get(row, "arguments"), &error) ||
        ph_played_rooms_enter(played, purpose, &args, &error) < 0)
        note_failure(played, row, &error);
    ph_args_free(&args);
}

static void load(ph_played_rooms *played) {
    json_t *file = ph_state_file_read(FILE_NAME, FORMAT), *row;
    size_t i;
    json_array_foreach (json_object_get(file, "outcomes"), i, row) {
        if (json_object_set_new(row, "room", json_integer(0)) == 0) /* numbers start afresh */
            json_array_append(played->outcomes, row);
        played->last_outcome = PH_MAX(played->last_outcome, ph_field_number(row, "outcome"));
    }
    json_array_foreach (json_object_get(file, "open"), i, row)
        if (json_is_object(row) && !ph_field_true(row, "leaving"))
            enter_again(played, row);
    json_decref(file);
}

ph_played_rooms *ph_played_rooms_new(uv_loop_t *loop, ph_room_set *rooms, const ph_events *events) {
    ph_played_rooms *played = ph_alloc(sizeof *played);
    *played = (ph_played_rooms){.rooms = rooms,
                                .events = events,
                                .worker = ph_worker_new(loop, NULL),
                                .open = json_array(),
                                .outcomes = json_array()};
    load(played);
    return played;
}

void ph_played_rooms_suspend(ph_played_rooms *played) {
    if (played)
        played->suspended = true;
}

void ph_played_rooms_close(ph_played_rooms *played) {
    if (!played)
        return;
    ph_worker_close(played->worker);
    json_decref(played->open);
    json_decref(played->outcomes);
    free(played);
}

void ph_played_rooms_note_leaving(ph_played_rooms *played, int room) {
    if (played && json_object_set_new(row_of(played, room), "leaving", json_true()) == 0)
        save(played);
}

bool ph_played_rooms_are_closed(const ph_played_rooms *played) {
    return !json_array_size(played->open);
}

void ph_played_rooms_tell(ph_played_rooms *played, const char *reason, const char *message) {
    json_t *notice = json_pack("{ss ss ss}", "event", "notice", "reason", reason, "message", message);
    played->events->receive(played->events->context, notice);
    add_outcome(played, NULL, notice);
}

void ph_played_rooms_annotate(const ph_played_rooms *played, json_t *room) {
    json_object_set(room, "arguments",
                    json_object_get(row_of(played, (int)ph_field_number(room, "room")), "arguments"));
}

json_t *ph_played_rooms_outcomes(const ph_played_rooms *played) {
    return json_copy(played->outcomes);
}

void ph_played_rooms_dismiss(ph_played_rooms *played, int64_t outcome) {
    if (json_array_remove(played->outcomes, index_of(played->outcomes, "outcome", outcome)) == 0)
        save(played);
}
