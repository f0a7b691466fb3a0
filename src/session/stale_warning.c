#include "session/stale_warning.h"

#include "base/text.h"
#include "os/clock.h"
#include "world/wording.h"
#include "world/worker.h"

#define RECORD_KIND "left-with"
enum { FORMAT = 1 };

typedef struct {
    ph_node_id id;
    char name[PH_PLAYER_NAME_BYTES];
    uint64_t seen_ms; /* by our wall clock */
    enum {
        MET,      /* in this session */
        ABSENT,   /* since an earlier one */
        ACCEPTED, /* the user has played all the same, and is not warned in the next */
    } state;
} companion;

typedef struct {
    companion at[PH_MAX_NAMED_PLAYERS];
    size_t count;
} companions;

struct ph_stale_warning {
    ph_hash world;
    ph_conditions *conditions;
    ph_worker *worker;
    bool is_loaded;
    companions left_with;
};

typedef struct {
    ph_stale_warning *warning;
    ph_hash world;
    companions list;
} task;

static int load(void *data, ph_store *store, ph_progress *progress PH_UNUSED, ph_error *error PH_UNUSED) {
    task *t = data;
    ph_buf value = {0};
    ph_record_get(store, &t->world, RECORD_KIND, (ph_bytes){0}, &value, NULL);
    ph_reader reader = ph_reader_of(value.data, value.len);
    for (bool is_known = ph_read_be(&reader, 1) == FORMAT;
         is_known && reader.len && t->list.count < PH_COUNT(t->list.at);) {
        companion each = {.state = ABSENT};
        ph_read_into(&reader, &each.id, sizeof each.id);
        each.seen_ms = ph_read_be(&reader, 8);
        ph_text_clean(each.name, sizeof each.name, ph_read_sized(&reader, 1));
        if (reader.failed)
            break;
        t->list.at[t->list.count++] = each;
    }
    ph_buf_free(&value);
    return 0;
}

static void on_loaded(void *data, const ph_error *error PH_UNUSED) {
    const task *t = data;
    t->warning->left_with = t->list;
    t->warning->is_loaded = true;
}

static int write_record(void *data, ph_store *store, ph_progress *progress PH_UNUSED, ph_error *error) {
    const task *t = data;
    ph_buf value = {0};
    ph_buf_put_be(&value, 1, FORMAT);
    for (const companion *each = t->list.at; each < t->list.at + t->list.count; each++) {
        if (each->state == ACCEPTED)
            continue;
        ph_buf_put(&value, &each->id, sizeof each->id);
        ph_buf_put_be(&value, 8, each->seen_ms);
        ph_buf_put_sized(&value, 1, ph_text_bytes(each->name));
    }
    int status = ph_record_put(store, &t->world, RECORD_KIND, (ph_bytes){0}, ph_buf_bytes(&value), error);
    ph_buf_free(&value);
    return status;
}

static void save(const ph_stale_warning *warning) {
    ph_worker_run(warning->worker, &(ph_task){.work = write_record},
                  &(task){.world = warning->world, .list = warning->left_with}, sizeof(task));
}

static companion *find(companions *list, const ph_node_id *id) {
    for (size_t i = 0; i < list->count; i++)
        if (ph_same_user(&list->at[i].id, id))
            return &list->at[i];
    return NULL;
}

static void drop(ph_stale_warning *warning, companion *gone) {
    *gone = warning->left_with.at[--warning->left_with.count];
    save(warning);
}

static bool could_host(const ph_room_view *room, const ph_node_id *user) {
    PH_EACH_MEMBER (member, room)
        if (ph_same_user(&member->id, user) && member->may_host && (member->status.offer || member->status.claim))
            return true;
    return false;
}

static void meet(ph_stale_warning *warning, const ph_room_view *room, const ph_member_view *member) {
    companions *list = &warning->left_with;
    companion *known = find(list, &member->id);
    if (!could_host(room, &member->id)) {
        if (known)
            drop(warning, known);
        return;
    }
    bool is_new = !known && list->count < PH_COUNT(list->at);
    if (is_new)
        known = &list->at[list->count++];
    if (!known)
        return;
    *known = (companion){.id = member->id, .seen_ms = ph_unix_ms()};
    ph_text_clean(known->name, sizeof known->name, ph_text_bytes(member->name));
    if (is_new)
        save(warning);
}

static bool is_hosting(const ph_machine *machine) {
    return machine->status.phase == PH_PHASE_STARTING || machine->status.phase == PH_PHASE_SERVING;
}

static void warn_of_companions(ph_stale_warning *warning, const ph_machine *machine) {
    companions *list = &warning->left_with;
    ph_players absent = {0};
    uint64_t seen_ms = 0;
    for (companion *each = list->at; each < list->at + list->count; each++) {
        if (each->state == MET)
            continue;
        if (machine->clock.sitting.played_s)
            each->state = ACCEPTED;
        ph_players_add(&absent, each->name);
        seen_ms = PH_MAX(seen_ms, each->seen_ms);
    }
    char names[PH_PLAYERS_TEXT_BYTES], when[PH_TIME_TEXT_BYTES];
    if (!absent.count || ph_conditions_hold(warning->conditions, "stale")) /* which says more */
        ph_conditions_clear(warning->conditions, "maybe_stale");
    else if (is_hosting(machine))
        ph_conditions_raise(warning->conditions, "maybe_stale", json_pack("{sI}", "seen_ms", (json_int_t)seen_ms),
                            "Your copy may be out of date: %s %s still there when you left on %s, and may have played "
                            "on. To be sure, wait until they have joined before you play.",
                            ph_players_text(names, &absent, ""), absent.count > 1 ? "were" : "was",
                            ph_time_text(when, seen_ms));
}

static void warn_of_note(ph_stale_warning *warning, const ph_machine *machine, const ph_head *newest,
                         const ph_version_note *note) {
    char label[PH_LABEL_BYTES], theirs[PH_TIME_TEXT_BYTES], ours[PH_TIME_TEXT_BYTES];
    if (!note || !newest ||
        !ph_version_note_outranks(note, &(ph_version_note){.number = newest->number, .rank = newest->rank.played_s})) {
        ph_conditions_clear(warning->conditions, "stale");
        return;
    }
    ph_hash id = ph_hash_from((ph_bytes){note->id, PH_HASH_BYTES});
    if (is_hosting(machine) && !ph_conditions_hold(warning->conditions, "stale"))
        ph_conditions_raise(warning->conditions, "stale", NULL,
                            "Your copy, from %s, is out of date: %s made version %s on %s, and nobody who has it is "
                            "here. If you play now, the world goes on in two places.",
                            ph_time_text(ours, newest->created_ms), *note->author ? note->author : "a friend",
                            ph_version_label(label, note->number, &id), ph_time_text(theirs, note->unix_ms));
}

void ph_stale_warning_update(ph_stale_warning *warning, const ph_machine *machine, const ph_room_view *room,
                             const ph_head *newest, const ph_version_note *note) {
    if (!warning->is_loaded)
        return;
    PH_EACH_MEMBER (member, room)
        if (member->has_status && ph_member_is_heard(member) && !ph_same_user(&member->id, &machine->config.id))
            meet(warning, room, member);
    warn_of_note(warning, machine, newest, note);
    warn_of_companions(warning, machine);
}

void ph_stale_warning_goodbye(ph_stale_warning *warning, const ph_node_id *id) {
    companion *known = find(&warning->left_with, id);
    if (known && known->state == MET)
        drop(warning, known);
}

ph_stale_warning *ph_stale_warning_new(uv_loop_t *loop, const ph_hash *world, ph_conditions *conditions) {
    ph_stale_warning *warning = ph_alloc(sizeof *warning);
    *warning = (ph_stale_warning){.world = *world, .conditions = conditions, .worker = ph_worker_new(loop, NULL)};
    ph_worker_run(warning->worker, &(ph_task){.work = load, .done = on_loaded},
                  &(task){.warning = warning, .world = *world}, sizeof(task));
    return warning;
}

void ph_stale_warning_close(ph_stale_warning *warning) {
    if (!warning)
        return;
    if (warning->left_with.count)
        save(warning);
    ph_worker_close(warning->worker);
    free(warning);
}
