#include "world/use.h"

#include "config/identity.h"
#include "os/clock.h"
#include "wire/objects.h"
#include "world/grants.h"
#include "world/lineage.h"
#include "world/lookup.h"

static int check_may_host(ph_store *store, const ph_world *world, const ph_keypair *key, ph_error *error) {
    ph_grants grants = ph_grants_of(world);
    int status = ph_grants_load(store, &grants, error);
    if (!status && ph_grants_room_role(&grants, key->public_key) < PH_GRANT_OPERATOR)
        status = ph_fail(error, PH_ERR_REFUSED, "Only those whom the world's owner lets host can choose its version.");
    ph_grants_free(&grants);
    return status;
}

int ph_world_use(ph_store *store, const ph_world *world, const char *version, const char *user_name, ph_head *chosen,
                 ph_head *made, ph_error *error) {
    ph_keypair key;
    ph_version found;
    int status = ph_version_lookup(store, world, version, &found, error);
    if (status || (status = ph_identity_load(&key, error)) || (status = check_may_host(store, world, &key, error)))
        return status;
    *chosen = found.head;
    return ph_lineage_choose(store, &chosen->id, &key, user_name, ph_unix_ms(), made, error);
}
