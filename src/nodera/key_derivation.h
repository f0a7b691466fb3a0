/* A password's key, derived on a thread of its own: a stranger's manifest can make that take many seconds. */
#pragma once

#include "nodera/node.h"
#include "world/cipher.h"

/* Called once, from the loop or from ph_key_derivations_close. `key` is NULL after an error, and lasts for the call. */
typedef void ph_key_derived_fn(void *context, const ph_cipher_key *key, const ph_error *error);

void ph_key_derivation_start(ph_nodera_node *node, const ph_key_material *material, ph_bytes password,
                             ph_key_derived_fn *done, void *context);
void ph_key_derivations_close(ph_nodera_node *node);
