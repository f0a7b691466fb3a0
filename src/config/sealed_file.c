#include "config/sealed_file.h"

#include "base/text.h"
#include "os/file.h"

#include <sodium.h>

static const char MAGIC[] = "porthole identity\n";

/* The format fixes the cost: Argon2id with 3 passes over 128 MiB, which takes under a second. */
enum { FORMAT = 1, PASSES = 3, MEMORY_BYTES = 128 << 20 };

typedef struct {
    char magic[sizeof MAGIC - 1];
    uint8_t format, salt[crypto_pwhash_SALTBYTES], nonce[crypto_secretbox_NONCEBYTES];
} header;

static int derive(uint8_t key[crypto_secretbox_KEYBYTES], const char *passphrase, const header *h, ph_error *error) {
    char *copy = ph_strdup(passphrase), *word = ph_text_trim(copy);
    int status = 0;
    if (!*word)
        status = ph_fail_because(error, PH_ERR_USAGE, "no_passphrase", "A passphrase is needed.");
    else if (crypto_pwhash(key, crypto_secretbox_KEYBYTES, word, strlen(word), h->salt, PASSES, MEMORY_BYTES,
                           crypto_pwhash_ALG_ARGON2ID13))
        status = ph_fail(error, PH_ERR_FAILED, "Using a passphrase takes 128 MiB of memory, and that is not free.");
    sodium_memzero(copy, strlen(passphrase));
    free(copy);
    return status;
}

int ph_sealed_file_create(const char *path, const char *passphrase, ph_bytes content, ph_error *error) {
    header h = {.format = FORMAT};
    uint8_t key[crypto_secretbox_KEYBYTES];
    memcpy(h.magic, MAGIC, sizeof h.magic);
    randombytes_buf(h.salt, sizeof h.salt);
    randombytes_buf(h.nonce, sizeof h.nonce);
    size_t len = sizeof h + crypto_secretbox_MACBYTES + content.len;
    if (len > PH_SEALED_MAX_BYTES)
        return ph_fail(error, PH_ERR_TOO_LARGE, "%s would be over the limit of 64 MiB.", path);
    int status = derive(key, passphrase, &h, error);
    if (status)
        return status;
    uint8_t *sealed = memcpy(ph_alloc(len), &h, sizeof h);
    crypto_secretbox_easy(sealed + sizeof h, content.data, content.len, h.nonce, key);
    sodium_memzero(key, sizeof key);
    status = ph_file_create(path, (ph_bytes){sealed, len}, error);
    free(sealed);
    return status;
}

static int unseal(ph_bytes file, const char *path, const char *passphrase, ph_buf *content, ph_error *error) {
    header h = {0};
    uint8_t key[crypto_secretbox_KEYBYTES];
    ph_reader reader = ph_reader_of(file.data, file.len);
    ph_read_into(&reader, &h, sizeof h);
    if (reader.failed || memcmp(h.magic, MAGIC, sizeof h.magic) != 0)
        return ph_fail(error, PH_ERR_MALFORMED, "%s is not an identity that Porthole has exported.", path);
    if (h.format > FORMAT)
        return ph_fail(error, PH_ERR_TOO_NEW, "%s was written by a newer Porthole. Update this one.", path);
    int status = derive(key, passphrase, &h, error);
    if (!status &&
        crypto_secretbox_open_easy(ph_buf_reserve(content, reader.len + 1), reader.data, reader.len, h.nonce, key))
        status = ph_fail(error, PH_ERR_WRONG_PASSWORD,
                         "That is not the passphrase of %s, or the file is damaged. Nothing was changed.", path);
    if (!status)
        content->len += reader.len - crypto_secretbox_MACBYTES;
    sodium_memzero(key, sizeof key);
    return status;
}

int ph_sealed_file_read(const char *path, const char *passphrase, ph_buf *content, ph_error *error) {
    ph_buf file = {0};
    int status = ph_file_read(path, PH_SEALED_MAX_BYTES, &file, error);
    if (!status)
        status = unseal(ph_buf_bytes(&file), path, passphrase, content, error);
    ph_buf_free(&file);
    return status;
}
