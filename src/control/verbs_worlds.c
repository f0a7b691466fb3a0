/* The verbs that say which worlds a Nodera node has, and whom it plays with. */
#include "base/text.h"
#include "control/internal.h"
#include "nodera/catalog.h"
#include "nodera/lan_sessions.h"
#include "nodera/owner_gossip.h"
#include "nodera/tunnel.h"
#include "nodera/worlds.h"

#include <ctype.h>

enum { LEASE_S = 90, MAX_LEASE_S = 86400, DEFAULT_ROWS = 50 }; /* the defaults are a stock worker's */

static int host(ph_control_request *r, ph_error *error) {
    int status = ph_arg_world(r, error);
    if (status)
        return status;
    ph_owner_revive(r->node, &r->world, NULL);
    json_t *options = json_loads(r->line.rests[2], 0, NULL);
    status = ph_worlds_host(r->node, &r->world,
                            &(ph_host_report){.name = ph_arg_bytes(r, 1),
                                              .game = json_string_value(json_object_get(options, "mc")),
                                              .unlisted = json_is_false(json_object_get(options, "listed")),
                                              .players = json_integer_value(json_object_get(options, "players"))},
                            error);
    json_decref(options);
    return status ? status : ph_reply_ok(r);
}

static int join(ph_control_request *r, ph_error *error) {
    int status = ph_arg_world(r, error);
    if (status)
        return status;
    const ph_public_world *world = ph_arg_known_world(r);
    if (!world || uv_now(r->control->loop) >= world->connected_until) /* and not at each renewal */
        ph_nodera_node_refresh(r->node);
    int64_t lease_s = ph_arg_number(r, 2, LEASE_S);
    status =
        ph_worlds_join(r->node, &r->world, ph_arg_bytes(r, 1),
                       lease_s > 0 ? 1000 * (uint64_t)PH_MIN(lease_s, MAX_LEASE_S) : 0, ph_arg_number(r, 3, -1), error);
    return status ? status : ph_reply_ok(r);
}

static int stop(ph_control_request *r, ph_error *error) {
    int status = ph_arg_world(r, error);
    if (status)
        return status;
    ph_worlds_withdraw(r->node, &r->world);
    return ph_reply_ok(r);
}

static int delete_world(ph_control_request *r, ph_error *error) {
    size_t told;
    char reason[1024];
    int status = ph_arg_world(r, error);
    ph_text_clean(reason, sizeof reason, ph_arg_bytes(r, 1));
    if (status || (status = ph_owner_delete(r->node, &r->world, ph_text_bytes(reason), &told, error)))
        return status;
    return ph_reply(r, "%zu", told);
}

static int mesh(ph_control_request *r, ph_error *error) {
    if (*r->line.args[1] && ph_arg_number(r, 1, 0) != ph_arg_number(r, 1, 1))
        return ph_refuse(error, "malformed worldSeed '%s'", r->line.args[1]);
    int status = ph_nodera_node_join_mesh(r->node, *r->line.args[0] ? r->line.args[0] : NULL, error);
    return status ? status : ph_reply_ok(r);
}

static void give_directory(ph_control_request *r, json_t *result) {
    int64_t limit = ph_arg_number(r, 0, 0);
    json_t *rows = json_array(), *world;
    size_t i;
    json_array_foreach (json_object_get(result, "worlds"), i, world)
        if (i < (size_t)(limit > 0 ? limit : DEFAULT_ROWS))
            json_array_append_new(
                rows, json_pack("{sO sO sO sO sO sO}", "session_id", json_object_get(world, "world"), "name",
                                json_object_get(world, "name"), "peers", json_object_get(world, "players"), "pieces",
                                json_object_get(world, "pieces"), "health", json_object_get(world, "health"), "mine",
                                json_object_get(world, "kept")));
    ph_reply_json(r, json_pack("{so}", "worlds", rows));
}

static int directory(ph_control_request *r, ph_error *error PH_UNUSED) {
    ph_nodera_catalog(r->node, ph_control_await(r, give_directory));
    return 0;
}

static int lan(ph_control_request *r, ph_error *error) {
    static const char *const actions[] = {
        [PH_LAN_OFFERED] = "STOP", [PH_LAN_SHARED] = "SHARE", [PH_LAN_DECLINED] = "DECLINE"};
    char *action = (char *)r->line.args[0];
    for (char *each = action; *each; each++)
        *each = (char)toupper((unsigned char)*each);
    if (!ph_lan_sessions_are_watched(r->node))
        return ph_refuse(error, "this worker cannot watch for LAN worlds");
    if (!*action || strcmp(action, "LIST") == 0)
        return ph_reply_json(r, ph_lan_sessions_describe(r->node));
    int64_t port = ph_arg_number(r, 1, 0);
    for (size_t state = 0; state < PH_COUNT(actions); state++)
        if (strcmp(action, actions[state]) == 0)
            return port == (uint16_t)port && ph_lan_sessions_decide(r->node, (uint16_t)port, (ph_lan_state)state)
                       ? ph_reply_ok(r)
                       : ph_refuse(error, "no world is open to LAN on port %lld", (long long)port);
    return ph_refuse(error, "unknown LAN action '%s'", action);
}

static void give_port(ph_control_request *r, json_t *result) {
    ph_reply(r, "127.0.0.1:%lld", json_integer_value(json_object_get(result, "port")));
}

static int connect_to(ph_control_request *r, ph_error *error) {
    if (ph_arg_world(r, NULL))
        return ph_refuse(error, "%s session id", *r->line.args[0] ? "malformed" : "missing");
    ph_nodera_tunnel_connect(r->node, &r->world, ph_control_await(r, give_port));
    return 0;
}

static int disconnect(ph_control_request *r, ph_error *error) {
    const ph_public_world *world = ph_arg_known_world(r);
    return !(world && world->lan_port) && ph_nodera_tunnel_disconnect(r->node, &r->world)
               ? ph_reply_ok(r)
               : ph_refuse(error, "not connected to that world");
}

/* As an HTML form encodes it. */
static void put_field(ph_buf *uri, const char *key, const char *prefix, const char *value) {
    ph_buf_printf(uri, "%s%s=%s", uri->len ? "&" : "nodera:?", key, prefix);
    for (const unsigned char *each = (const unsigned char *)value; *each; each++)
        ph_buf_printf(uri, isalnum(*each) || strchr("-_.* ", *each) ? "%c" : "%%%02X", *each == ' ' ? '+' : *each);
}

static int share_link(ph_control_request *r, ph_error *error) {
    const ph_public_world *world = ph_arg_known_world(r);
    if (!ph_public_world_is_announced(world))
        return ph_refuse(error, "this node does not know that world");
    const ph_services *services = ph_nodera_node_services(r->node);
    char text[PH_SERVICE_ADDR_TEXT_BYTES];
    uint8_t spki[PH_SPKI_BYTES];
    ph_ownership owner;
    ph_buf uri = {0};
    put_field(&uri, "xt", "urn%3Anodera%3A", ph_hex(text, &world->id, sizeof world->id));
    put_field(&uri, "dn", "", *world->name ? world->name : text);
    put_field(&uri, "kind", "", world->lan_port ? "lan" : "world");
    for (const ph_service_addr *each = services->trackers.items;
         each < services->trackers.items + services->trackers.count; each++)
        put_field(&uri, "tr", each->udp ? "udp%3A%2F%2F" : "tcp%3A%2F%2F", ph_service_addr_text(text, each));
    for (size_t i = 0; i < services->rendezvous.count; i++)
        put_field(&uri, "rz", "", ph_service_addr_text(text, &services->rendezvous.items[i]));
    if (ph_public_world_claim(world, &owner)) {
        json_t *key = ph_json_base64(ph_key_spki(spki, owner.world_key));
        put_field(&uri, "pk", "", json_string_value(key));
        json_decref(key);
    }
    put_field(&uri, "host", "", ph_uuid_text(text, ph_nodera_node_id(r->node)));
    ph_reply(r, "%s", (const char *)uri.data);
    ph_buf_free(&uri);
    return 0;
}

const ph_verb ph_world_verbs[] = {{"HOST", host},
                                  {"JOIN", join},
                                  {"STOP", stop},
                                  {"DELETE", delete_world},
                                  {"MESH", mesh},
                                  {"DIRECTORY", directory},
                                  {"LAN", lan},
                                  {"CONNECT", connect_to},
                                  {"DISCONNECT", disconnect},
                                  {"SHARELINK", share_link},
                                  {0}};
