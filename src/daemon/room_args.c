#include "daemon/room_args.h"

#include "base/text.h"
#include "world/save.h"

#include <ctype.h>
#include <strings.h>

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
static const ph_option save = {.name = "save", .type = PH_OPTION_TEXT, .place = PH_AS_KEY_ALONE};
static const ph_option game = {.name = "game",
                               .type = PH_OPTION_TEXT,
                               .value_name = "NAME",
                               .help = "the game, whose recipe gives the ports and starts its server"};
static const ph_option can_host = {.name = "can-host",
                                   .type = PH_OPTION_SWITCH,
                                   .negatable = true,
                                   .help = "take over when the host leaves, with this computer's own copy of the game"};
const ph_option ph_option_exclude = {.name = "exclude",
                                     .type = PH_OPTION_TEXT,
                                     .value_name = "PATTERN",
                                     .help = "leave files out of the save, as in '*.log' or 'cache/'; may be repeated"};
const ph_option ph_option_new_code = {
    .name = "new-code", .type = PH_OPTION_SWITCH, .help = "make a new code, which shuts out all who have the old one"};

#define WORLD_OPTIONS                                                                                                  \
    &game, &ph_option_world, &ph_option_exclude, &ph_option_run, &ph_option_stop_with, &ph_option_every,               \
        &ph_option_before_snapshot, &ph_option_after_snapshot, PH_COPY_OPTIONS

const ph_option *const ph_host_arguments[] = {
    &ports, &save, &ph_option_new_code, PH_NETWORK_OPTIONS, &server_port, WORLD_OPTIONS, NULL};
const ph_option *const ph_join_arguments[] = {&invite,         &can_host,     &listen_at, PH_NETWORK_OPTIONS,
                                              &ph_option_copy, WORLD_OPTIONS, NULL};

static json_t *list_of(json_t *choices, const char *key) {
    if (!json_object_get(choices, key))
        json_object_set_new(choices, key, json_array());
    return json_object_get(choices, key);
}

/* Also a port that is wrong, so that the message is about that: 70000, 80/sctp or example.org:80. */
static bool is_meant_as_ports(const char *text) {
    const char *colon = strchr(text, ':'), *after = text + strspn(text, "0123456789-, ");
    if (colon && isdigit((unsigned char)colon[1]) && !strpbrk(text, "\\~") && *text != '/' && *text != '.')
        return true;
    return !*after || (after != text && *after == '/' && (strlen(after) <= strlen("/sctp") || strpbrk(after, " ,")));
}

/* One text may hold several ports, as it does when it was typed into a field. */
static int add_ports(json_t *choices, ph_shares *shares, const char *text, ph_error *error) {
    char *copy = ph_strdup(text), *rest = NULL;
    int status = 0;
    for (const char *port = strtok_r(copy, " ,", &rest); port && !status; port = strtok_r(NULL, " ,", &rest))
        if (!(status = ph_shares_add(shares, port, error)))
            json_array_append_new(list_of(choices, "ports"), ph_json_text(port));
    free(copy);
    return ph_option_blame(&ports, status, error);
}

/* A name that was typed without quotes has come apart at its spaces, and may end in a number: New World 2. */
static int read_host(ph_room_args *config, const ph_args *args, ph_error *error) {
    enum { FIRST_GAME_PORT = 1024 };
    config->session.hosts = true;
    config->session.new_code = ph_args_switch(args, &ph_option_new_code);
    config->session.own_server_port = (uint16_t)ph_args_number(args, &server_port);
    ph_buf name = {0};
    ph_shares shares = {0};
    int status = 0;
    uint64_t number;
    const char *word;
    for (size_t i = 0; !status && (word = ph_args_nth(args, &ports, i)); i++) {
        if (is_meant_as_ports(word) && !(name.len && ph_text_number(word, FIRST_GAME_PORT - 1, &number)))
            status = add_ports(config->choices, &shares, word, error);
        else
            ph_buf_printf(&name, "%s%s", name.len ? " " : "", word);
    }
    const char *named = ph_args_text(args, &save) ? ph_args_text(args, &save) : (const char *)name.data;
    if (named)
        json_object_set_new(config->choices, "name", json_string_nocheck(named));
    ph_buf_free(&name);
    return status;
}

static bool is_meant_as_invite(const char *text) {
    enum { CODE_CHARACTERS = 22 };
    return !*text || ph_invite_is_meant(text) || strchr(text, '@') ||
           (strncasecmp(text, "game", strlen("game")) == 0 && strlen(text) >= CODE_CHARACTERS);
}

static int read_guest(ph_room_args *config, const ph_args *args, ph_error *error) {
    int status = 0;
    const char *text;
    for (size_t i = 0; !status && (text = ph_args_nth(args, &listen_at, i)); i++) {
        status = i < PH_MAX_SHARES ? ph_listen_parse(&(ph_addr){0}, text, error)
                                   : ph_fail(error, PH_ERR_USAGE, "A host shares at most %d ports.", PH_MAX_SHARES);
        json_array_append_new(list_of(config->choices, "listen"), ph_json_text(text));
    }
    if (status)
        return ph_option_blame(&listen_at, status, error);
    text = ph_args_text(args, &invite) ? ph_args_text(args, &invite) : "";
    if (is_meant_as_invite(text))
        return ph_option_blame(&invite, ph_invite_parse(&config->session.invite, ph_text_bytes(text), error), error);
    return json_object_set_new(config->choices, "name", json_string_nocheck(text));
}

static bool is_given(const ph_args *args, const ph_option *option) {
    const ph_value *value = ph_args_value(args, option);
    return value && strcmp(value->source, "flag") == 0;
}

/* What a world remembers: see ph_plan. A setting is not among it, so that changing one counts everywhere. */
static int read_choices(ph_room_args *config, const ph_args *args, ph_error *error) {
    static const ph_option *const texts[] = {&game, &ph_option_run, &ph_option_stop_with, &ph_option_before_snapshot,
                                             &ph_option_after_snapshot};
    static const ph_option *const switches[] = {&can_host, &ph_option_relay};
    json_t *choices = config->choices;
    char key[PH_SETTING_NAME_BYTES], *folder = NULL;
    for (size_t i = 0; i < PH_COUNT(texts); i++)
        if (ph_args_value(args, texts[i]))
            json_object_set_new(choices, ph_setting_key(key, texts[i]),
                                json_string_nocheck(ph_args_value(args, texts[i])->text));
    for (size_t i = 0; i < PH_COUNT(switches); i++)
        if (is_given(args, switches[i]))
            json_object_set_new(choices, ph_setting_key(key, switches[i]),
                                json_boolean(ph_args_switch(args, switches[i])));
    if (is_given(args, &ph_option_server))
        json_object_set_new(choices, "server", json_string(config->session.server ? config->session.server : ""));
    if (is_given(args, &ph_option_every))
        json_object_set_new(choices, "every", json_integer((json_int_t)ph_args_number(args, &ph_option_every)));
    for (size_t i = 0; ph_args_nth(args, &ph_option_exclude, i); i++)
        json_array_append_new(list_of(choices, "exclude"),
                              json_string_nocheck(ph_args_nth(args, &ph_option_exclude, i)));
    if (ph_args_text(args, &ph_option_run) && !ph_save_real_path(".", &folder, NULL))
        json_object_set_new(choices, "run_in", json_string_nocheck(folder));
    free(folder);
    if (!ph_args_text(args, &ph_option_world))
        return 0;
    int status = ph_option_blame(&ph_option_world,
                                 ph_save_real_path(ph_args_text(args, &ph_option_world), &folder, error), error);
    if (!status)
        json_object_set_new(choices, "world", json_string_nocheck(folder));
    free(folder);
    return status;
}

ph_copy_options ph_room_copy_options(ph_room_purpose purpose, const ph_args *args) {
    bool copies = purpose != PH_ROOM_JOIN || ph_args_switch(args, &ph_option_copy);
    return (ph_copy_options){.copies = copies,
                             .max_bytes = ph_args_number(args, &ph_option_copy_limit),
                             .history_bytes = ph_args_number(args, &ph_option_history)};
}

int ph_room_args_read(ph_room_args *config, ph_room_purpose purpose, const ph_args *args, ph_error *error) {
    *config = (ph_room_args){.choices = json_object()};
    ph_session_config *session = &config->session;
    session->choices = config->choices;
    session->only_keeps = purpose == PH_ROOM_FOLLOW;
    session->server = ph_args_server(args, config->server);
    session->password = ph_args_text(args, &ph_option_server_password);
    session->paths = ph_args_paths(args);
    session->copy = ph_room_copy_options(purpose, args);
    const ph_value *every = ph_args_value(args, &ph_option_every);
    session->hosting = (ph_hosting_options){.every_ms = 1000 * ph_args_number(args, &ph_option_every),
                                            .every_is_default = every && strcmp(every->source, "default") == 0};
    int status = purpose == PH_ROOM_HOST ? read_host(config, args, error) : read_guest(config, args, error);
    return status ? status : read_choices(config, args, error);
}

void ph_room_args_free(ph_room_args *config) {
    json_decref(config->choices);
}
