#include "session/lan_save.h"

#include "base/texts.h"
#include "games/open_save.h"
#include "hosting/folder_update.h"
#include "os/fs_path.h"
#include "world/report.h"
#include "world/worker.h"

enum {
    /* While a friend hosts, writing their versions out takes at most this share of the time. It only saves a wait. */
    COST_FACTOR = 100,
    OPEN_RETRY_MS = 3000,    /* a game that holds no lock cannot be seen to close */
    FAILED_RETRY_MS = 30000, /* as long as a failed fetch rests */
};

struct ph_lan_save {
    uv_loop_t *loop;
    ph_lan_save_config config;
    ph_open_save *watch;
    ph_worker *worker;
    bool is_updating, was_written;
    ph_hash current; /* the newest version when the folder was last brought up to it; none once it has been opened */
    uint64_t began_ms, rested_ms, retry_ms;
};

/* It has copies of what it needs, since it may outlive the save. */
typedef struct {
    ph_lan_save *save;
    char *folder;
    ph_texts excludes;
    ph_keypair keypair;
    ph_folder_update update;
} task;

static void release(void *data) {
    task *t = data;
    free(t->folder);
    ph_texts_free(&t->excludes);
}

static int update_folder(void *data, ph_store *store, ph_progress *progress, ph_error *error) {
    task *t = data;
    t->update.restore.folder = t->folder;
    t->update.restore.excludes = (const char *const *)t->excludes.items;
    t->update.restore.replace_as = &t->keypair;
    t->update.restore.progress = progress;
    return ph_folder_update_run(store, &t->update, error);
}

/* People need to hear only of the first. */
static void pass_silently(void *context, json_t *event) {
    const ph_events *events = context;
    json_object_del(event, "message");
    events->receive(events->context, event);
}

static void on_updated(void *data, const ph_error *error) {
    ph_folder_update *update = &((task *)data)->update;
    ph_lan_save *save = ((task *)data)->save;
    ph_conditions *conditions = save->config.conditions;
    uint64_t now_ms = uv_now(save->loop);
    bool must_retry = error || update->plan == PH_FOLDER_AWAIT_CLOSING;
    save->is_updating = false;
    save->rested_ms = now_ms + (now_ms - save->began_ms) * COST_FACTOR;
    save->retry_ms = must_retry ? now_ms + (error ? FAILED_RETRY_MS : OPEN_RETRY_MS) : 0;
    if (must_retry)
        save->current = (ph_hash){0};
    if (update->found.created) {
        ph_report_snapshot(conditions->events, &update->found);
        save->config.stored(save->config.context, &update->found.head);
    }
    update->restored.before.created = false;
    if (error)
        ph_conditions_raise_because(conditions, "save_outdated", error->cause,
                                    "Your save could not be brought up to date. %s", error->message);
    else
        ph_conditions_clear(conditions, "save_outdated");
    if (!error && update->plan == PH_FOLDER_REPLACE) {
        ph_events silent = {pass_silently, (void *)conditions->events};
        ph_report_restored(save->was_written ? &silent : conditions->events, &update->restored,
                           save->config.options->folder);
        save->was_written = true;
        ph_conditions_clear(conditions, "folder_open");
    }
    save->config.changed(save->config.context);
}

static void start_update(ph_lan_save *save, const ph_hash *newest) {
    const ph_hosting_options *options = save->config.options;
    task t = {.save = save,
              .folder = ph_strdup(options->folder),
              .keypair = *save->config.keypair,
              .update = {.world = save->config.world->id,
                         .restore.version = *newest,
                         .write = options->restore,
                         .is_users_own = true,
                         .can_ask = options->can_ask}};
    ph_texts_add_all(&t.excludes, &options->excludes);
    save->is_updating = true;
    save->current = *newest;
    save->began_ms = uv_now(save->loop);
    ph_worker_run(save->worker, &(ph_task){.work = update_folder, .done = on_updated, .release = release}, &t,
                  sizeof t);
}

static void advise(const ph_lan_save *save, bool is_guest, bool is_current, const char *host) {
    ph_conditions *conditions = save->config.conditions;
    ph_open_state state = ph_open_save_state(save->watch);
    const char *name = ph_path_name(save->config.options->folder);
    if (is_guest && host && state != PH_OPEN_NOT)
        ph_conditions_raise(conditions, "copy_open", NULL,
                            "%s is hosting, and you have your own copy of the world open, where nobody can join you. "
                            "Close it, and choose Multiplayer.",
                            host);
    else
        ph_conditions_clear(conditions, "copy_open");
    if (!is_guest || host)
        ph_conditions_clear(conditions, "awaiting_game");
    else if (state == PH_OPEN_ALONE || (state == PH_OPEN_NOT && is_current))
        ph_conditions_raise(conditions, "awaiting_game", NULL,
                            "Nobody is hosting. To host, open \"%s\" in Minecraft, and choose Open to LAN.", name);
}

void ph_lan_save_update(ph_lan_save *save, const ph_machine *machine, const char *host) {
    ph_hash newest = ph_tip_id(&machine->status.tip);
    uint64_t now_ms = uv_now(save->loop);
    bool is_guest = machine->status.phase == PH_PHASE_GUEST && !machine->stop;
    if (ph_open_save_state(save->watch) != PH_OPEN_NOT)
        save->current = (ph_hash){0};
    else if (is_guest && !save->is_updating && ph_hash_is_set(&newest) && !ph_hash_equal(&newest, &save->current) &&
             now_ms >= save->retry_ms && (!host || now_ms >= save->rested_ms))
        start_update(save, &newest);
    advise(save, is_guest,
           !save->is_updating && ph_hash_is_set(&save->current) &&
               ph_tip_compare(&machine->takeover.newest, &machine->status.tip) <= 0,
           host);
}

uint16_t ph_lan_save_port(const ph_lan_save *save) {
    return ph_open_save_port(save->watch);
}

ph_lan_save *ph_lan_save_new(uv_loop_t *loop, const ph_lan_save_config *config) {
    ph_lan_save *save = ph_alloc(sizeof *save);
    *save = (ph_lan_save){.loop = loop,
                          .config = *config,
                          .watch = ph_open_save_new(loop, config->options->folder, config->changed, config->context),
                          .worker = ph_worker_new(loop, NULL)};
    return save;
}

void ph_lan_save_close(ph_lan_save *save) {
    if (!save)
        return;
    ph_open_save_close(save->watch);
    ph_worker_close(save->worker);
    free(save);
}
