#include "control/tasks.h"

#include "base/json.h"
#include "os/clock.h"

struct ph_tasks {
    json_t *by_name; /* in the order of their starts */
    uint64_t ended;
    size_t users; /* the owner, and each task that is running */
};

typedef struct {
    ph_tasks *tasks;
    json_t *shown;
    ph_events events;
} task;

ph_tasks *ph_tasks_new(void) {
    ph_tasks *tasks = ph_alloc(sizeof *tasks);
    *tasks = (ph_tasks){.by_name = json_object(), .users = 1};
    return tasks;
}

void ph_tasks_free(ph_tasks *tasks) {
    if (!tasks || --tasks->users)
        return;
    json_decref(tasks->by_name);
    free(tasks);
}

static void on_event(void *context, json_t *event) {
    const task *t = context;
    json_t *events = json_object_get(t->shown, "events");
    if (ph_field_is(event, "event", "progress"))
        json_object_set(t->shown, "progress", event);
    else if (json_array_size(events) < PH_MAX_TASK_EVENTS)
        json_array_append(events, event);
}

static void on_done(void *context, json_t *result PH_UNUSED, const ph_error *error) {
    task *t = context;
    json_object_del(t->shown, "progress");
    json_object_update_new(t->shown, json_pack("{ss so*}", "state", error ? "failed" : "done", "error",
                                               error ? ph_error_json(error) : NULL));
    t->tasks->ended++;
    ph_tasks_free(t->tasks);
    free(t);
}

static bool is_running(const json_t *shown) {
    return ph_field_is(shown, "state", "running");
}

static void drop_oldest(ph_tasks *tasks) {
    const char *name;
    json_t *shown;
    json_object_foreach (tasks->by_name, name, shown)
        if (!is_running(shown)) {
            json_object_del(tasks->by_name, name);
            return;
        }
}

int ph_tasks_begin(ph_tasks *tasks, const char *name, const char *operation, ph_completion *completion,
                   ph_error *error) {
    ph_tasks_dismiss(tasks, name);
    if (json_object_size(tasks->by_name) >= PH_MAX_TASKS)
        drop_oldest(tasks);
    if (json_object_get(tasks->by_name, name) || json_object_size(tasks->by_name) >= PH_MAX_TASKS)
        return ph_fail(error, PH_ERR_BUSY, "Porthole is still busy with that.");
    task *t = ph_alloc(sizeof *t);
    *t = (task){tasks,
                json_pack("{so ss sI s[]}", "operation", ph_json_text(operation), "state", "running", "at",
                          (json_int_t)ph_unix_ms(), "events"),
                {on_event, t}};
    json_object_set_new(tasks->by_name, name, t->shown);
    tasks->users++;
    *completion = (ph_completion){on_done, t, &t->events};
    return 0;
}

void ph_tasks_dismiss(ph_tasks *tasks, const char *name) {
    if (!is_running(json_object_get(tasks->by_name, name)))
        json_object_del(tasks->by_name, name);
}

json_t *ph_tasks_describe(const ph_tasks *tasks) {
    return json_incref(tasks->by_name);
}

uint64_t ph_tasks_ended(const ph_tasks *tasks) {
    return tasks->ended;
}
