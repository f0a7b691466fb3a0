#include "base/json.h"
#include "base/text.h"
#include "cli/operation.h"
#include "cli/output.h"
#include "os/terminal.h"

#include <stdio.h>
#include <strings.h>

static const ph_option yes = {.name = "yes", .letter = 'y', .type = PH_OPTION_SWITCH, .help = "do not ask first"};

static bool will_ask(const ph_args *args) {
    return !ph_args_switch(args, &yes) && !ph_output_is_json() && ph_terminal_is(PH_STDIN);
}

static bool user_agrees(const char *question) {
    char line[256];
    fprintf(stderr, "%s [y/N] ", question);
    const char *answer = fgets(line, sizeof line, stdin) ? ph_text_trim(line) : "";
    return strcasecmp(answer, "y") == 0 || strcasecmp(answer, "yes") == 0;
}

/* What the operand names. Each is an event, or NULL. */
typedef struct {
    const char *operand;
    json_t *room_world, *copy, *published;
} found;

static void keep_first(json_t **place, json_t *event) {
    *place = *place ? *place : json_incref(event);
}

static void note(void *context, json_t *event) {
    found *f = context;
    if (ph_field_is(event, "event", "world"))
        keep_first(&f->room_world, event);
    else if (ph_field_is(event, "event", "public_world"))
        keep_first(ph_field_true(event, "owned") ? &f->published : &f->copy, event);
}

/* A room's world is also found by the start of its name, which must not win over a public one's whole name. */
static json_t *choose(const found *f) {
    bool is_source = f->room_world && ph_field_is(f->published, "room_world", ph_field_text(f->room_world, "world"));
    json_t *other = f->copy ? f->copy : is_source ? NULL : f->published;
    return !other || strcasecmp(ph_field_text(f->room_world, "name"), f->operand) == 0 ? f->room_world : other;
}

static int act_on(const char *operation, const char *world, const ph_args *args, ph_error *error) {
    return ph_cli_request(operation, args, json_pack("{so}", "world", ph_json_text(world)), &ph_output, error);
}

static int offer_to_delete(const json_t *published, const ph_args *args, ph_error *error) {
    return user_agrees("Delete it from the public network?")
               ? act_on("delete", ph_field_text(published, "world"), args, error)
               : 0;
}

static int forget(const found *f, const ph_args *args, ph_error *error) {
    bool asks = will_ask(args);
    json_t *chosen = choose(f);
    if (asks) {
        if (!chosen) /* the listing was cut short */
            return 0;
        ph_output.receive(ph_output.context, chosen);
        if (chosen == f->published) {
            fputs("Strangers can download it for as long as it is published.\n", stderr);
            return offer_to_delete(chosen, args, error);
        }
        if (!user_agrees(chosen == f->copy
                             ? "Delete the copy of this world that is kept here?"
                             : "Delete every version of this world that is kept here, and its room's invite?"))
            return 0;
    }
    if (chosen != f->room_world)
        return act_on("forget_public", f->operand, args, error);
    int status = ph_cli_operate("forget", args, &ph_output, error);
    bool is_published = chosen && ph_field_is(f->published, "room_world", ph_field_text(chosen, "world"));
    return !status && asks && is_published ? offer_to_delete(f->published, args, error) : status;
}

static int run(const ph_args *args, ph_error *error) {
    found f = {.operand = args->operands[0]};
    /* A world that cannot be listed can still be forgotten, unless the user is to be shown it first. */
    int status = ph_cli_request("worlds", args, json_pack("{so}", "world", ph_json_text(f.operand)),
                                &(ph_events){note, &f}, error);
    if (!status || !will_ask(args))
        status = forget(&f, args, error);
    json_decref(f.room_world);
    json_decref(f.copy);
    json_decref(f.published);
    return status;
}

const ph_command ph_command_world_forget = {
    .name = "world forget",
    .group = PH_GROUP_WORLDS,
    .operation = "forget",
    .operands = "WORLD",
    .summary = "Stop keeping a world, and free its space",
    .details = PH_WORLD_OPERAND_HELP
    "\nIts versions and its room's invite are deleted from this machine. Leave its room first. Save folders "
    "and friends' copies stay as they are. It also forgets a public world that you "
    "have fetched. One that you have published stays public until you delete it.",
    .options = (const ph_option *const[]){&yes, NULL},
    .examples = (const char *const[]){"porthole world forget valley", NULL},
    .run = run,
};
