/* Manifests and signed records. Each input is also laid over a valid one of each sort, to reach past their headers. */
#include "session/world_binding.h"
#include "wire/carrier.h"
#include "wire/nodera_files.h"
#include "world/cipher.h"

#include <assert.h>

static void parse(ph_bytes bytes) {
    static ph_world_binding binding;
    static const uint8_t challenge[PH_CHALLENGE_BYTES];
    ph_manifest manifest;
    ph_piece_list pieces = {0};
    if (ph_manifest_decode(&manifest, bytes)) {
        assert(manifest.pieces.count && manifest.pieces.bytes <= PH_MANIFEST_MAX_BYTES);
        ph_piece_list_free(&manifest.pieces);
    }
    ph_pieces_decode(&pieces, bytes, PH_PIECE_MAX_BYTES);
    ph_piece_list_free(&pieces);
    ph_head_decode_trusted(&(ph_head){0}, bytes);
    ph_world_decode(&(ph_world){0}, bytes);
    ph_world_binding_open(&binding, bytes);
    ph_deletion_record_open(&(ph_deletion_record){0}, PH_TOMBSTONE, bytes);
    ph_grant_open(&(ph_grant){0}, bytes);
    ph_answer_parse(bytes, challenge, &(ph_answer){0});
    ph_circuit circuit = {0};
    ph_circuit_take_hello(&circuit, bytes);
    ph_circuit_free(&circuit);
}

static void make_valid(ph_buf valid[5]) {
    ph_keypair pair;
    ph_keypair_from_seed(&pair, (uint8_t[32]){1});
    ph_manifest manifest = {.encrypted = true,
                            .key = {"argon2id", {0}, 16, 32768, 3, 1},
                            .pieces = {(ph_piece[]){{.len = 5}, {.len = 7}}, 2, 2, 12}};
    manifest.root = ph_piece_list_root(&manifest.pieces);
    ph_manifest_encode(&valid[0], &manifest);
    ph_head head = {.number = 1, .pieces = 1, .bytes = 12};
    ph_head_sign(&head, &pair);
    ph_buf_put(&valid[1], head.statement.data, head.statement.len);
    static ph_world_binding binding = {.ports = {{{.port = 1}}, 1}};
    ph_world_found(&binding.world, "world", &pair, 1);
    ph_world_binding_sign(&binding, &pair);
    ph_buf_put(&valid[2], binding.bytes, binding.len);
    ph_buf_put(&valid[3], binding.world.identity.data, binding.world.identity.len);
    ph_answer_put(&valid[4], (uint8_t[PH_CHALLENGE_BYTES]){0}, &(ph_node_id){0}, ph_text_bytes("a:1"), &pair);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static ph_buf valid[5];
    if (!valid[0].len)
        make_valid(valid);
    parse((ph_bytes){data, size});
    if (size < 3)
        return 0;
    const ph_buf *base = &valid[data[0] % PH_COUNT(valid)];
    size_t at = ph_load_be(data + 1, 2) % base->len, len = size % 4 ? base->len : PH_MIN(base->len, at + size);
    uint8_t *changed = memcpy(ph_alloc(len), base->data, len);
    memcpy(changed + at, data + 3, PH_MIN(size - 3, len - at));
    parse((ph_bytes){changed, len});
    free(changed);
    return 0;
}
