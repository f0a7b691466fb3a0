#include "room/local_node.h"

#include "base/text.h"
#include "config/identity.h"

#include <sodium.h>
#include <uv.h>

enum { DAEMON_PROCESS = 0, OTHER_PROCESSES = 255 };

static bool claim_id(ph_local_node *self, uint8_t process) {
    char text[PH_NODE_ID_TEXT_BYTES];
    self->id = ph_node_id_of(self->keypair.public_key, process);
    self->claim = ph_named_lock_acquire(ph_hex(text, self->id.bytes, PH_NODE_ID_BYTES));
    return self->claim;
}

void ph_local_node_rename(ph_local_node *self, const char *name) {
    uv_passwd_t user;
    bool known = !name && uv_os_get_passwd(&user) == 0;
    ph_text_clean(self->name, sizeof self->name, ph_text_bytes(name ? name : known ? user.username : "player"));
    if (known)
        uv_os_free_passwd(&user);
}

int ph_local_node_open(ph_local_node *self, const char *name, bool daemon, ph_error *error) {
    *self = (ph_local_node){0};
    int status = ph_identity_load(&self->keypair, error);
    if (status)
        return status;
    ph_local_node_rename(self, name);
    if (daemon)
        return claim_id(self, DAEMON_PROCESS) ? 0 : ph_fail(error, PH_ERR_BUSY, "Your daemon is running already.");
    /* A random start, so that a key copied to a second machine seldom meets itself. */
    uint32_t start = randombytes_uniform(OTHER_PROCESSES);
    for (uint32_t i = 0; i < OTHER_PROCESSES; i++)
        if (claim_id(self, (uint8_t)(1 + (start + i) % OTHER_PROCESSES)))
            return 0;
    return ph_fail(error, PH_ERR_BUSY, "You have %d Porthole processes running. Stop some first.", OTHER_PROCESSES);
}

void ph_local_node_close(ph_local_node *self) {
    ph_named_lock_release(self->claim);
    sodium_memzero(&self->keypair, sizeof self->keypair);
    self->claim = NULL;
}
