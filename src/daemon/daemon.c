#include "daemon/daemon.h"

#include "config/identity.h"
#include "config/settings.h"
#include "io/timer.h"
#include "nodera/nodera_home.h"

#include <sodium.h>

/* The file is tiny, and a setting changed in a terminal should hold by the time that its user looks. */
#define SETTINGS_EVERY_MS 2000

struct ph_daemon {
    uv_loop_t *loop;
    ph_daemon_config config;
    ph_stop_level stop;
    ph_requests requests;
    ph_args settings;
    ph_budget budget;
    ph_local_node *player_node, *follower_node;
    ph_room_set *rooms;
    ph_played_rooms *played;
    ph_follower *follower;
    ph_nodera_node *nodera;
    ph_timer *settings_timer, *end;
};

static bool is_resident(const ph_daemon *daemon) {
    return daemon->config.parts == PH_WITH_EVERYTHING;
}

/* It points into `settings`. */
static ph_nodera_settings public_settings(const ph_args *settings) {
    bool is_default = strcmp(ph_args_value(settings, &ph_option_replicate)->source, "default") == 0;
    return (ph_nodera_settings){.trackers = ph_args_text(settings, &ph_option_trackers),
                                .server = ph_args_text(settings, &ph_option_server),
                                .replication_bytes = is_default ? ph_nodera_number("REPLICATION_BUDGET", INT64_MAX, 0)
                                                                : ph_args_number(settings, &ph_option_replicate),
                                .replication_is_default = is_default};
}

/* Only a change counts, since Nodera's app sets rates too. */
static void follow_rate(uint64_t *rate, const ph_option *option, const ph_args *before, const ph_args *after) {
    if (ph_args_number(before, option) != ph_args_number(after, option))
        *rate = ph_args_number(after, option);
}

int ph_daemon_reload_settings(ph_daemon *daemon, ph_error *error) {
    const ph_args *flags = daemon->config.flags;
    ph_args fresh = {.config_path = ph_strdup(flags->config_path)};
    ph_args_inherit(&fresh, ph_daemon_options, flags, "flag");
    int status = ph_settings_read(&fresh, ph_daemon_options, &(ph_settings_file){.path = fresh.config_path}, error);
    if (status) {
        ph_args_free(&fresh);
        return status;
    }
    follow_rate(&daemon->budget.upload_bytes_per_second, &ph_option_upload_rate, &daemon->settings, &fresh);
    follow_rate(&daemon->budget.download_bytes_per_second, &ph_option_download_rate, &daemon->settings, &fresh);
    ph_nodera_settings for_public = public_settings(&fresh);
    if (daemon->nodera)
        ph_nodera_node_change(daemon->nodera, &for_public);
    bool copies_differently =
        ph_args_switch(&fresh, &ph_option_copy) != ph_args_switch(&daemon->settings, &ph_option_copy) ||
        ph_args_number(&fresh, &ph_option_copy_limit) != ph_args_number(&daemon->settings, &ph_option_copy_limit);
    ph_args_free(&daemon->settings);
    daemon->settings = fresh;
    if (daemon->rooms && copies_differently)
        ph_room_set_apply_settings(daemon->rooms);
    return 0;
}

static bool has_old_key(const ph_daemon *daemon) {
    ph_keypair now;
    bool differs =
        ph_identity_read(&now, NULL) == 0 && memcmp(now.public_key, ph_daemon_public_key(daemon), PH_KEY_BYTES) != 0;
    sodium_memzero(&now, sizeof now);
    return differs;
}

static void on_settings_due(void *context) {
    ph_daemon *daemon = context;
    ph_error unheeded;
    ph_daemon_reload_settings(daemon, &unheeded);
    if (!has_old_key(daemon) || !ph_played_rooms_are_closed(daemon->played))
        return;
    ph_played_rooms_tell(daemon->played, "new_identity", "Porthole now uses the identity that was imported.");
    daemon->config.outdated(daemon->config.context);
}

static void on_end(void *context) {
    ph_daemon *daemon = context;
    ph_timer_close(daemon->end);
    ph_played_rooms_close(daemon->played);
    daemon->end = NULL;
    daemon->played = NULL;
    if (daemon->config.stopped)
        daemon->config.stopped(daemon->config.context);
}

static void end_if_idle(void *context) {
    ph_daemon *daemon = context;
    if (daemon->stop && daemon->end && (!daemon->rooms || ph_room_set_is_empty(daemon->rooms)))
        ph_timer_after(daemon->end, 0);
}

static int open_node(ph_local_node **node, bool is_daemons, ph_error *error) {
    ph_local_node opened;
    int status = ph_local_node_open(&opened, NULL, is_daemons, error);
    if (!status)
        *node = ph_memdup(&opened, sizeof opened);
    return status;
}

static void close_node(ph_local_node *node) {
    if (node)
        ph_local_node_close(node);
    free(node);
}

static int open_rooms(ph_daemon *daemon, ph_error *error) {
    int status = ph_daemon_reload_settings(daemon, error);
    if (!status && is_resident(daemon))
        status = open_node(&daemon->follower_node, true, error);
    if (status || (status = open_node(&daemon->player_node, false, error)))
        return status;
    daemon->rooms = ph_room_set_new(daemon->loop, &(ph_room_set_config){.player = daemon->player_node,
                                                                        .follower = daemon->follower_node,
                                                                        .settings = &daemon->settings,
                                                                        .budget = &daemon->budget,
                                                                        .terminal = daemon->config.terminal,
                                                                        .can_ask = daemon->config.can_ask,
                                                                        .output_fd = daemon->config.output_fd,
                                                                        .left = end_if_idle,
                                                                        .context = daemon});
    return 0;
}

static int open_public_node(ph_daemon *daemon, ph_error *error) {
    const ph_keypair *keypair = &daemon->player_node->keypair;
    ph_nodera_node_config config = {.keypair = keypair,
                                    .id = ph_node_id_of(keypair->public_key, 0),
                                    .events = is_resident(daemon) ? daemon->config.events : NULL,
                                    .paths = ph_args_paths(&daemon->settings),
                                    .budget = &daemon->budget,
                                    .settings = public_settings(&daemon->settings),
                                    .passing = !is_resident(daemon)};
    config.paths.stun = NULL;
    return ph_nodera_node_open(daemon->loop, &config, &daemon->nodera, error);
}

int ph_daemon_open(uv_loop_t *loop, const ph_daemon_config *config, ph_daemon **opened, ph_error *error) {
    ph_daemon *daemon = ph_alloc(sizeof *daemon);
    *daemon = (ph_daemon){.loop = loop, .config = *config};
    int status = config->parts >= PH_WITH_ROOMS ? open_rooms(daemon, error) : 0;
    if (!status && config->parts >= PH_WITH_PUBLIC_NODE)
        status = open_public_node(daemon, error);
    if (status) {
        ph_daemon_free(daemon);
        return status;
    }
    daemon->end = ph_timer_new(loop, on_end, daemon);
    *opened = daemon;
    return 0;
}

void ph_daemon_resume(ph_daemon *daemon) {
    daemon->settings_timer = ph_timer_new(daemon->loop, on_settings_due, daemon);
    ph_timer_every(daemon->settings_timer, SETTINGS_EVERY_MS);
    daemon->follower = ph_follower_new(daemon->loop, daemon->rooms, daemon->config.events);
    daemon->played = ph_played_rooms_new(daemon->loop, daemon->rooms, daemon->config.events);
}

void ph_daemon_stop(ph_daemon *daemon, ph_stop_level level) {
    bool is_first = !daemon->stop;
    daemon->stop = PH_MAX(daemon->stop, level);
    if (is_first) {
        ph_nodera_node *nodera = daemon->nodera;
        daemon->nodera = NULL;
        ph_nodera_node_close(nodera);
        ph_timer_close(daemon->settings_timer);
        ph_follower_stop(daemon->follower);
        ph_played_rooms_suspend(daemon->played);
        ph_requests_cancel(&daemon->requests);
    }
    if (daemon->rooms)
        ph_room_set_leave_all(daemon->rooms, level);
    end_if_idle(daemon);
}

void ph_daemon_free(ph_daemon *daemon) {
    if (!daemon)
        return;
    ph_follower_free(daemon->follower);
    ph_room_set_free(daemon->rooms);
    close_node(daemon->follower_node);
    close_node(daemon->player_node);
    ph_args_free(&daemon->settings);
    free(daemon);
}

ph_request *ph_daemon_request(ph_daemon *daemon, const ph_operation *operation, ph_completion completion) {
    ph_request *request = ph_alloc(sizeof *request);
    *request = (ph_request){.loop = daemon->loop,
                            .daemon = daemon,
                            .operation = operation,
                            .events = completion.events,
                            .completion = completion};
    LIST_INSERT_HEAD(&daemon->requests, request, entry);
    return request;
}

ph_daemon_parts ph_daemon_parts_of(const ph_daemon *daemon) {
    return daemon->stop ? PH_WITH_STORE : daemon->config.parts;
}

const uint8_t *ph_daemon_public_key(const ph_daemon *daemon) {
    return daemon->player_node->keypair.public_key;
}

ph_room_set *ph_daemon_rooms(const ph_daemon *daemon) {
    return daemon->rooms;
}

ph_played_rooms *ph_daemon_played_rooms(const ph_daemon *daemon) {
    return daemon->played;
}

ph_follower *ph_daemon_follower(const ph_daemon *daemon) {
    return daemon->follower;
}

ph_nodera_node *ph_daemon_nodera_node(const ph_daemon *daemon) {
    return daemon->nodera;
}

static void pass_on(void *context, int room PH_UNUSED, json_t *event) {
    const ph_events *events = ((ph_daemon *)context)->config.events;
    events->receive(events->context, event);
}

static void on_room_ended(void *context, int room PH_UNUSED, const ph_error *error) {
    const ph_daemon *daemon = context;
    daemon->config.room_ended(daemon->config.context, error);
}

int ph_daemon_enter(ph_daemon *daemon, ph_room_purpose purpose, const ph_args *args, ph_error *error) {
    if (daemon->played)
        return ph_played_rooms_enter(daemon->played, purpose, args, error);
    return ph_room_set_enter(daemon->rooms, purpose, args,
                             &(ph_room_set_observer){.event = pass_on, .ended = on_room_ended, .context = daemon},
                             error);
}

json_t *ph_daemon_describe_rooms(const ph_daemon *daemon) {
    json_t *rooms = daemon->rooms ? ph_room_set_describe(daemon->rooms) : json_array();
    for (size_t i = 0; daemon->played && i < json_array_size(rooms); i++)
        ph_played_rooms_annotate(daemon->played, json_array_get(rooms, i));
    return rooms;
}

const ph_args *ph_daemon_settings(const ph_daemon *daemon) {
    return &daemon->settings;
}

const ph_option *ph_daemon_find_setting(const ph_daemon *daemon, const char *key) {
    return daemon->config.find_setting ? daemon->config.find_setting(key) : NULL;
}
