#include "world/world_use.h"

#include "os/home.h"
#include "world/db.h"

enum { CLOSING_MS = 2000, POLL_MS = 20 };

struct ph_world_use {
    ph_file_lock *lock;
};

static uint64_t slot_of(const ph_hash *world) {
    return PH_SLOT_WORLDS + ph_load_be(world->bytes, 7);
}

ph_world_use *ph_world_use_begin(const ph_hash *world) {
    ph_world_use *use = ph_alloc(sizeof *use);
    char *path = ph_home_path(PH_HOME_DATA, "store/lock");
    if (ph_file_lock_open(&use->lock, path, true) == 0)
        ph_file_lock_take(use->lock, slot_of(world), false);
    free(path);
    return use;
}

void ph_world_use_end(ph_world_use *use) {
    if (use)
        ph_file_lock_close(use->lock);
    free(use);
}

int ph_world_check_unused(ph_store *store, const ph_world *world, ph_error *error) {
    for (int waited_ms = 0; ph_file_lock_take(store->lock, slot_of(&world->id), true) == UV_EAGAIN;
         waited_ms += POLL_MS) {
        if (waited_ms >= CLOSING_MS)
            return ph_fail_because(error, PH_ERR_REFUSED, "world_in_use",
                                   "%s is being hosted or joined on this computer, so nothing was changed. Leave its "
                                   "room first.",
                                   world->name);
        uv_sleep(POLL_MS);
    }
    ph_file_lock_release(store->lock, slot_of(&world->id));
    return 0;
}
