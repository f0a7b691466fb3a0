/* Signed objects that go from member to member, in rooms and among Nodera's peers alike. Each is passed on when it is
 * first accepted, and so comes to rest. */
#pragma once

#include "mesh/mesh.h"
#include "world/grants.h"

/* An empty object is not sent. */
void ph_gossip_send(ph_peer *to, const ph_kind *kind, const ph_hash *world, ph_bytes object);
/* To every member but `from`, which may be NULL. */
void ph_gossip_broadcast(ph_mesh *mesh, const ph_kind *kind, const ph_hash *world, ph_bytes object,
                         const ph_peer *from);

/* As ph_grants_apply, and passes on a grant that is accepted. */
const ph_grant_entry *ph_gossip_take_grant(ph_mesh *mesh, ph_grants *grants, ph_bytes grant, const ph_peer *from);
void ph_gossip_send_grants(ph_peer *to, const ph_grants *grants);
