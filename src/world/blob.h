/* A file as the pieces of one of Nodera's manifests, and back. These calls block; see world/store.h. */
#pragma once

#include "world/archives.h"
#include "world/cipher.h"
#include "world/progress.h"

typedef struct {
    int fd;
    const ph_cipher_key *key; /* NULL leaves it in the clear */
    /* Set `version`, and with a key its material. Cutting fills in the rest, but for `lane`. The caller frees the
     * pieces. */
    ph_manifest manifest;
} ph_blob;

/* Stores the pieces, and needs a pin. The cuts are Nodera's, but inside an archive's files of over 1 MiB, where they
 * follow the content. */
int ph_blob_cut(ph_store *store, ph_blob *blob, ph_progress *progress, ph_error *error);

typedef int ph_blob_sink(void *context, ph_bytes part, ph_error *error);
/* Gives the pieces in order. With a key an encrypted one is opened; PH_ERR_WRONG_PASSWORD if that fails. */
int ph_blob_read(ph_store *store, const ph_manifest *manifest, const ph_cipher_key *key, ph_blob_sink *sink,
                 void *context, ph_progress *progress, ph_error *error);
/* Writes it to a file as it is stored, sealed if it has a password. */
int ph_blob_write(ph_store *store, const ph_manifest *manifest, int fd, ph_progress *progress, ph_error *error);
