#include "session/user_request.h"

#include "base/text.h"
#include "world/lookup.h"
#include "world/report.h"
#include "world/worker.h"

#include <strings.h>

struct ph_user_request {
    uv_loop_t *loop;
    ph_user_request_config config;
    ph_worker *worker;
    ph_events tee;
    enum { NONE, USING, LEAVING_HOSTING } kind;
    ph_completion completion;
    ph_world world;
    ph_head chosen;
};

static void on_event(void *context, json_t *event) {
    const ph_user_request *request = context;
    const ph_events *asker = request->completion.events, *own = request->config.events;
    if (request->kind && asker && asker != own)
        asker->receive(asker->context, event);
    own->receive(own->context, event);
}

static void finish(ph_user_request *request, const ph_error *error) {
    request->kind = NONE;
    ph_complete(&request->completion, NULL, error);
}

static bool begin(ph_user_request *request, int kind, ph_completion completion) {
    ph_error error;
    if (request->kind) {
        ph_error_set(&error, PH_ERR_BUSY, "Porthole is still busy with the last request. Try again in a moment.");
        ph_complete(&completion, NULL, &error);
        return false;
    }
    request->kind = kind;
    request->completion = completion;
    return true;
}

void ph_user_request_hand_over(ph_user_request *request, const char *person, ph_completion completion) {
    ph_error error;
    ph_machine_view view = request->config.catch_up(request->config.context);
    if (begin(request, LEAVING_HOSTING, completion) &&
        ph_machine_hand_over(request->config.machine, &view, person, &error))
        finish(request, &error);
}

void ph_user_request_close_world(ph_user_request *request, ph_completion completion) {
    ph_error error;
    ph_machine_view view = request->config.catch_up(request->config.context);
    if (begin(request, LEAVING_HOSTING, completion) && ph_machine_close_world(request->config.machine, &view, &error))
        finish(request, &error);
}

typedef struct {
    ph_user_request *request;
    ph_world world;
    char *text;
    ph_version version;
} lookup;

static int look_up(void *data, ph_store *store, ph_progress *progress PH_UNUSED, ph_error *error) {
    lookup *l = data;
    int status = ph_version_lookup(store, &l->world, l->text, &l->version, error);
    /* Better now than once the game has been stopped for it. */
    if (!status && l->version.held != PH_HELD_WHOLE)
        status = ph_fail(error, PH_ERR_DAMAGED, "That version is not whole on this computer, so nothing was changed.");
    return status;
}

/* Somebody who names the newest version by its label means that very one, without what has been played since. */
static void on_looked_up(void *data, const ph_error *error) {
    const lookup *l = data;
    ph_user_request *request = l->request;
    ph_machine_view view = request->config.catch_up(request->config.context);
    bool keeps = strcasecmp(ph_text_trim(l->text), "newest") == 0;
    ph_error refusal;
    request->chosen = l->version.head;
    if (error || ph_machine_use(request->config.machine, &view, keeps ? NULL : &request->chosen.id,
                                uv_now(request->loop), &refusal))
        finish(request, error ? error : &refusal);
}

static void release(void *data) {
    free(((lookup *)data)->text);
}

void ph_user_request_use(ph_user_request *request, const ph_world *world, const char *version,
                         ph_completion completion) {
    ph_error error;
    if (!begin(request, USING, completion))
        return;
    if (!world) {
        ph_error_set(&error, PH_ERR_NO_SUCH_WORLD, "This room keeps no world.");
        finish(request, &error);
        return;
    }
    request->world = *world;
    ph_worker_run(request->worker, &(ph_task){.work = look_up, .done = on_looked_up, .release = release},
                  &(lookup){.request = request, .world = *world, .text = ph_strdup(version)}, sizeof(lookup));
}

void ph_user_request_reply(ph_user_request *request, const ph_head *newest, const ph_error *error) {
    if (!error)
        ph_report_used(&request->tee, &request->world, &request->chosen, newest);
    finish(request, error);
}

void ph_user_request_update(ph_user_request *request, const ph_error *error) {
    if (request->kind == LEAVING_HOSTING && request->config.machine->status.claim == PH_CLAIM_NONE)
        finish(request, error);
}

const ph_events *ph_user_request_events(const ph_user_request *request) {
    return &request->tee;
}

ph_user_request *ph_user_request_new(uv_loop_t *loop, const ph_user_request_config *config) {
    ph_user_request *request = ph_alloc(sizeof *request);
    *request = (ph_user_request){
        .loop = loop, .config = *config, .worker = ph_worker_new(loop, NULL), .tee = {on_event, request}};
    return request;
}

void ph_user_request_close(ph_user_request *request) {
    if (!request)
        return;
    ph_completion_abandon(&request->completion);
    ph_worker_close(request->worker);
    free(request);
}
