#include "config/identity.h"

#include "base/text.h"
#include "os/file.h"
#include "os/home.h"

#include <sodium.h>
#include <stdio.h>

/* One line: "porthole-key", the format's version, the seed, and the public key, which shows damage to the seed. */
#define FORMAT_VERSION "1"

static int create(const char *path, ph_error *error) {
    ph_keypair pair;
    ph_keypair_generate(&pair);
    char seed[65], public_key[65];
    char *line = ph_format("porthole-key " FORMAT_VERSION " %s %s\n", ph_hex(seed, pair.secret, 32),
                           ph_hex(public_key, pair.public_key, PH_KEY_BYTES));
    int status = ph_file_create(path, ph_text_bytes(line), error);
    free(line);
    return status == PH_ERR_NOT_EMPTY ? 0 : status;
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

int ph_identity_load(ph_keypair *pair, ph_error *error) {
    enum { MAX_FILE_BYTES = 4096 };
    char *path = ph_home_path(PH_HOME_DATA, "identity.key");
    ph_buf text = {0};
    int status = ph_file_read(path, MAX_FILE_BYTES, &text, error);
    if (status == PH_ERR_NOT_FOUND && !(status = create(path, error)))
        status = ph_file_read(path, MAX_FILE_BYTES, &text, error);
    if (!status)
        status = parse(pair, (const char *)text.data, path, error);
    if (text.data)
        sodium_memzero(text.data, text.len);
    ph_buf_free(&text);
    free(path);
    return status;
}
