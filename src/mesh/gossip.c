#include "mesh/gossip.h"

void ph_gossip_send(ph_peer *to, const ph_kind *kind, const ph_hash *world, ph_bytes object) {
    if (!object.len)
        return;
    ph_buf frame = {0};
    ph_put_gossip(&frame, kind, world->bytes, object);
    ph_peer_send_frame(to, ph_buf_bytes(&frame), false);
    ph_buf_free(&frame);
}

void ph_gossip_broadcast(ph_mesh *mesh, const ph_kind *kind, const ph_hash *world, ph_bytes object,
                         const ph_peer *from) {
    ph_buf frame = {0};
    ph_put_gossip(&frame, kind, world->bytes, object);
    ph_mesh_broadcast_frame(mesh, ph_buf_bytes(&frame), from);
    ph_buf_free(&frame);
}

const ph_grant_entry *ph_gossip_take_grant(ph_mesh *mesh, ph_grants *grants, ph_bytes grant, const ph_peer *from) {
    const ph_grant_entry *entry = ph_grants_apply(grants, grant);
    if (entry)
        ph_gossip_broadcast(mesh, &ph_kind_world_grant_gossip, &grants->world, grant, from);
    return entry;
}

void ph_gossip_send_grants(ph_peer *to, const ph_grants *grants) {
    for (size_t i = 0; i < grants->count; i++)
        ph_gossip_send(to, &ph_kind_world_grant_gossip, &grants->world,
                       (ph_bytes){grants->entries[i].bytes, grants->entries[i].len});
}
