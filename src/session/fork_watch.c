#include "session/fork_watch.h"

#include "world/report.h"
#include "world/worker.h"

struct ph_fork_watch {
    ph_fork_watch_config config;
    ph_worker *worker;
    enum { IDLE, LOOKING, LOOKING_AND_DUE } state;
    int64_t revision;
    ph_forks forks;
    ph_buf told; /* ids, of those in `forks` */
};

typedef struct {
    ph_fork_watch *watch;
    ph_hash id; /* of the world, or of a version that has been told */
    int64_t revision;
    ph_forks forks;
} task;

static void release(void *data) {
    free(((task *)data)->forks.at);
}

static bool was_told(const ph_fork_watch *watch, const ph_hash *id) {
    for (size_t at = 0; at < watch->told.len; at += sizeof *id)
        if (memcmp(watch->told.data + at, id, sizeof *id) == 0)
            return true;
    return false;
}

static int look(void *data, ph_store *store, ph_progress *progress PH_UNUSED, ph_error *error) {
    task *t = data;
    int64_t before = t->revision;
    t->revision = ph_store_revision(store);
    return t->revision == before ? 0 : ph_forks_list(store, &t->id, &t->forks, error);
}

static void take_forks(ph_fork_watch *watch, task *t) {
    ph_buf told = {0};
    for (size_t i = 0; i < t->forks.count; i++)
        if (was_told(watch, &t->forks.at[i].tip.id))
            ph_buf_put(&told, &t->forks.at[i].tip.id, sizeof(ph_hash));
    ph_buf_free(&watch->told);
    watch->told = told;
    ph_forks old = watch->forks;
    watch->forks = t->forks;
    t->forks = old;
    watch->revision = t->revision;
    watch->config.changed(watch->config.context);
}

static void on_looked(void *data, const ph_error *error) {
    task *t = data;
    ph_fork_watch *watch = t->watch;
    bool is_due = watch->state == LOOKING_AND_DUE;
    watch->state = IDLE;
    if (!error && t->revision != watch->revision)
        take_forks(watch, t);
    if (is_due)
        ph_fork_watch_refresh(watch);
}

void ph_fork_watch_refresh(ph_fork_watch *watch) {
    if (watch->state != IDLE) {
        watch->state = LOOKING_AND_DUE;
        return;
    }
    watch->state = LOOKING;
    task t = {.watch = watch, .id = watch->config.world, .revision = watch->revision};
    ph_worker_run(watch->worker, &(ph_task){.work = look, .done = on_looked, .release = release}, &t, sizeof t);
}

static int mark_told(void *data, ph_store *store, ph_progress *progress PH_UNUSED, ph_error *error) {
    return ph_history_mark_told(store, &((task *)data)->id, error);
}

/* `yours`: the user's own change by hand, about which a front end may ask. */
static json_t *fork_json(const ph_fork_watch *watch, const ph_fork *fork) {
    json_t *fields = ph_fork_json(fork);
    bool is_own = memcmp(fork->tip.author, watch->config.own_key, PH_KEY_BYTES) == 0;
    json_object_set_new(fields, "yours", json_boolean(is_own && fork->aside.by_hand));
    return fields;
}

void ph_fork_watch_tell(ph_fork_watch *watch) {
    for (size_t i = 0; i < watch->forks.count; i++) {
        const ph_fork *fork = &watch->forks.at[i];
        if (was_told(watch, &fork->tip.id))
            continue;
        ph_buf_put(&watch->told, &fork->tip.id, sizeof(ph_hash));
        ph_worker_run(watch->worker, &(ph_task){.work = mark_told}, &(task){.id = fork->tip.id}, sizeof(task));
        ph_emit(watch->config.events, "fork", fork_json(watch, fork), NULL);
    }
}

void ph_fork_watch_describe(const ph_fork_watch *watch, json_t *conditions) {
    for (size_t i = 0; i < watch->forks.count; i++) {
        const ph_fork *fork = &watch->forks.at[i];
        if (fork->state != PH_FORK_OPEN || !was_told(watch, &fork->tip.id))
            continue;
        json_t *condition = fork_json(watch, fork);
        json_object_set_new(condition, "reason", json_string("fork"));
        json_array_append_new(conditions, condition);
    }
}

const ph_head *ph_fork_watch_newest(const ph_fork_watch *watch) {
    return watch->forks.newest.number ? &watch->forks.newest : NULL;
}

bool ph_fork_watch_has_open(const ph_fork_watch *watch) {
    return watch->forks.has_open;
}

ph_fork_watch *ph_fork_watch_new(uv_loop_t *loop, const ph_fork_watch_config *config) {
    ph_fork_watch *watch = ph_alloc(sizeof *watch);
    *watch = (ph_fork_watch){.config = *config, .worker = ph_worker_new(loop, NULL), .revision = -1};
    ph_fork_watch_refresh(watch);
    return watch;
}

void ph_fork_watch_close(ph_fork_watch *watch) {
    if (!watch)
        return;
    ph_worker_close(watch->worker);
    free(watch->forks.at);
    ph_buf_free(&watch->told);
    free(watch);
}
