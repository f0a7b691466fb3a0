#include "cli/remedy.h"

#include "base/bytes.h"
#include "base/util.h"

/* {field} is that field of the event, quoted if a shell needs it; {field:8} is its first characters. A line that starts
 * with four spaces is one to copy. Keep each group in alphabetical order. */
static const struct {
    const char *key, *text;
} remedies[] = {
    /* Rooms */
    {"frp_code", "If it is a room of frp-sh's, use: porthole game join"},
    {"frp_server", "For a server of frp-sh's, use: porthole game"},
    {"hosting", "Send your friends this line:\n    porthole join {invite}"},
    {"no_dht", "Try another network, or have the host name a server, which needs no UDP: porthole host --server NAME"},
    {"no_path", "Let a friend with an ordinary router join first, turn on UPnP or IPv6 in either router, or have the "
                "host name a server: porthole host --server NAME"},
    {"own_game_port", "Choose another with --listen."},
    {"private_server", "Use a server that runs: porthole serve"},
    {"server_password", "Give it with --server-password."},
    {"short_reach", "To use a server: porthole host --server NAME"},
    {"unreadable_code", "Add --new-code, and send friends the new invite."},
    {"wrong_protocol", "Host again with {port}/{protocol} as the port."},

    /* The game */
    {"after_snapshot_failed", "The command is that of --after-snapshot."},
    {"before_snapshot_failed", "The command is that of --before-snapshot."},
    {"could_host",
     "To offer that, join with --can-host. Saves can hold scripts, so that means trusting the hosts before you."},
    {"game_unnamed", "Name it with --game, or give your own command with --run."},
    {"never_shared", "Host it, or join with a friend's invite."},
    {"save_unplaced", "Give its path in place of its name."},
    {"which_save", "`porthole games` shows the saves, and `porthole world list` the worlds. A path works too."},
    {"friends_can_host", "For that they join with --can-host."},
    {"game_command", "Check --run."},
    {"game_port_taken", "If that is the game, stop it, or leave out --run."},
    {"game_port_unopened", "If it uses another, give it $PORTHOLE_PORT in --run."},
    {"game_slow", "A large world can take some minutes."},
    {"game_still_stopping", "If it is not saving, check --stop-with. A second Ctrl-C kills it."},
    {"game_stopping", "Press Ctrl-C again to kill it."},
    {"game_unsaved",
     "Name what makes it save with --stop-with: a signal, such as SIGINT, or a console line, such as stop."},
    {"handing_over", "Press Ctrl-C again to leave now."},
    {"no_heir", "A friend offers by joining with --can-host or --run."},
    {"recipe_port_taken", "If that is the game, stop it."},
    {"restless_folder", "Let Porthole start the game with --run, or make the game hold its saving with "
                        "--before-snapshot."},
    {"stop_with", "Check --stop-with."},

    /* The daemon */
    {"no_autostart", "Leave `porthole ui` running instead."},
    {"taking_along", "Press Ctrl-C again to leave now."},

    /* Worlds */
    {"banned_key", "For that, host with --new-code."},
    {"code_elsewhere",
     "To keep the old invite, stop now and join with it, giving this folder as --world; or bring it from "
     "the other computer with `porthole identity export`."},
    {"copied_folder", "If it was meant to replace the original, copy it to the original's place instead."},
    {"copying", "To decline, use --no-copy."},
    {"damaged_marker", "To get the old one back, use `porthole world restore`."},
    {"damaged_version", "Or take another version from `porthole world log` with --version."},
    {"folder_taken", "Give --world a new or empty folder."},
    {"fork", "\nTo switch to what was set aside:\n    porthole world use {world:8} {label}\nTo keep things as they "
             "are:\n    porthole world use {world:8} newest"},
    {"fork_decided", "\nTo switch to it:\n    porthole world use {world:8} {label}"},
    {"not_in_room", "`porthole status` shows your rooms. To host it: porthole host WORLD"},
    {"key_owns_worlds", "To go on even so, add --replace."},
    {"no_passphrase", "Type it when asked, or set PORTHOLE_PASSPHRASE."},
    {"over_budget", "To keep it, raise --copy-limit."},
    {"store_full", "To drop a world, use `porthole world forget`."},
    {"which_person", "`porthole world people WORLD` shows who has, with their keys."},
    {"which_version", "`porthole world log WORLD` shows the versions."},
    {"which_world", "`porthole world list` shows the worlds."},
    {"world_in_use", "`porthole status` shows what is running."},
    {"world_shrank", "To go back to it:\n    porthole world use {world:8} {version:8}"},

    /* Public worlds and servers */
    {"no_trackers", "Every `porthole serve` is a tracker. Name one with:\n    porthole config set trackers HOST"},
    {"published", "Others fetch it with:\n    porthole world fetch {world} DIR"},
    {"still_published", "To withdraw it:\n    porthole world delete {world:12}"},
    {"trackers_silent", "Check your network, and the settings `trackers` and `server`."},
    {"unknown_service_setting", "--print-env lists them all."},
    {"which_public_world", "`porthole world search` shows the public worlds, with their ids."},
    {"world_password", "Give it with --world-password."},

    /* frp-sh's mode */
    {"frp_hosting", "Your friend runs:\n    porthole game join {code} --server {server}"},
    {"frp_key", "If one side has --key, both need the same."},
    {"frp_password", "Only `porthole host` can give one."},
    {"frp_prefix", "Use only letters and digits in --prefix."},
    {"frp_relay", "Check --relay-addr."},
    {"frp_service", "Or check --service."},
    {"plaintext_relay", "`porthole host` does not."},
    {"unencrypted", "`porthole host` is safer and faster."},
    {"weak_key", "`porthole host` is safer and faster."},
};

static const char *find(const json_t *event) {
    static const char *const fields[] = {"cause", "reason", "event"};
    for (size_t f = 0; f < PH_COUNT(fields); f++) {
        const char *key = json_is_true(json_object_get(event, "decided"))
                              ? "fork_decided"
                              : json_string_value(json_object_get(event, fields[f]));
        for (size_t i = 0; key && i < PH_COUNT(remedies); i++)
            if (strcmp(remedies[i].key, key) == 0)
                return remedies[i].text;
    }
    return NULL;
}

/* Double quotes are the only kind that every shell knows. What they do not disarm is left out. */
static void put_word(ph_buf *out, const char *word, size_t len) {
    bool quoted = strcspn(word, " []()&|;<>*?#'~!{}") < len;
    ph_buf_put(out, "\"", quoted);
    for (size_t i = 0; i < len; i++)
        ph_buf_put(out, strchr("\"`$\n", word[i]) ? "?" : word + i, 1);
    ph_buf_put(out, "\"", quoted);
}

/* `field` is what follows the opening brace. */
static void put_field(ph_buf *out, const json_t *event, const char *field) {
    size_t name_len = strcspn(field, ":}");
    const json_t *value = json_object_getn(event, field, name_len);
    size_t most = field[name_len] == ':' ? strtoul(field + name_len + 1, NULL, 10) : SIZE_MAX;
    if (json_is_integer(value))
        ph_buf_printf(out, "%lld", (long long)json_integer_value(value));
    else if (json_is_string(value))
        put_word(out, json_string_value(value), PH_MIN(most, json_string_length(value)));
    else
        for (size_t i = 0; i < name_len; i++)
            ph_buf_printf(out, "%c", field[i] & ~0x20); /* in capitals, as in a usage line */
}

char *ph_remedy_message(const json_t *event) {
    const char *message = json_string_value(json_object_get(event, "message")), *remedy = find(event);
    if (!message || !remedy)
        return ph_strdup_or_null(message);
    ph_buf out = {0};
    ph_buf_printf(&out, *remedy == '\n' ? "%s" : "%s ", message);
    for (const char *brace; (brace = strchr(remedy, '{')); remedy = strchr(brace, '}') + 1) {
        ph_buf_put(&out, remedy, (size_t)(brace - remedy));
        put_field(&out, event, brace + 1);
    }
    ph_buf_put(&out, remedy, strlen(remedy) + 1);
    return (char *)out.data;
}
