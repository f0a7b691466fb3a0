#include "nodera/owner_gossip.h"

#include "base/text.h"
#include "mesh/gossip.h"
#include "nodera/internal.h"
#include "nodera/multi_request.h"
#include "nodera/ownership.h"
#include "nodera/tunnel.h"
#include "nodera/world_keys.h"
#include "nodera/worlds.h"
#include "os/clock.h"
#include "wire/public.h"

/* Nobody waits for the trackers' answers, but they keep a node that is closing alive. */
enum { TRACKER_MS = 2000 };

static const ph_kind *const deletion_kinds[] = {
    [PH_TOMBSTONE] = &ph_kind_world_deletion_gossip, [PH_REVIVAL] = &ph_kind_world_revival_gossip};

static void tell_trackers(ph_nodera_node *node, const ph_kind *kind, const ph_hash *id, ph_bytes object) {
    ph_buf frame = {0};
    ph_put_gossip(&frame, kind, id->bytes, object);
    ph_multi_request_ask_all(ph_multi_request_new(node->loop, TRACKER_MS, &(ph_multi_request_callbacks){0}, NULL),
                             &ph_service_monitor_services(node->monitor)->trackers, &frame);
}

static void pin_ourselves(ph_nodera_node *node, ph_public_world *world, const ph_keypair *key, int64_t created_at) {
    ph_ownership claim;
    if (ph_public_world_is_owned_by(world, node->keypair.public_key) && ph_public_world_claim(world, &claim) &&
        memcmp(claim.world_key, key->public_key, PH_KEY_BYTES) == 0)
        return;
    ph_buf out = {0};
    claim = (ph_ownership){.world = world->id.bytes, .owner = node->id, .created_at = created_at};
    ph_ownership_replace(world, ph_ownership_sign(&out, claim, key, &node->keypair));
    ph_gossip_broadcast(node->mesh, &ph_kind_world_ownership_gossip, &world->id, ph_buf_bytes(&out), NULL);
    ph_buf_free(&out);
}

int ph_owner_claim(ph_nodera_node *node, const ph_hash *id, int64_t created_at, ph_error *error) {
    ph_keypair key;
    ph_public_world *world = ph_registry_get(&node->registry, id);
    int status = ph_world_key_load(id, true, &key, error);
    if (!status && world)
        pin_ourselves(node, world, &key, created_at);
    if (status || ph_public_world_is_deleted(world) ||
        (status = ph_registry_enter(&node->registry, id, PH_WORLD_JOINED, (ph_bytes){0}, ph_unix_ms(), &world, error)))
        return status;
    ph_worlds_save(node, world);
    return 0;
}

bool ph_owner_take_deletion(ph_nodera_node *node, ph_deletion_kind kind, ph_bytes bytes, const ph_peer *from) {
    ph_deletion_record record;
    if (!ph_deletion_record_open(&record, kind, bytes))
        return false;
    ph_hash id = ph_hash_from((ph_bytes){record.world, PH_HASH_BYTES});
    ph_public_world *world = ph_registry_find(&node->registry, &id);
    if (!world || !ph_ownership_take_deletion(world, kind, &record, ph_unix_ms()))
        return false;
    ph_gossip_broadcast(node->mesh, deletion_kinds[kind], &id, bytes, from);
    tell_trackers(node, deletion_kinds[kind], &id, bytes);
    if (kind == PH_REVIVAL) {
        ph_worlds_save(node, world);
    } else {
        ph_nodera_tunnel_disconnect(node, &id);
        if (world->holdings.count)
            ph_worlds_drop(node, &id, (ph_completion){0});
        else
            ph_worlds_withdraw(node, &id);
    }
    char reason[256];
    ph_emit(node->config.events, kind == PH_TOMBSTONE ? "world.deleted" : "world.restored",
            json_pack("{so ss}", "world", ph_json_hex(&id, sizeof id), "reason",
                      ph_text_clean(reason, sizeof reason, record.reason)),
            "The public world %s was %s by its owner.", world->name, kind == PH_TOMBSTONE ? "deleted" : "shared again");
    return true;
}

static int issue(ph_nodera_node *node, const ph_hash *id, ph_deletion_kind kind, ph_bytes reason, ph_error *error) {
    ph_keypair key;
    int status = ph_world_key_load(id, false, &key, error);
    if (status)
        return status;
    ph_public_world *world = ph_registry_get(&node->registry, id);
    if (!world)
        return ph_fail(error, PH_ERR_TOO_LARGE, "this node keeps too many worlds");
    int64_t now = (int64_t)ph_unix_ms();
    pin_ourselves(node, world, &key, now);
    world->added_at = world->added_at ? world->added_at : (uint64_t)now;
    ph_deletion_record record = {
        .world = id->bytes, .issued_at = PH_MAX(now, ph_ownership_last_issued_at(world) + 1), .reason = reason};
    ph_public_world_claim(world, &record.ownership);
    ph_buf out = {0};
    if (!ph_owner_take_deletion(node, kind, ph_deletion_record_sign(&out, kind, record, &key, &node->keypair), NULL))
        status = ph_fail(error, PH_ERR_REFUSED, "this world's last record lies in the future: check the clock");
    ph_buf_free(&out);
    return status;
}

int ph_owner_delete(ph_nodera_node *node, const ph_hash *id, ph_bytes reason, size_t *told, ph_error *error) {
    *told = 0;
    if (ph_public_world_is_deleted(ph_registry_find(&node->registry, id)))
        return 0;
    for (const ph_peer *peer = NULL; (peer = ph_mesh_next(node->mesh, peer));)
        *told += ph_peer_is_member(peer);
    return issue(node, id, PH_TOMBSTONE, reason, error);
}

int ph_owner_revive(ph_nodera_node *node, const ph_hash *id, ph_error *error) {
    return ph_public_world_is_deleted(ph_registry_find(&node->registry, id))
               ? issue(node, id, PH_REVIVAL, ph_text_bytes("shared again by its owner"), error)
               : 0;
}

void ph_owner_take_grant(ph_nodera_node *node, const ph_hash *id, ph_bytes grant, const ph_peer *from) {
    ph_public_world *world = ph_registry_find(&node->registry, id);
    if (ph_ownership_is_known(world) && ph_public_world_is_kept(world) &&
        ph_gossip_take_grant(node->mesh, &world->grants, grant, from))
        ph_worlds_save(node, world);
}

void ph_owner_show(const ph_public_world *world, ph_peer *peer) {
    ph_gossip_send(peer, &ph_kind_world_ownership_gossip, &world->id, ph_buf_bytes(&world->claim));
    for (ph_deletion_kind kind = PH_TOMBSTONE; kind <= PH_REVIVAL; kind++)
        ph_gossip_send(peer, deletion_kinds[kind], &world->id, ph_buf_bytes(&world->deletions[kind]));
    if (world->seal.len == PH_SEAL_BYTES)
        ph_peer_send(peer, &ph_kind_seal,
                     &(ph_seal){.world = world->id.bytes,
                                .manifest = world->seal.data,
                                .signature = {world->seal.data + PH_HASH_BYTES, PH_SIGNATURE_BYTES}});
}

/* A claim that comes after a copy could then delete it. So unless the copy names its author, it must come from one of
 * the world's holders. */
static bool may_name_owner(const ph_public_world *world, const ph_peer *peer) {
    for (size_t i = 0; i < world->holder_count; i++)
        if (ph_node_id_equal(&world->holders[i], ph_peer_id(peer)))
            return true;
    return world->has_author || (!world->holdings.count && world->role != PH_WORLD_HOSTED);
}

static void take_claim(ph_nodera_node *node, const ph_hash *id, ph_bytes claim, const ph_peer *from) {
    ph_public_world *world = ph_registry_get(&node->registry, id);
    if (!world || !may_name_owner(world, from) || !ph_ownership_take_claim(world, claim))
        return;
    ph_gossip_broadcast(node->mesh, &ph_kind_world_ownership_gossip, id, claim, from);
    ph_worlds_save(node, world);
}

static void on_gossip(void *context, ph_peer *peer, const ph_message *message) {
    ph_gossip gossip;
    if (!ph_gossip_open(&gossip, message))
        return;
    ph_hash id = ph_hash_from(gossip.world);
    if (message->kind == &ph_kind_world_grant_gossip)
        ph_owner_take_grant(context, &id, gossip.object, peer);
    else if (message->kind == &ph_kind_world_ownership_gossip)
        take_claim(context, &id, gossip.object, peer);
    else
        ph_owner_take_deletion(context, message->kind == deletion_kinds[PH_REVIVAL] ? PH_REVIVAL : PH_TOMBSTONE,
                               gossip.object, peer);
}

static const ph_handler handlers[] = {{&ph_kind_world_grant_gossip, on_gossip},
                                      {&ph_kind_world_ownership_gossip, on_gossip},
                                      {&ph_kind_world_deletion_gossip, on_gossip},
                                      {&ph_kind_world_revival_gossip, on_gossip},
                                      {0}};
const ph_mesh_observer ph_owner_gossip_observer = {.handlers = handlers};
