#include "control/tasks.h"

#include "base/json.h"
#include "daemon/state_file.h"
#include "os/clock.h"

#define FILE_NAME "tasks.json"
#define FORMAT 1

struct ph_tasks {
    json_t *by_name; /* in the order of their starts */
    ph_worker *worker;
    uint64_t ended;
    size_t users; /* the owner, and each task that is running */
};

typedef struct {
    ph_tasks *tasks;
    json_t *shown;
    ph_events events;
} task;

static bool is_running(const json_t *shown) {
    return ph_field_is(shown, "state", "running");
}

static void set_ended(json_t *shown, const ph_error *error) {
    json_object_del(shown, "progress");
    json_object_update_new(
        shown, json_pack("{ss so*}", "state", error ? "failed" : "done", "error", error ? ph_error_json(error) : NULL));
}

/* What these find is out of date by the next start, or about a room whose number has gone. */
static bool is_passing(const json_t *shown) {
    static const char *const operations[] = {"search", "doctor", "leave", "handover", "close"};
    for (size_t i = 0; i < PH_COUNT(operations); i++)
        if (ph_field_is(shown, "operation", operations[i]))
            return true;
    return false;
}

static void save(const ph_tasks *tasks) {
    const char *name;
    json_t *lasting = json_object(), *shown;
    json_object_foreach (tasks->by_name, name, shown)
        if (!is_passing(shown))
            json_object_set(lasting, name, shown);
    ph_state_file_write(tasks->worker, FILE_NAME, FORMAT, json_pack("{so}", "tasks", lasting));
}

static void load(ph_tasks *tasks) {
    static const ph_error cut_short = {.code = PH_ERR_CANCELLED, .message = "Porthole stopped before that was done."};
    const char *name;
    json_t *file = ph_state_file_read(FILE_NAME, FORMAT), *shown;
    json_object_foreach (json_object_get(file, "tasks"), name, shown) {
        if (is_running(shown))
            set_ended(shown, &cut_short);
        if (json_is_array(json_object_get(shown, "events")) && json_object_size(tasks->by_name) < PH_MAX_TASKS)
            json_object_set(tasks->by_name, name, shown);
    }
    json_decref(file);
}

ph_tasks *ph_tasks_new(uv_loop_t *loop) {
    ph_tasks *tasks = ph_alloc(sizeof *tasks);
    *tasks = (ph_tasks){.by_name = json_object(), .worker = ph_worker_new(loop, NULL), .users = 1};
    load(tasks);
    return tasks;
}

void ph_tasks_free(ph_tasks *tasks) {
    if (!tasks || --tasks->users)
        return;
    ph_worker_close(tasks->worker);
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
    set_ended(t->shown, error);
    t->tasks->ended++;
    save(t->tasks);
    ph_tasks_free(t->tasks);
    free(t);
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
    save(tasks);
    *completion = (ph_completion){on_done, t, &t->events};
    return 0;
}

void ph_tasks_dismiss(ph_tasks *tasks, const char *name) {
    if (!is_running(json_object_get(tasks->by_name, name)) && json_object_del(tasks->by_name, name) == 0)
        save(tasks);
}

json_t *ph_tasks_describe(const ph_tasks *tasks) {
    return json_incref(tasks->by_name);
}

uint64_t ph_tasks_ended(const ph_tasks *tasks) {
    return tasks->ended;
}
