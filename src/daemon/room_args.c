#include "daemon/room_args.h"

#include "world/unpack.h"

static const ph_option ports = {.name = "ports", .type = PH_OPTION_TEXT, .place = PH_AS_OPERANDS};
/* A pasted invite may have come apart at a space, or have the command in front of it once more. */
static const ph_option invite = {.name = "invite", .type = PH_OPTION_TEXT, .place = PH_AS_SENTENCE, .required = true};
static const ph_option listen_at = {.name = "listen",
                                    .letter = 'l',
                                    .type = PH_OPTION_TEXT,
                                    .value_name = "[ADDR:]PORT",
                                    .help = "where your game connects; once for each of the host's ports, in order"};
static const ph_option server_port = {.name = "server-port",
                                      .type = PH_OPTION_NUMBER,
                                      .value_name = "PORT",
                                      .max = UINT16_MAX,
                                      .setting = true,
                                      .help = "with no server: the TCP and UDP port at which friends reach you"};
const ph_option ph_option_new_code = {
    .name = "new-code", .type = PH_OPTION_SWITCH, .help = "make a new code, which shuts out all who have the old one"};

#define WORLD_OPTIONS                                                                                                  \
    &ph_option_world, &ph_option_run, &ph_option_stop_with, &ph_option_every, &ph_option_before_snapshot,              \
        &ph_option_after_snapshot, PH_COPY_OPTIONS

const ph_option *const ph_host_arguments[] = {&ports,       &ph_option_new_code, PH_NETWORK_OPTIONS,
                                              &server_port, WORLD_OPTIONS,       NULL};
const ph_option *const ph_join_arguments[] = {&invite,         &listen_at,    PH_NETWORK_OPTIONS,
                                              &ph_option_copy, WORLD_OPTIONS, NULL};

/* One text may hold several ports, as it does when it was typed into a field. */
static int add_ports(ph_shares *shares, const char *text, ph_error *error) {
    char *copy = ph_strdup(text), *rest = NULL;
    int status = 0;
    for (const char *port = strtok_r(copy, " ,", &rest); port && !status; port = strtok_r(NULL, " ,", &rest))
        status = ph_shares_add(shares, port, error);
    free(copy);
    return ph_option_blame(&ports, status, error);
}

static int read_host(ph_session_config *config, const ph_args *args, ph_error *error) {
    config->hosts = true;
    config->new_code = ph_args_switch(args, &ph_option_new_code);
    config->own_server_port = (uint16_t)ph_args_number(args, &server_port);
    int status = 0;
    for (size_t i = 0; !status && ph_args_nth(args, &ports, i); i++)
        status = add_ports(&config->shares, ph_args_nth(args, &ports, i), error);
    return status;
}

static int read_guest(ph_session_config *config, const ph_args *args, ph_error *error) {
    int status = 0;
    for (const char *text; !status && (text = ph_args_nth(args, &listen_at, config->listen_count));)
        status = config->listen_count < PH_MAX_SHARES
                     ? ph_listen_parse(&config->listen[config->listen_count++], text, error)
                     : ph_fail(error, PH_ERR_USAGE, "A host shares at most %d ports.", PH_MAX_SHARES);
    if (status)
        return ph_option_blame(&listen_at, status, error);
    const char *pasted = ph_args_text(args, &invite);
    return ph_option_blame(&invite, ph_invite_parse(&config->invite, ph_text_bytes(pasted ? pasted : ""), error),
                           error);
}

ph_copy_options ph_room_copy_options(ph_room_purpose purpose, const ph_args *args) {
    /* Whoever may come to host needs the copy. */
    bool copies =
        purpose != PH_ROOM_JOIN || ph_args_switch(args, &ph_option_copy) || ph_args_text(args, &ph_option_run);
    return (ph_copy_options){.copies = copies,
                             .max_bytes = ph_args_number(args, &ph_option_copy_limit),
                             .history_bytes = ph_args_number(args, &ph_option_history)};
}

int ph_room_args_read(ph_room_args *config, ph_room_purpose purpose, const ph_args *args, ph_error *error) {
    *config = (ph_room_args){0};
    ph_session_config *session = &config->session;
    const char *folder = ph_args_text(args, &ph_option_world);
    int status = purpose == PH_ROOM_HOST ? read_host(session, args, error) : read_guest(session, args, error);
    if (!status && folder)
        status = ph_option_blame(&ph_option_world, ph_unpack_target(folder, &config->folder, error), error);
    session->only_keeps = purpose == PH_ROOM_FOLLOW;
    session->server = ph_args_server(args, config->server);
    session->password = ph_args_text(args, &ph_option_server_password);
    session->paths = ph_args_paths(args);
    session->copy = ph_room_copy_options(purpose, args);
    const ph_value *every = ph_args_value(args, &ph_option_every);
    session->hosting = (ph_hosting_options){.folder = config->folder,
                                            .run = ph_args_text(args, &ph_option_run),
                                            .stop_with = ph_args_text(args, &ph_option_stop_with),
                                            .before_snapshot = ph_args_text(args, &ph_option_before_snapshot),
                                            .after_snapshot = ph_args_text(args, &ph_option_after_snapshot),
                                            .every_ms = 1000 * ph_args_number(args, &ph_option_every),
                                            .every_is_default = every && strcmp(every->source, "default") == 0};
    return status;
}

void ph_room_args_free(ph_room_args *config) {
    free(config->folder);
}
