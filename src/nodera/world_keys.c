#include "nodera/world_keys.h"

#include "base/text.h"
#include "nodera/nodera_home.h"
#include "os/file.h"
#include "os/home.h"
#include "wire/nodera_files.h"

enum { MAX_KEY_FILE_BYTES = 4096 };

static int read_key(const char *path, const ph_hash *id, ph_keypair *pair, ph_error *error) {
    ph_buf file = {0};
    ph_hash world;
    int status = ph_file_read(path, MAX_KEY_FILE_BYTES, &file, error);
    if (!status && !(ph_world_key_decode(world.bytes, pair, ph_buf_bytes(&file)) && ph_hash_equal(&world, id)))
        status = ph_fail(error, PH_ERR_DAMAGED, "The world's key, %s, is damaged. Restore it from a backup.", path);
    ph_buf_free(&file);
    return status;
}

int ph_world_key_load(const ph_hash *id, bool create, ph_keypair *pair, ph_error *error) {
    char hex[PH_HASH_TEXT_BYTES];
    char *folders[] = {ph_home_path(PH_HOME_DATA, "world-keys"), ph_nodera_path("WORLD_KEYS_DIR", true, "world-keys")};
    char *ours = ph_format("%s/%s.worldkey", folders[0], ph_hex(hex, id, sizeof *id));
    char *theirs = ph_format("%s/%s.worldkey", folders[1], hex);
    int status = read_key(ours, id, pair, error);
    if (status == PH_ERR_NOT_FOUND)
        status = read_key(theirs, id, pair, error);
    if (status == PH_ERR_NOT_FOUND && create) {
        ph_buf file = {0};
        ph_keypair_generate(pair);
        ph_world_key_encode(&file, id->bytes, pair);
        status = ph_file_create(ours, ph_buf_bytes(&file), error);
        ph_buf_free(&file);
    } else if (status == PH_ERR_NOT_FOUND) {
        ph_error_set(error, status, "this node does not administer that world");
    }
    free(folders[0]);
    free(folders[1]);
    free(ours);
    free(theirs);
    return status;
}
