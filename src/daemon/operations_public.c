/* The operations on public worlds. */
#include "daemon/operation.h"
#include "nodera/actions.h"

static const ph_option folder = {.name = "folder", .type = PH_OPTION_PATH, .place = PH_AS_OPERAND, .required = true};
static const ph_option world = {.name = "world", .type = PH_OPTION_TEXT, .place = PH_AS_OPERAND, .required = true};
static const ph_option text = {.name = "text", .type = PH_OPTION_TEXT, .place = PH_AS_OPERAND};
static const ph_option name = {.name = "title",
                               .key = "name",
                               .type = PH_OPTION_TEXT,
                               .value_name = "TEXT",
                               .help = "its name in the catalog; the world's own by default"};
static const ph_option password = {.name = "world-password",
                                   .key = "password",
                                   .letter = 'p',
                                   .type = PH_OPTION_TEXT,
                                   .value_name = "TEXT",
                                   .setting = true,
                                   .secret = true,
                                   .help = "the password of a public world"};
static const ph_option reason = {
    .name = "reason", .type = PH_OPTION_TEXT, .value_name = "TEXT", .help = "what its keepers are told"};

static ph_nodera_node *nodera_of(const ph_request *request) {
    return ph_daemon_nodera_node(request->daemon);
}

static const char *given(const ph_request *request, const ph_option *argument) {
    return ph_args_text(&request->args, argument);
}

static int publish(ph_request *r, ph_error *error PH_UNUSED) {
    ph_public_publish(nodera_of(r), given(r, &folder), NULL, given(r, &name), given(r, &password),
                      ph_request_completion(r));
    return 0;
}

static int update(ph_request *r, ph_error *error PH_UNUSED) {
    ph_public_publish(nodera_of(r), NULL, given(r, &world), given(r, &name), given(r, &password),
                      ph_request_completion(r));
    return 0;
}

static int search(ph_request *r, ph_error *error PH_UNUSED) {
    ph_public_search(nodera_of(r), given(r, &text), ph_request_completion(r));
    return 0;
}

static int fetch(ph_request *r, ph_error *error PH_UNUSED) {
    ph_public_fetch(nodera_of(r), given(r, &world), given(r, &folder), given(r, &password), ph_request_completion(r));
    return 0;
}

static int delete_world(ph_request *r, ph_error *error PH_UNUSED) {
    ph_public_delete(nodera_of(r), given(r, &world), given(r, &reason), ph_request_completion(r));
    return 0;
}

static int forget(ph_request *r, ph_error *error PH_UNUSED) {
    ph_public_forget(nodera_of(r), given(r, &world), ph_request_completion(r));
    return 0;
}

const ph_operation ph_public_operations[] = {
    {.name = "publish",
     .arguments = PH_ARGUMENTS(&folder, &name, &password),
     .needs = PH_WITH_PUBLIC_NODE,
     .run = publish},
    {.name = "update",
     .arguments = PH_ARGUMENTS(&world, &name, &password),
     .needs = PH_WITH_PUBLIC_NODE,
     .run = update},
    {.name = "search", .arguments = PH_ARGUMENTS(&text), .needs = PH_WITH_PUBLIC_NODE, .run = search},
    {.name = "fetch",
     .arguments = PH_ARGUMENTS(&world, &folder, &password),
     .needs = PH_WITH_PUBLIC_NODE,
     .run = fetch},
    {.name = "delete", .arguments = PH_ARGUMENTS(&world, &reason), .needs = PH_WITH_PUBLIC_NODE, .run = delete_world},
    {.name = "forget_public", .arguments = PH_ARGUMENTS(&world), .needs = PH_WITH_PUBLIC_NODE, .run = forget},
    {0},
};
