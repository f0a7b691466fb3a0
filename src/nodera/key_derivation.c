#include "nodera/key_derivation.h"

#include "io/blocking.h"
#include "nodera/internal.h"

#include <sodium.h>

typedef struct ph_key_derivation {
    ph_blocking *blocking;
    ph_key_derived_fn *done;
    void *context;
    LIST_ENTRY(ph_key_derivation) entry;
} derivation;

typedef struct {
    ph_key_material material;
    uint8_t *password;
    size_t password_bytes;
    ph_cipher_key key;
    ph_error error;
} job;

static void derive(void *data) {
    job *j = data;
    j->error.code = ph_cipher_derive(&j->key, &j->material, (ph_bytes){j->password, j->password_bytes}, &j->error);
}

static void finish(derivation *d, const ph_cipher_key *key, const ph_error *error) {
    LIST_REMOVE(d, entry);
    d->done(d->context, key, error);
    free(d);
}

static void on_derived(void *context, void *data) {
    const job *j = data;
    finish(context, j->error.code ? NULL : &j->key, j->error.code ? &j->error : NULL);
}

static void release(void *data) {
    job *j = data;
    sodium_memzero(j->password, j->password_bytes);
    free(j->password);
}

void ph_key_derivation_start(ph_nodera_node *node, const ph_key_material *material, ph_bytes password,
                             ph_key_derived_fn *done, void *context) {
    derivation *d = ph_memdup(&(derivation){.done = done, .context = context}, sizeof *d);
    job j = {.material = *material, .password = ph_memdup(password.data, password.len), .password_bytes = password.len};
    LIST_INSERT_HEAD(&node->key_derivations, d, entry);
    d->blocking = ph_blocking_start(
        node->loop, &(ph_blocking_task){.work = derive, .done = on_derived, .release = release, .context = d}, &j,
        sizeof j);
}

void ph_key_derivations_close(ph_nodera_node *node) {
    for (derivation *d = LIST_FIRST(&node->key_derivations), *next; d; d = next) {
        next = LIST_NEXT(d, entry);
        ph_blocking_close(d->blocking);
        finish(d, NULL, &(ph_error){.code = PH_ERR_CLOSED, .message = "The daemon has stopped."});
    }
}
