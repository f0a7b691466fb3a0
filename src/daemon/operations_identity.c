/* The operations that take a user to another computer, and a world to another owner. */
#include "daemon/operation.h"
#include "session/identity_transfer.h"
#include "wire/objects.h"
#include "world/actions.h"

#include <sodium.h>

static const ph_option file = {.name = "file", .type = PH_OPTION_PATH, .place = PH_AS_OPERAND, .required = true};
static const ph_option passphrase = {
    .name = "passphrase", .type = PH_OPTION_TEXT, .place = PH_AS_KEY_ALONE, .secret = true};
static const ph_option replace = {
    .name = "replace", .type = PH_OPTION_SWITCH, .help = "go on although this computer's own key owns a world"};
static const ph_option world = {.name = "world", .type = PH_OPTION_TEXT, .place = PH_AS_OPERAND, .required = true};
static const ph_option who = {.name = "who", .type = PH_OPTION_TEXT, .place = PH_AS_OPERAND, .required = true};

typedef struct {
    ph_completion completion;
    bool imports, replace;
    char *path, *passphrase;
    ph_identity_transfer done;
} transfer;

static int run(void *data, ph_store *store, ph_progress *progress PH_UNUSED, ph_error *error) {
    transfer *t = data;
    return t->imports ? ph_identity_import(store, t->path, t->passphrase, t->replace, &t->done, error)
                      : ph_identity_export(store, t->path, t->passphrase, &t->done, error);
}

static void report(const transfer *t) {
    const ph_events *events = t->completion.events;
    const char *plural = t->done.worlds == 1 ? "" : "s";
    json_t *fields = json_pack("{so so sI}", "path", ph_json_text(t->path), "key",
                               ph_json_hex(t->done.key, PH_KEY_BYTES), "worlds", (json_int_t)t->done.worlds);
    if (t->imports)
        ph_emit(events, "imported", fields,
                "This computer now has your key and the invites of %zu world%s. To get a world itself, copy its save "
                "here, or join a friend who has it.",
                t->done.worlds, plural);
    else
        ph_emit(events, "exported", fields,
                "%s holds your key and the invites of %zu world%s, but no saves. Whoever has it and the passphrase can "
                "act as you.",
                t->path, t->done.worlds, plural);
    if (*t->done.old_key_path)
        ph_emit_notice(events, "key_replaced",
                       "The key that this computer had is kept as %s. A room that is open now still uses it: leave "
                       "and enter it again.",
                       t->done.old_key_path);
}

static void on_done(void *data, const ph_error *error) {
    transfer *t = data;
    if (!error && t->completion.events)
        report(t);
    ph_complete(&t->completion, NULL, error);
}

static void release(void *data) {
    transfer *t = data;
    ph_completion_abandon(&t->completion);
    sodium_memzero(t->passphrase, strlen(t->passphrase));
    free(t->passphrase);
    free(t->path);
}

static int start(ph_request *request, bool imports) {
    const char *word = ph_args_text(&request->args, &passphrase);
    transfer t = {.completion = ph_request_completion(request),
                  .imports = imports,
                  .replace = ph_args_switch(&request->args, &replace),
                  .path = ph_strdup(ph_args_text(&request->args, &file)),
                  .passphrase = ph_strdup(word ? word : "")};
    ph_worker_run(ph_request_worker(request), &(ph_task){.work = run, .done = on_done, .release = release}, &t,
                  sizeof t);
    return 0;
}

static int export_identity(ph_request *request, ph_error *error PH_UNUSED) {
    return start(request, false);
}

static int import_identity(ph_request *request, ph_error *error PH_UNUSED) {
    return start(request, true);
}

static int give(ph_request *request, ph_error *error PH_UNUSED) {
    ph_action action = {.kind = PH_ACTION_GRANT,
                        .world = ph_args_text(&request->args, &world),
                        .who = ph_args_text(&request->args, &who),
                        .role = PH_GRANT_OWNER};
    request->progress = ph_action_start(ph_request_worker(request), &action, ph_request_completion(request));
    return 0;
}

const ph_operation ph_identity_operations[] = {
    {.name = "identity_export", .arguments = PH_ARGUMENTS(&file, &passphrase), .run = export_identity},
    {.name = "identity_import", .arguments = PH_ARGUMENTS(&file, &passphrase, &replace), .run = import_identity},
    {.name = "give", .arguments = PH_ARGUMENTS(&world, &who), .run = give},
    {0},
};
