#include "config/identity.h"

#include "base/text.h"
#include "os/file.h"
#include "os/home.h"

#include <sodium.h>
#include <stdio.h>

/* One line: "porthole-key", the format's version, the seed, and the public key, which shows damage to the seed. */
#define FORMAT_VERSION "1"

#define FILE_NAME "identity.key"
enum { MAX_FILE_BYTES = 4096 };

static int write_key(const ph_keypair *pair, bool replace, ph_error *error) {
    char seed[65], public_key[65], *path = ph_home_path(PH_HOME_DATA, FILE_NAME);
    char *line = ph_format("porthole-key " FORMAT_VERSION " %s %s\n", ph_hex(seed, pair->secret, 32),
                           ph_hex(public_key, pair->public_key, PH_KEY_BYTES));
    int status = (replace ? ph_file_replace : ph_file_create)(path, ph_text_bytes(line), error);
    free(line);
    free(path);
    return status;
}

static int parse(ph_keypair *pair, const char *text, const char *path, ph_error *error) {
    char version[9] = FORMAT_VERSION, seed_hex[66] = "", public_hex[66] = "";
    uint8_t seed[32], public_key[PH_KEY_BYTES];
    const char *line = strstr(text, "porthole-key ");
    if (line && sscanf(line, "porthole-key %8s %65s %65s", version, seed_hex, public_hex) >= 1 &&
        strcmp(version, FORMAT_VERSION) != 0)
        return ph_fail(error, PH_ERR_TOO_NEW, "%s was written by a newer Porthole. Please upgrade.", path);
    if (ph_unhex(seed, sizeof seed, seed_hex) && ph_unhex(public_key, sizeof public_key, public_hex)) {
        ph_keypair_from_seed(pair, seed);
        if (memcmp(pair->public_key, public_key, PH_KEY_BYTES) == 0)
            return 0;
    }
    return ph_fail(error, PH_ERR_DAMAGED,
                   "Your key in %s is damaged. Restore it from a backup, or move it away to get a new one; with a "
                   "new key you keep your worlds, but no longer count as their owner.",
                   path);
}

int ph_identity_read(ph_keypair *pair, ph_error *error) {
    char *path = ph_home_path(PH_HOME_DATA, FILE_NAME);
    ph_buf text = {0};
    int status = ph_file_read(path, MAX_FILE_BYTES, &text, error);
    if (!status)
        status = parse(pair, (const char *)text.data, path, error);
    if (text.data)
        sodium_memzero(text.data, text.len);
    ph_buf_free(&text);
    free(path);
    return status;
}

int ph_identity_load(ph_keypair *pair, ph_error *error) {
    int status = ph_identity_read(pair, error);
    if (status != PH_ERR_NOT_FOUND)
        return status;
    ph_keypair_generate(pair);
    status = write_key(pair, false, error);
    return status == PH_ERR_NOT_EMPTY ? ph_identity_read(pair, error) : status; /* another process was first */
}

int ph_identity_install(const ph_keypair *pair, char *kept, size_t kept_bytes, ph_error *error) {
    char *path = ph_home_path(PH_HOME_DATA, FILE_NAME);
    ph_buf old = {0};
    *kept = 0;
    int status = ph_file_read(path, MAX_FILE_BYTES, &old, error);
    if (!status) {
        unsigned number = 0;
        do
            snprintf(kept, kept_bytes, "%s.before-%u", path, ++number);
        while ((status = ph_file_create(kept, ph_buf_bytes(&old), error)) == PH_ERR_NOT_EMPTY && number < 1000);
    }
    if (!status || status == PH_ERR_NOT_FOUND)
        status = write_key(pair, true, error);
    ph_buf_free(&old);
    free(path);
    return status;
}
