/* The verbs that say which worlds a Nodera node has, and whom it plays with. */
#include "base/text.h"
#include "control/request.h"
#include "nodera/lan_sessions.h"
#include "nodera/ownership.h"
#include "nodera/peer_refresh.h"
#include "nodera/replicator.h"
#include "nodera/tunnel.h"

#include <ctype.h>

enum { GAME_LEASE_MS = 180000, LEASE_S = 90, MAX_LEASE_S = 86400, DEFAULT_ROWS = 50 };

static int host(ph_request *r, ph_error *error) {
    ph_nodera_node *s = r->nodera;
    ph_public_world *v;
    size_t told;
    int status = ph_arg_world(r, error);
    if (status)
        return status;
    ph_world_owner_decree(s, &r->world, PH_REVIVAL, ph_text_bytes("shared again by its owner"), &told, NULL);
    if ((status = ph_public_world_enter(s, &r->world, ph_arg_bytes(r, 1), &v, error)))
        return status;
    json_t *options = json_loads(r->line.rests[2], 0, NULL);
    const char *game = json_string_value(json_object_get(options, "mc"));
    json_int_t players = json_integer_value(json_object_get(options, "players"));
    ph_text_clean(v->game, sizeof v->game, ph_text_bytes(game ? game : ""));
    v->hosted = true;
    v->adopted = false;
    v->unlisted = json_is_false(json_object_get(options, "listed"));
    v->players = PH_MAX(players, 0) & INT32_MAX;
    v->game_until = uv_now(s->loop) + GAME_LEASE_MS;
    v->players_until = uv_now(s->loop) + 1000 * LEASE_S;
    json_decref(options);
    ph_public_world_changed(s, v);
    return ph_reply_ok(r);
}

static int join(ph_request *r, ph_error *error) {
    ph_nodera_node *s = r->nodera;
    ph_public_world *v;
    int status = ph_arg_world(r, error);
    if (status)
        return status;
    v = ph_public_world_find(s, &r->world);
    if (!v || uv_now(s->loop) >= v->connected_until) { /* and not at each renewal */
        ph_peer_refresh_hurry(s->rounds);
        ph_replicator_hurry(s->replicator);
    }
    if ((status = ph_public_world_enter(s, &r->world, ph_arg_bytes(r, 1), &v, error)))
        return status;
    int64_t lease_s = ph_arg_number(r, 2, LEASE_S), players = ph_arg_number(r, 3, -1);
    v->adopted = false;
    v->connected_until = lease_s > 0 ? uv_now(s->loop) + 1000 * (uint64_t)PH_MIN(lease_s, MAX_LEASE_S) : 0;
    if (players >= 0) {
        v->players = players & INT32_MAX;
        v->players_until = v->connected_until;
    }
    ph_public_world_changed(s, v);
    return ph_reply_ok(r);
}

static int stop(ph_request *r, ph_error *error) {
    int status = ph_arg_world(r, error);
    ph_public_world *v = status ? NULL : ph_public_world_find(r->nodera, &r->world);
    if (v)
        ph_public_world_leave(r->nodera, v, false);
    return status ? status : ph_reply_ok(r);
}

static int delete_world(ph_request *r, ph_error *error) {
    size_t told;
    char reason[1024];
    int status = ph_arg_world(r, error);
    ph_text_clean(reason, sizeof reason, ph_arg_bytes(r, 1));
    if (status ||
        (status = ph_world_owner_decree(r->nodera, &r->world, PH_TOMBSTONE, ph_text_bytes(reason), &told, error)))
        return status;
    return ph_reply(r, "%zu", told);
}

static int mesh(ph_request *r, ph_error *error) {
    if (*r->line.args[1] && ph_arg_number(r, 1, 0) != ph_arg_number(r, 1, 1))
        return ph_refuse(error, "malformed worldSeed '%s'", r->line.args[1]);
    int status = ph_net_join(r->nodera->net, *r->line.args[0] ? r->line.args[0] : NULL, error);
    return status ? status : ph_reply_ok(r);
}

static void give_directory(ph_request *r, json_t *result) {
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

static int directory(ph_request *r, ph_error *error PH_UNUSED) {
    ph_nodera_node_catalog(r->nodera, ph_request_await(r, give_directory));
    return 0;
}

static int lan(ph_request *r, ph_error *error) {
    static const char *const actions[] = {
        [PH_LAN_OFFERED] = "STOP", [PH_LAN_SHARED] = "SHARE", [PH_LAN_DECLINED] = "DECLINE"};
    char *action = (char *)r->line.args[0];
    for (char *each = action; *each; each++)
        *each = (char)toupper((unsigned char)*each);
    if (!r->nodera->lan)
        return ph_refuse(error, "this worker cannot watch for LAN worlds");
    if (!*action || strcmp(action, "LIST") == 0)
        return ph_reply_json(r, ph_lan_sessions_describe(r->nodera->lan));
    int64_t port = ph_arg_number(r, 1, 0);
    for (size_t state = 0; state < PH_COUNT(actions); state++)
        if (strcmp(action, actions[state]) == 0)
            return port == (uint16_t)port && ph_lan_sessions_decide(r->nodera->lan, (uint16_t)port, (ph_lan_state)state)
                       ? ph_reply_ok(r)
                       : ph_refuse(error, "no world is open to LAN on port %lld", (long long)port);
    return ph_refuse(error, "unknown LAN action '%s'", action);
}

static void give_port(ph_request *r, json_t *result) {
    ph_reply(r, "127.0.0.1:%lld", json_integer_value(json_object_get(result, "port")));
}

static int connect_to(ph_request *r, ph_error *error) {
    if (ph_arg_world(r, NULL))
        return ph_refuse(error, "%s session id", *r->line.args[0] ? "malformed" : "missing");
    ph_nodera_tunnel_connect(r->nodera->tunnel, &r->world, ph_request_await(r, give_port));
    return 0;
}

static int disconnect(ph_request *r, ph_error *error) {
    const ph_public_world *v = ph_arg_world(r, NULL) ? NULL : ph_public_world_find(r->nodera, &r->world);
    return !(v && v->is_lan && v->has_row) && ph_nodera_tunnel_disconnect(r->nodera->tunnel, &r->world)
               ? ph_reply_ok(r)
               : ph_refuse(error, "not connected to that world");
}

/* As an HTML form encodes it. */
static void put_field(ph_buf *uri, const char *key, const char *prefix, const char *value) {
    ph_buf_printf(uri, "%s%s=%s", uri->len ? "&" : "nodera:?", key, prefix);
    for (const unsigned char *each = (const unsigned char *)value; *each; each++)
        ph_buf_printf(uri, isalnum(*each) || strchr("-_.* ", *each) ? "%c" : "%%%02X", *each == ' ' ? '+' : *each);
}

static int share_link(ph_request *r, ph_error *error) {
    const ph_public_world *v = ph_arg_world(r, NULL) ? NULL : ph_public_world_find(r->nodera, &r->world);
    if (!v || !v->has_row)
        return ph_refuse(error, "this node does not know that world");
    const ph_services *services = ph_service_monitor_services(r->nodera->monitor);
    char text[PH_SERVICE_ADDR_TEXT_BYTES];
    uint8_t spki[PH_SPKI_BYTES];
    ph_ownership owner;
    ph_buf uri = {0};
    put_field(&uri, "xt", "urn%3Anodera%3A", ph_hex(text, &v->id, sizeof v->id));
    put_field(&uri, "dn", "", *v->name ? v->name : text);
    put_field(&uri, "kind", "", v->is_lan ? "lan" : "world");
    for (const ph_service_addr *each = services->trackers.items;
         each < services->trackers.items + services->trackers.count; each++)
        put_field(&uri, "tr", each->udp ? "udp%3A%2F%2F" : "tcp%3A%2F%2F", ph_service_addr_text(text, each));
    for (size_t i = 0; i < services->rendezvous.count; i++)
        put_field(&uri, "rz", "", ph_service_addr_text(text, &services->rendezvous.items[i]));
    if (ph_public_world_owner(v, &owner)) {
        json_t *key = ph_json_base64(ph_key_spki(spki, owner.world_key));
        put_field(&uri, "pk", "", json_string_value(key));
        json_decref(key);
    }
    put_field(&uri, "host", "", ph_uuid_text(text, &r->nodera->id));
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
