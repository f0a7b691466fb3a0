#include "nodera/ownership.h"

#include "base/text.h"
#include "nodera/multi_request.h"
#include "nodera/registry_store.h"
#include "nodera/tunnel.h"
#include "os/clock.h"
#include "wire/public.h"

enum { MAX_AHEAD_MS = 300000, TRACKER_MS = 2000 };

static const ph_kind *const decree_kinds[] = {
    [PH_TOMBSTONE] = &ph_kind_world_deletion_gossip, [PH_REVIVAL] = &ph_kind_world_revival_gossip};

bool ph_public_world_pin(ph_public_world *v, ph_bytes bytes) {
    ph_ownership claim;
    if (v->claim.len || !ph_ownership_open(&claim, bytes) || memcmp(claim.world, &v->id, PH_HASH_BYTES) != 0)
        return false;
    ph_buf_put(&v->claim, bytes.data, bytes.len);
    ph_grants_free(&v->grants);
    v->grants = (ph_grants){.world = v->id, .owner = claim.owner};
    memcpy(v->grants.owner_key, claim.owner_key, PH_KEY_BYTES);
    return true;
}

bool ph_public_world_owner(const ph_public_world *v, ph_ownership *claim) {
    return v && ph_canonical_decode(ph_ownership_schema(), claim, ph_buf_bytes(&v->claim), NULL);
}

bool ph_public_world_is_ours(const ph_nodera_node *s, const ph_public_world *v) {
    ph_ownership claim;
    return ph_public_world_owner(v, &claim) && memcmp(claim.owner_key, s->keypair.public_key, PH_KEY_BYTES) == 0;
}

static void spread(ph_nodera_node *s, const ph_kind *kind, const ph_public_world *v, ph_bytes object,
                   const ph_peer *from) {
    static const ph_multi_request_callbacks unheard = {0};
    ph_buf frame = {0};
    ph_put_gossip(&frame, kind, v->id.bytes, object);
    ph_mesh_broadcast_frame(s->mesh, ph_buf_bytes(&frame), from);
    if (kind == decree_kinds[PH_TOMBSTONE] || kind == decree_kinds[PH_REVIVAL])
        ph_multi_request_ask_all(ph_multi_request_new(s->loop, TRACKER_MS, &unheard, NULL),
                                 &ph_service_monitor_services(s->monitor)->trackers, &frame);
    ph_buf_free(&frame);
}

static void pin_ourselves(ph_nodera_node *s, ph_public_world *v, const ph_keypair *key, int64_t created_at) {
    ph_ownership claim;
    if (ph_public_world_is_ours(s, v) && ph_public_world_owner(v, &claim) &&
        memcmp(claim.world_key, key->public_key, PH_KEY_BYTES) == 0)
        return;
    ph_buf out = {0};
    v->claim.len = v->decrees[PH_TOMBSTONE].len = v->decrees[PH_REVIVAL].len = v->seal.len = 0;
    ph_public_world_pin(
        v, ph_ownership_sign(&out, (ph_ownership){.world = v->id.bytes, .owner = s->id, .created_at = created_at}, key,
                             &s->keypair));
    spread(s, &ph_kind_world_ownership_gossip, v, ph_buf_bytes(&out), NULL);
    ph_buf_free(&out);
}

int ph_world_owner_claim(ph_nodera_node *s, const ph_hash *id, int64_t created_at, ph_error *error) {
    ph_keypair key;
    ph_public_world *v = ph_public_world_get(s, id);
    int status = ph_world_key_load(id, true, &key, error);
    if (!status && v)
        pin_ourselves(s, v, &key, created_at);
    if (status || ph_public_world_is_deleted(v) || (status = ph_public_world_enter(s, id, (ph_bytes){0}, &v, error)))
        return status;
    ph_public_world_changed(s, v);
    return 0;
}

static int64_t last_issued_at(const ph_public_world *v) {
    ph_deletion_record decree;
    for (ph_deletion_kind which = PH_TOMBSTONE; which <= PH_REVIVAL; which++)
        if (ph_deletion_record_open(&decree, which, ph_buf_bytes(&v->decrees[which])))
            return decree.issued_at;
    return INT64_MIN;
}

bool ph_world_owner_take_deletion_record(ph_nodera_node *s, ph_deletion_kind which, ph_bytes bytes,
                                         const ph_peer *from) {
    ph_deletion_record decree;
    ph_ownership owner;
    if (!ph_deletion_record_open(&decree, which, bytes))
        return false;
    ph_hash id = ph_hash_from((ph_bytes){decree.world, PH_HASH_BYTES});
    ph_public_world *v = ph_public_world_find(s, &id);
    if (!ph_public_world_owner(v, &owner) || memcmp(owner.world_key, decree.ownership.world_key, PH_KEY_BYTES) != 0 ||
        memcmp(owner.owner_key, decree.ownership.owner_key, PH_KEY_BYTES) != 0 ||
        decree.issued_at > (int64_t)ph_unix_ms() + MAX_AHEAD_MS || decree.issued_at <= last_issued_at(v) ||
        (which == PH_TOMBSTONE && ph_public_world_is_deleted(v)))
        return false;
    v->decrees[PH_TOMBSTONE].len = v->decrees[PH_REVIVAL].len = 0;
    ph_buf_put(&v->decrees[which], bytes.data, bytes.len);
    spread(s, decree_kinds[which], v, bytes, from);
    if (which == PH_TOMBSTONE) {
        ph_nodera_tunnel_disconnect(s->tunnel, &id);
        ph_public_world_leave(s, v, v->archive_count != 0);
    } else {
        ph_public_world_changed(s, v);
    }
    char reason[256];
    ph_emit(s->config.events, which == PH_TOMBSTONE ? "world.deleted" : "world.restored",
            json_pack("{so ss}", "world", ph_json_hex(&id, sizeof id), "reason",
                      ph_text_clean(reason, sizeof reason, decree.reason)),
            "The public world %s was %s by its owner.", v->name, which == PH_TOMBSTONE ? "deleted" : "shared again");
    return true;
}

int ph_world_owner_decree(ph_nodera_node *s, const ph_hash *id, ph_deletion_kind which, ph_bytes reason, size_t *told,
                          ph_error *error) {
    *told = 0;
    if (ph_public_world_is_deleted(ph_public_world_find(s, id)) == (which == PH_TOMBSTONE))
        return 0;
    ph_keypair key;
    int status = ph_world_key_load(id, false, &key, error);
    if (status)
        return status;
    ph_public_world *v = ph_public_world_get(s, id);
    if (!v)
        return ph_fail(error, PH_ERR_TOO_LARGE, "this node keeps too many worlds");
    int64_t now = (int64_t)ph_unix_ms();
    pin_ourselves(s, v, &key, now);
    v->added_at = v->added_at ? v->added_at : (uint64_t)now;
    ph_deletion_record decree = {.world = id->bytes, .issued_at = PH_MAX(now, last_issued_at(v) + 1), .reason = reason};
    ph_public_world_owner(v, &decree.ownership);
    ph_buf out = {0};
    if (!ph_world_owner_take_deletion_record(s, which, ph_deletion_record_sign(&out, which, decree, &key, &s->keypair),
                                             NULL))
        status = ph_fail(error, PH_ERR_REFUSED, "this world's last record lies in the future: check the clock");
    ph_buf_free(&out);
    for (const ph_peer *peer = NULL; (peer = ph_mesh_next(s->mesh, peer));)
        *told += ph_peer_is_member(peer);
    return status;
}

void ph_world_owner_take_grant(ph_nodera_node *s, const ph_hash *id, ph_bytes grant, const ph_peer *from) {
    ph_public_world *v = ph_public_world_find(s, id);
    if (!v || !v->claim.len || !v->has_row || !ph_grants_apply(&v->grants, grant))
        return;
    spread(s, &ph_kind_world_grant_gossip, v, grant, from);
    ph_public_world_changed(s, v);
}

static void show(ph_peer *peer, const ph_kind *kind, const ph_public_world *v, const ph_buf *object) {
    ph_buf frame = {0};
    ph_put_gossip(&frame, kind, v->id.bytes, ph_buf_bytes(object));
    if (object->len)
        ph_peer_send_frame(peer, ph_buf_bytes(&frame), false);
    ph_buf_free(&frame);
}

void ph_world_owner_show(const ph_public_world *v, ph_peer *peer) {
    show(peer, &ph_kind_world_ownership_gossip, v, &v->claim);
    for (ph_deletion_kind which = PH_TOMBSTONE; which <= PH_REVIVAL; which++)
        show(peer, decree_kinds[which], v, &v->decrees[which]);
    if (v->seal.len == PH_SEAL_BYTES)
        ph_peer_send(peer, &ph_kind_seal,
                     &(ph_seal){.world = v->id.bytes,
                                .manifest = v->seal.data,
                                .signature = {v->seal.data + PH_HASH_BYTES, PH_SIGNATURE_BYTES}});
}

static void put_sealed_text(ph_buf *out, const ph_hash *world, const uint8_t *seal) {
    ph_buf_printf(out, "porthole seal 1");
    ph_buf_put(out, world, sizeof *world);
    ph_buf_put(out, seal, PH_HASH_BYTES);
}

void ph_seal_sign(uint8_t seal[PH_SEAL_BYTES], const ph_hash *world, ph_bytes manifest, const ph_keypair *world_key) {
    ph_buf text = {0};
    ph_sha256(seal, manifest.data, manifest.len);
    put_sealed_text(&text, world, seal);
    ph_sign(seal + PH_HASH_BYTES, ph_buf_bytes(&text), world_key);
    ph_buf_free(&text);
}

bool ph_seal_holds(const uint8_t seal[PH_SEAL_BYTES], const ph_public_world *v) {
    ph_ownership owner;
    ph_buf text = {0};
    put_sealed_text(&text, &v->id, seal);
    bool holds =
        ph_public_world_owner(v, &owner) && ph_verify(seal + PH_HASH_BYTES, ph_buf_bytes(&text), owner.world_key);
    ph_buf_free(&text);
    return holds;
}

/* A claim that comes after a copy, from whoever, could then delete it. So it must come from one of the holders. */
static bool may_name_owner(const ph_public_world *v, const ph_peer *peer) {
    for (size_t i = 0; i < v->holder_count; i++)
        if (ph_node_id_equal(&v->holders[i], ph_peer_id(peer)))
            return true;
    return !v->archive_count && !v->hosted;
}

static void on_gossip(void *context, ph_peer *peer, const ph_message *message) {
    ph_nodera_node *s = context;
    ph_gossip gossip;
    if (!ph_gossip_open(&gossip, message))
        return;
    ph_hash id = ph_hash_from(gossip.world);
    if (message->kind == &ph_kind_world_grant_gossip) {
        ph_world_owner_take_grant(s, &id, gossip.object, peer);
    } else if (message->kind != &ph_kind_world_ownership_gossip) {
        ph_world_owner_take_deletion_record(s, message->kind == decree_kinds[PH_REVIVAL] ? PH_REVIVAL : PH_TOMBSTONE,
                                            gossip.object, peer);
    } else {
        ph_public_world *v = ph_public_world_get(s, &id);
        if (!v || !may_name_owner(v, peer) || !ph_public_world_pin(v, gossip.object))
            return;
        spread(s, message->kind, v, gossip.object, peer);
        ph_public_world_changed(s, v);
    }
}

const ph_mesh_observer ph_world_owner_observer = {.handlers =
                                                      (const ph_handler[]){{&ph_kind_world_grant_gossip, on_gossip},
                                                                           {&ph_kind_world_ownership_gossip, on_gossip},
                                                                           {&ph_kind_world_deletion_gossip, on_gossip},
                                                                           {&ph_kind_world_revival_gossip, on_gossip},
                                                                           {0}}};
