/* The verbs that only look. The mod searches these answers for words, so the order of keys matters: every name that a
 * stranger chose comes after the keys that it could pose as. */
#include "base/text.h"
#include "control/internal.h"
#include "mesh/placement.h"
#include "nodera/fetch.h"
#include "nodera/lan_sessions.h"

#include <math.h>

typedef struct {
    uint64_t held_pieces, held_bytes, row_pieces, row_held;
} sums;

static void set(json_t *object, const char *key, uint64_t number) {
    json_object_set_new(object, key, json_integer((json_int_t)(number & INT64_MAX)));
}

static json_t *uuid_json(const ph_node_id *id) {
    char text[PH_UUID_TEXT_BYTES];
    return json_string(ph_uuid_text(text, id));
}

static json_t *name_json(const ph_public_world *world) {
    return *world->name ? ph_json_text(world->name) : ph_json_hex(&world->id, sizeof world->id);
}

static json_t *world_key_json(const ph_public_world *world) {
    ph_ownership owner;
    uint8_t spki[PH_SPKI_BYTES];
    return ph_public_world_claim(world, &owner) ? ph_json_base64(ph_key_spki(spki, owner.world_key)) : json_string("");
}

static size_t count_holdings(const ph_public_world *world, sums *total) {
    size_t regions = 0;
    for (size_t i = 0; i < world->holdings.count; i++) {
        const ph_held_version *each = &world->holdings.versions[i];
        size_t held = ph_bitmap_count(ph_buf_bytes(&each->bitmap));
        total->held_pieces += held;
        total->held_bytes += each->row.bytes * held / each->row.pieces;
        regions += each->is_newest_whole && strcmp(each->row.lane, PH_ARCHIVE_LANE) != 0;
    }
    return regions;
}

static bool is_ours(const ph_nodera_node *node, const ph_public_world *world) {
    return ph_public_world_is_owned_by(world, ph_nodera_node_keypair(node)->public_key);
}

static json_t *row_json(const ph_nodera_node *node, const ph_public_world *world, uint64_t now_ms, sums *total) {
    const ph_held_version *version = ph_public_world_newest(world, PH_ARCHIVE_LANE, false);
    const ph_archive_row *newest = version ? &version->row : NULL;
    const char *game = ph_public_world_game(world, now_ms);
    uint64_t copies = world->holder_count + (newest && newest->held == PH_HELD_WHOLE);
    ph_buf bitmap = {0};
    if (newest)
        ph_world_fetch_bitmap(node, version, &bitmap);
    size_t held = ph_bitmap_count(ph_buf_bytes(&bitmap));
    ph_buf_free(&bitmap);
    total->row_pieces += newest ? newest->pieces : 0;
    total->row_held += held;
    int asked = -1, accepted = 0;
    ph_nodera_node_announced(node, &world->id, &asked, &accepted);
    json_t *row = json_pack("{so sI so so si si sb sb sb so}", "world_id", ph_json_hex(&world->id, sizeof world->id),
                            "players", (json_int_t)(now_ms < world->players_until ? world->players : -1), "mc_route",
                            ph_json_text(game                             ? game
                                         : world->role == PH_WORLD_HOSTED ? ""
                                                                          : world->game_elsewhere),
                            "checksum", ph_json_hex(newest ? &newest->root : NULL, newest ? PH_HASH_BYTES : 0),
                            "listed_on_trackers", accepted, "announced_to_trackers", asked, "seeding",
                            world->role != PH_WORLD_HOSTED, "connected", now_ms < world->connected_until, "owned",
                            is_ours(node, world), "world_public_key", world_key_json(world));
    set(row, "added_at", world->added_at);
    set(row, "updated_at", world->updated_at);
    set(row, "total_bytes", newest ? newest->bytes : 0);
    set(row, "version", newest ? newest->version : 0);
    set(row, "piece_count", newest ? newest->pieces : 0);
    set(row, "pieces_held", held);
    set(row, "seeders", world->holder_count);
    set(row, "backup_copies", copies);
    set(row, "backup_copies_wanted", PH_MIN(PH_PLACEMENT_COPIES, world->holder_count + 1));
    set(row, "loss_risk_permille", (uint64_t)lround(1000 * pow(0.65, (double)copies)));
    set(row, "regions_held", count_holdings(world, total));
    set(row, "retention_deadline", world->retention_deadline);
    json_object_set_new(row, "name", name_json(world));
    return row;
}

static json_t *services_json(const ph_nodera_node *node, const ph_service_list *list) {
    json_t *all = json_array();
    for (const ph_service_addr *each = list->items; each < list->items + list->count; each++) {
        int latency_ms = ph_nodera_node_latency_ms(node, each);
        json_array_append_new(all, json_pack("{so si ss sb si}", "host", ph_json_text(each->host), "port", each->port,
                                             "scheme", each->udp ? "udp" : "tcp", "reachable", latency_ms >= 0,
                                             "latency_ms", latency_ms));
    }
    return all;
}

static json_t *peers_json(const ph_net *net) {
    json_t *all = json_array();
    for (const ph_peer *peer = NULL; (peer = ph_mesh_next(ph_net_mesh(net), peer));) {
        const ph_net_peer *info = ph_net_describe(net, peer);
        json_t *one =
            json_pack("{so so ss ss}", "node_id", uuid_json(ph_peer_id(peer)), "route", ph_json_text(info->route),
                      "path", ph_peer_is_relayed(peer) ? "relayed" : "direct", "client", "");
        set(one, "up_bytes_per_sec", info->sent_per_second);
        set(one, "down_bytes_per_sec", info->received_per_second);
        set(one, "total_up_bytes", info->sent_bytes);
        set(one, "total_down_bytes", info->received_bytes);
        json_array_append_new(all, one);
    }
    return all;
}

json_t *ph_control_state(const ph_control *control) {
    const ph_nodera_node *node = control->node;
    const ph_net *net = ph_nodera_node_net(node);
    const ph_services *services = ph_nodera_node_services(node);
    const ph_net_totals *traffic = ph_net_counters(net);
    json_t *rows = json_array();
    sums total = {0};
    size_t cursor = 0;
    for (const ph_public_world *world; (world = ph_registry_next(ph_nodera_node_registry(node), &cursor));)
        if (ph_public_world_is_kept(world))
            json_array_append_new(rows, row_json(node, world, uv_now(control->loop), &total));
    json_t *state = json_pack(
        "{ss* so ss ss sb so s[s] so so so sb sb s{si si si si si si si s{}}}", "test_role", control->test_role,
        "node_id", uuid_json(ph_nodera_node_id(node)), "worker_version", PORTHOLE_VERSION, "client", PH_CONTROL_CLIENT,
        "is_gateway", ph_node_id_equal(ph_mesh_gateway(ph_net_mesh(net)), ph_nodera_node_id(node)), "self_route",
        ph_json_text(ph_net_route(net)), "roles", "FULL_ARCHIVE", "trackers", services_json(node, &services->trackers),
        "rendezvous", services_json(node, &services->rendezvous), "telemetry", ph_control_telemetry(),
        "transfers_paused", ph_nodera_node_budget(node)->paused, "daemon_up", true, "validation", "active_regions", 0,
        "proposals_sent", 0, "votes_cast", 0, "votes_received", 0, "committee_commits", 0, "fallback_commits", 0,
        "divergences", 0, "region_roots");
    set(state, "uptime_seconds", (uv_now(control->loop) - control->started_ms) / 1000);
    set(state, "maintained_pieces", total.held_pieces);
    set(state, "maintained_bytes", total.held_bytes);
    set(state, "total_sent_bytes", traffic->sent_bytes);
    set(state, "total_received_bytes", traffic->received_bytes);
    set(state, "total_chunks", total.row_pieces);
    set(state, "share_ratio_permille",
        traffic->received_bytes ? traffic->sent_bytes * 1000 / traffic->received_bytes : 0);
    set(state, "availability_permille", total.row_pieces ? total.row_held * 1000 / total.row_pieces : 1000);
    set(state, "refused_connections", traffic->refused);
    json_object_set_new(state, "connected_worlds", rows);
    json_object_set_new(state, "peers", peers_json(net));
    json_object_set_new(state, "lan", ph_lan_sessions_describe(node));
    return state;
}

static int probe(ph_control_request *r, ph_error *error PH_UNUSED) {
    return ph_reply(r, "2 " PORTHOLE_VERSION);
}

static int state(ph_control_request *r, ph_error *error PH_UNUSED) {
    return ph_reply_json(r, ph_control_state(r->control));
}

/* Nodera's own answer to this verb is always empty. */
static int status(ph_control_request *r, ph_error *error PH_UNUSED) {
    return ph_reply_json(r, json_object());
}

static int worlds(ph_control_request *r, ph_error *error PH_UNUSED) {
    json_t *rows = json_array();
    size_t cursor = 0;
    for (const ph_public_world *world; (world = ph_registry_next(ph_nodera_node_registry(r->node), &cursor));)
        if (ph_public_world_is_announced(world))
            json_array_append_new(
                rows, json_pack("{so so ss sb so sI sI}", "world_id", ph_json_hex(&world->id, sizeof world->id), "name",
                                name_json(world), "role", world->role == PH_WORLD_HOSTED ? "shared" : "supported",
                                "owned", is_ours(r->node, world), "world_public_key", world_key_json(world), "added_at",
                                (json_int_t)world->added_at, "updated_at", (json_int_t)world->updated_at));
    return ph_reply_json(r, json_pack("{so}", "worlds", rows));
}

static int pieces(ph_control_request *r, ph_error *error) {
    const ph_public_world *world = ph_arg_known_world(r);
    const ph_held_version *version = ph_public_world_newest(world, PH_ARCHIVE_LANE, false);
    if (!world || !version)
        return ph_refuse(error, "no piece data for world");
    const ph_archive_row *newest = &version->row;
    ph_buf bitmap = {0};
    ph_world_fetch_bitmap(r->node, version, &bitmap);
    json_t *holders = json_array();
    for (size_t i = 0; i < world->holder_count; i++)
        json_array_append_new(holders, uuid_json(&world->holders[i]));
    json_t *answer = json_pack("{so so so so}", "world_id", ph_json_hex(&world->id, sizeof world->id), "manifest_root",
                               ph_json_hex(&newest->root, PH_HASH_BYTES), "held_bitmap",
                               ph_json_base64(ph_buf_bytes(&bitmap)), "holders", holders);
    set(answer, "version", newest->version);
    set(answer, "piece_count", newest->pieces);
    set(answer, "held_count", ph_bitmap_count(ph_buf_bytes(&bitmap)));
    set(answer, "total_bytes", newest->bytes);
    ph_buf_free(&bitmap);
    return ph_reply_json(r, answer);
}

const ph_verb ph_state_verbs[] = {{"PROBE", probe},   {"STATE", state},   {"STATUS", status},
                                  {"WORLDS", worlds}, {"PIECES", pieces}, {0}};
