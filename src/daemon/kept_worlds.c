#include "daemon/kept_worlds.h"

#include "base/json.h"
#include "base/text.h"
#include "nodera/offline.h"
#include "session/remembered.h"
#include "world/actions.h"
#include "world/lookup.h"

/* The public worlds are read first, while a world that is to be forgotten can still be matched with them. */
typedef struct {
    ph_request *request;
    ph_action action;
    json_t *public_worlds;
    char room_world[PH_HASH_TEXT_BYTES]; /* that the action names; empty for none */
    ph_error error;                      /* from reading them, which does not keep the action from its work */
} task;

static void emit_public_world(const ph_events *events, json_t *row) {
    const char *kept = ph_field_text(row, "kept");
    char size[PH_SIZE_TEXT_BYTES];
    ph_buf text = {0};
    ph_buf_printf(&text, "%s (%.12s)\n    public, %s; ", *ph_field_text(row, "name") ? ph_field_text(row, "name") : "-",
                  ph_field_text(row, "world"),
                  strcmp(kept, "published") == 0 ? "published by you"
                  : strcmp(kept, "adopted") == 0 ? "kept for others"
                                                 : kept);
    if (ph_field_number(row, "version"))
        ph_buf_printf(&text, "version %lld, %s%s", ph_field_number(row, "version"),
                      ph_size_text(size, (uint64_t)ph_field_number(row, "bytes")),
                      ph_field_true(row, "password") ? ", with a password" : "");
    else
        ph_buf_printf(&text, "no whole version yet");
    if (ph_field_number(row, "version") && ph_field_number(row, "newer_version"))
        ph_buf_printf(&text, "; version %lld is only partly here", ph_field_number(row, "newer_version"));
    size_t i;
    json_t *condition;
    json_array_foreach (json_object_get(row, "conditions"), i, condition)
        ph_buf_printf(&text, "\n    %s", ph_field_text(condition, "message"));
    ph_emit(events, "public_world", json_incref(row), "%s", (const char *)text.data);
    ph_buf_free(&text);
}

static void emit_still_published(const ph_events *events, const json_t *row) {
    ph_emit(events, "notice",
            json_pack("{ss ss ss}", "reason", "still_published", "world", ph_field_text(row, "world"), "name",
                      ph_field_text(row, "name")),
            "It is still published as %s, and strangers can download it.", ph_field_text(row, "name"));
}

static void on_acted(void *context, json_t *result PH_UNUSED, const ph_error *error) {
    task *t = context;
    const char *only = t->action.world;
    bool lists = t->action.kind == PH_ACTION_LIST && (!error || error->code == PH_ERR_NO_SUCH_WORLD);
    size_t i;
    json_t *row;
    json_array_foreach (t->public_worlds, i, row) {
        bool is_its_source = *t->room_world && ph_field_is(row, "room_world", t->room_world);
        if (lists && (!only || is_its_source || ph_public_world_is_meant(row, only))) {
            emit_public_world(t->request->events, row);
            error = NULL;
        } else if (!lists && !error && is_its_source) {
            emit_still_published(t->request->events, row);
        }
    }
    if (!error && t->error.code)
        ph_emit_notice(t->request->events, "public_worlds_unread", "%s", t->error.message);
    ph_request_finish(t->request, NULL, error);
    json_decref(t->public_worlds);
    free(t);
}

static int read_public_worlds(void *data, ph_store *store, ph_progress *progress PH_UNUSED, ph_error *error PH_UNUSED) {
    task *t = *(task **)data;
    ph_world world;
    t->error.code = ph_public_worlds_read(store, &t->public_worlds, &t->error);
    if (t->action.world && json_array_size(t->public_worlds) && !ph_world_lookup(store, t->action.world, &world, NULL))
        ph_hex(t->room_world, &world.id, PH_HASH_BYTES);
    return 0;
}

static void start(ph_request *request, ph_action action) {
    task *t = ph_memdup(&(task){.request = request, .action = action}, sizeof *t);
    ph_worker_run(ph_request_worker(request), &(ph_task){.work = read_public_worlds}, &t, sizeof(task *));
    request->progress = ph_action_start(ph_request_worker(request), &action,
                                        (ph_completion){.done = on_acted, .context = t, .events = request->events});
}

void ph_kept_worlds_list(ph_request *request, const char *only) {
    start(request, (ph_action){.kind = PH_ACTION_LIST, .world = only, .describe_more = ph_remembered_describe});
}

void ph_kept_worlds_forget(ph_request *request, const char *world) {
    start(request, (ph_action){.kind = PH_ACTION_FORGET, .world = world});
}
