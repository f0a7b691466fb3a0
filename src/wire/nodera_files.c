#include "wire/nodera_files.h"

#include <sodium.h>

#define SEED_BYTES 32
#define SERVICE_KEY_VERSION 1

static const uint8_t pkcs8_prefix[] = {0x30, 0x2e, 0x02, 0x01, 0x00, 0x30, 0x05, 0x06,
                                       0x03, 0x2b, 0x65, 0x70, 0x04, 0x22, 0x04, 0x20};
#define PKCS8_BYTES (sizeof pkcs8_prefix + SEED_BYTES)

typedef struct {
    ph_bytes raw;
    ph_node_id id;
    const uint8_t *world;
    ph_bytes secret;
    const uint8_t *key;
} key_file;

#define KEY_PAIR_FIELDS(F) F(2, BYTES, secret, .min = PKCS8_BYTES, .max = PKCS8_BYTES) F(3, KEY, key)
#define NODE_KEY_FIELDS(F) F(1, UUID, id) KEY_PAIR_FIELDS(F)
#define WORLD_KEY_FIELDS(F) F(1, HASH, world) KEY_PAIR_FIELDS(F)

PH_STATIC_SCHEMA(node_key_schema, key_file, NODE_KEY_FIELDS, 74, 1)
PH_STATIC_SCHEMA(world_key_schema, key_file, WORLD_KEY_FIELDS, 110, 1)
PH_SCHEMA(ph_worlds_file_row, PH_WORLDS_FILE_ROW_FIELDS)
PH_TAGGED_SCHEMA(ph_worlds_file, PH_WORLDS_FILE_FIELDS, 112)

static void encode_key(ph_buf *out, const ph_schema *schema, key_file file, const ph_keypair *pair) {
    uint8_t secret[PKCS8_BYTES];
    memcpy(secret, pkcs8_prefix, sizeof pkcs8_prefix);
    memcpy(secret + sizeof pkcs8_prefix, pair->secret, SEED_BYTES);
    file.secret = (ph_bytes){secret, sizeof secret};
    file.key = pair->public_key;
    ph_canonical_encode(out, schema, &file);
    sodium_memzero(secret, sizeof secret);
}

static bool decode_key(const ph_schema *schema, key_file *file, ph_keypair *pair, ph_bytes bytes) {
    if (!ph_canonical_decode(schema, file, bytes, NULL) ||
        memcmp(file->secret.data, pkcs8_prefix, sizeof pkcs8_prefix) != 0)
        return false;
    ph_keypair_from_seed(pair, file->secret.data + sizeof pkcs8_prefix);
    return memcmp(pair->public_key, file->key, PH_KEY_BYTES) == 0;
}

bool ph_node_key_decode(ph_node_id *id, ph_keypair *pair, ph_bytes bytes) {
    key_file file;
    if (!decode_key(node_key_schema(), &file, pair, bytes))
        return false;
    *id = file.id;
    return true;
}

void ph_world_key_encode(ph_buf *out, const uint8_t world[PH_HASH_BYTES], const ph_keypair *pair) {
    encode_key(out, world_key_schema(), (key_file){.world = world}, pair);
}

bool ph_world_key_decode(uint8_t world[PH_HASH_BYTES], ph_keypair *pair, ph_bytes bytes) {
    key_file file;
    if (!decode_key(world_key_schema(), &file, pair, bytes))
        return false;
    memcpy(world, file.world, PH_HASH_BYTES);
    return true;
}

void ph_service_key_encode(ph_buf *out, const ph_node_id *id, const ph_keypair *pair) {
    ph_buf_put_be(out, 1, SERVICE_KEY_VERSION);
    ph_buf_put(out, id, sizeof *id);
    ph_buf_put(out, pair->secret, SEED_BYTES);
}

bool ph_service_key_decode(ph_node_id *id, ph_keypair *pair, ph_bytes bytes) {
    if (bytes.len != 1 + sizeof *id + SEED_BYTES || bytes.data[0] != SERVICE_KEY_VERSION)
        return false;
    memcpy(id, bytes.data + 1, sizeof *id);
    ph_keypair_from_seed(pair, bytes.data + 1 + sizeof *id);
    return true;
}
