/* What a public peer computes, against what Nodera's does. */
#include "base/text.h"
#include "mesh/placement.h"
#include "nodera/peer_refresh.h"
#include "os/fs.h"
#include "support/scratch.h"
#include "support/vectors.h"
#include "wire/beacon.h"
#include "wire/carrier.h"
#include "wire/record.h"
#include "world/archive.h"
#include "world/blob.h"
#include "world/cipher.h"
#include "world/packs.h"

static json_t *list_in(const json_t *object, const char *key) {
    assert_true(json_array_size(json_object_get(object, key)));
    return json_object_get(object, key);
}

static void put_content(ph_buf *out, const json_t *file) {
    const json_t *pattern = json_object_get(file, "pattern");
    ph_bytes given = pattern ? (ph_bytes){0} : vector_hex(file, "hex");
    ph_buf_put(out, given.data, given.len);
    for (json_int_t i = 0; i < json_integer_value(json_array_get(pattern, 0)); i++)
        ph_buf_put_be(out, 1, (uint64_t)(i + json_integer_value(json_array_get(pattern, 1))) % 251);
}

static int by_path(const void *a, const void *b) {
    return ph_archive_path_compare(vector_text(*(json_t *const *)a, "path"), vector_text(*(json_t *const *)b, "path"));
}

static void put_archive(ph_buf *out, const json_t *files) {
    json_t *sorted[16];
    size_t count = json_array_size(files);
    for (size_t i = 0; i < count; i++)
        sorted[i] = json_array_get(files, i);
    qsort(sorted, count, sizeof *sorted, by_path);
    ph_archive_put_header(out, (uint32_t)count);
    for (size_t i = 0; i < count; i++) {
        ph_buf content = {0};
        put_content(&content, sorted[i]);
        ph_archive_put_entry(out, vector_text(sorted[i], "path"), (uint32_t)content.len);
        ph_buf_put(out, content.data, content.len);
        ph_buf_free(&content);
    }
}

/* Cuts the bytes as the expected manifest's publisher did, in a store of its own. */
static void assert_cut_gives(ph_bytes content, const ph_cipher_key *key, const json_t *expected) {
    ph_store *store;
    ph_manifest theirs;
    ph_buf encoded = {0};
    assert_true(ph_manifest_decode(&theirs, vector_hex(expected, "encoded")));
    assert_int_equal(ph_store_open(&store, scratch_folder(), NULL), 0);
    ph_blob blob = {.fd = ph_fs_open_temporary(scratch_folder()),
                    .key = key,
                    .manifest = {.version = theirs.version, .key = theirs.key}};
    assert_int_equal(ph_fs_write(blob.fd, content), 0);
    assert_int_equal(ph_pieces_pin(store, NULL, NULL), 0);
    assert_int_equal(ph_blob_cut(store, &blob, NULL, NULL), 0);
    ph_manifest_encode(&encoded, &blob.manifest);
    assert_bytes_equal(ph_buf_bytes(&encoded), vector_hex(expected, "encoded"));
    ph_piece_list_free(&blob.manifest.pieces);
    ph_piece_list_free(&theirs.pieces);
    ph_buf_free(&encoded);
    ph_fs_close(blob.fd);
    ph_store_close(store);
}

static void assert_decodes(const json_t *expected, const char *lane) {
    ph_manifest manifest;
    assert_true(ph_manifest_decode(&manifest, vector_hex(expected, "encoded")));
    assert_bytes_equal(ph_hash_bytes(&manifest.root), vector_hex(expected, "root"));
    assert_string_equal(manifest.lane, lane);
    ph_piece_list_free(&manifest.pieces);
}

TEST(archives_and_their_manifests) {
    json_t *all = vector_json("peer/archive.json"), *opaque = json_object_get(all, "opaque_blob");
    ph_buf blob = {0};
    json_t *list = list_in(all, "cases"), *each;
    size_t n;
    json_array_foreach (list, n, each) {
        put_archive(&blob, json_object_get(each, "files"));
        assert_cut_gives(ph_buf_bytes(&blob), NULL, json_object_get(each, "manifest"));
        blob.len = 0;
    }
    put_content(&blob, opaque);
    assert_cut_gives(ph_buf_bytes(&blob), NULL, json_object_get(opaque, "manifest"));
    ph_buf_free(&blob);
    assert_decodes(json_object_get(all, "custom_cuts_of_tiny"), PH_ARCHIVE_LANE);
    assert_decodes(json_object_get(json_object_get(all, "region_manifest_v2"), "manifest"),
                   "Region[minecraft:overworld @ -1,2]");
}

TEST(the_encrypted_form_both_ways) {
    json_t *list = list_in(vector_json("peer/encrypted.json"), "cases"), *each;
    size_t n;
    json_array_foreach (list, n, each) {
        ph_bytes password = ph_text_bytes(vector_text(each, "password")), plain = vector_hex(each, "plaintext");
        const json_t *pieces = json_object_get(each, "pieces");
        ph_manifest manifest;
        ph_cipher_key key;
        ph_buf opened = {0}, sealed = {0};
        assert_true(ph_manifest_decode(&manifest, vector_hex(json_object_get(each, "manifest"), "encoded")));
        assert_int_equal(ph_cipher_derive(&key, &manifest.key, password, NULL), 0);
        ph_cipher *cipher = ph_cipher_new(&manifest, &key);
        for (size_t i = 0, at = 0; i < json_array_size(pieces); i++, at += opened.len) {
            ph_bytes theirs = vector_hex(json_array_get(pieces, i), "ciphertext");
            assert_false(ph_cipher_open(cipher, (uint32_t)i + 1, theirs, &opened));
            assert_true(ph_cipher_open(cipher, (uint32_t)i, theirs, &opened));
            assert_memory_equal(opened.data, plain.data + at, opened.len);
            ph_cipher_seal(cipher, (uint32_t)i, ph_buf_bytes(&opened), &sealed);
            assert_bytes_equal(ph_buf_bytes(&sealed), theirs);
        }
        if (json_array_size(pieces) == 1)
            assert_cut_gives(plain, &key, json_object_get(each, "manifest"));
        ph_cipher_free(cipher);
        ph_piece_list_free(&manifest.pieces);
        ph_buf_free(&opened);
        ph_buf_free(&sealed);
    }
}

TEST(the_handshake) {
    json_t *all = vector_json("peer/handshake.json");
    ph_keypair pair = vector_keypair(all, "seed");
    ph_node_id id = vector_id(all, "node_id");
    json_t *list = list_in(all, "cases"), *each;
    size_t n;
    json_array_foreach (list, n, each) {
        ph_buf ours = {0};
        ph_answer parsed;
        ph_answer_put(&ours, vector_hex(each, "challenge").data, &id, ph_text_bytes(vector_text(each, "route")), &pair);
        assert_bytes_equal(ph_buf_bytes(&ours), vector_hex(each, "answer"));
        assert_true(ph_answer_parse(ph_buf_bytes(&ours), vector_hex(each, "challenge").data, &parsed));
        assert_false(ph_answer_parse(ph_buf_bytes(&ours), pair.public_key, &parsed));
        ph_buf_free(&ours);
    }
}

static ph_bytes unframed(ph_bytes record) {
    return (ph_bytes){record.data + PH_RECORD_PREFIX_BYTES, record.len - PH_RECORD_PREFIX_BYTES};
}

TEST(the_circuits_cipher) {
    json_t *all = vector_json("ndr2/circuit-cipher.json"), *a = json_object_get(all, "a");
    ph_keypair pair = vector_keypair(a, "identitySeed");
    ph_circuit circuit = {0};
    ph_buf out = {0};
    memcpy(circuit.secret, vector_hex(a, "x25519Secret").data, sizeof circuit.secret);
    ph_circuit_put_hello(&out, &circuit, &pair);
    assert_bytes_equal(ph_buf_bytes(&out), unframed(vector_hex(a, "hello")));
    assert_non_null(ph_circuit_take_hello(&circuit, unframed(vector_hex(json_object_get(all, "b"), "hello"))));
    out.len = 0;
    assert_true(ph_circuit_open(&circuit, unframed(vector_hex(all, "message")), &out));
    assert_bytes_equal(ph_buf_bytes(&out), vector_hex(all, "plaintext"));
    assert_false(ph_circuit_open(&circuit, unframed(vector_hex(all, "message")), &out));
    ph_circuit_free(&circuit);
    ph_buf_free(&out);
}

static bool has(const json_t *list, const json_t *item) {
    for (size_t i = 0; i < json_array_size(list); i++)
        if (json_equal(json_array_get(list, i), item))
            return true;
    return false;
}

TEST(placement) {
    json_t *list = list_in(vector_json("peer/placement.json"), "cases"), *each;
    size_t n;
    json_array_foreach (list, n, each) {
        const json_t *ids = json_object_get(each, "eligible");
        ph_eligible peers[64];
        size_t count = json_array_size(ids);
        assert_in_range(count, 1, PH_COUNT(peers));
        for (size_t i = 0; i < count; i++) {
            ph_unhex(&peers[i].id, sizeof peers[i].id, json_string_value(json_array_get(ids, i)));
            peers[i].full_archive = has(json_object_get(each, "full_archive"), json_array_get(ids, i));
        }
        for (size_t i = 0; i < count; i++)
            assert_int_equal(ph_is_placed(vector_hex(each, "world_id").data, peers, count, &peers[i]),
                             has(json_object_get(each, "holders"), json_array_get(ids, i)));
    }
}

TEST(beacons) {
    json_t *list = list_in(vector_json("peer/discovery.json"), "beacons"), *each;
    size_t n;
    json_array_foreach (list, n, each) {
        ph_beacon beacon;
        bool is_valid = json_is_string(json_object_get(each, "name"));
        assert_int_equal(ph_beacon_parse(ph_text_bytes(vector_text(each, "payload")), &beacon), is_valid);
        if (!is_valid)
            continue;
        assert_string_equal(beacon.name, vector_text(each, "name"));
        assert_int_equal(beacon.port, vector_number(each, "port"));
    }
}

TEST(grant_rules) {
    json_t *all = vector_json("objects/grant-rules.json");
    json_t *alice = json_object_get(json_array_get(vector_json("objects/keys.json"), 0), "fields");
    ph_grants grants = {.world = ph_hash_from(vector_hex(all, "worldId")), .owner = vector_id(alice, "nodeId")};
    memcpy(grants.owner_key, ph_key_raw(vector_hex(alice, "pub")), PH_KEY_BYTES);
    json_t *list = list_in(all, "steps"), *each;
    size_t n;
    json_array_foreach (list, n, each) {
        /* Nodera lets an operator put someone beyond the owner's reach. */
        bool is_remedied = strstr(vector_text(each, "case"), "at the top version") ||
                           strstr(vector_text(each, "case"), "author cannot undo");
        assert_int_equal(ph_grants_apply(&grants, vector_hex(each, "hex")) != NULL,
                         json_is_true(json_object_get(each, "accepted")) != is_remedied);
    }
    ph_grants_free(&grants);
}

TEST(the_retention_countdown) {
    uint64_t now = 1000 * PH_RETENTION_MS, day = now + PH_RETENTION_MS, half = now + PH_RETENTION_MS / 2;
    assert_int_equal(ph_retention_next(0, false, 0, now), day);
    assert_int_equal(ph_retention_next(day, false, 0, day + 1), day);
    assert_int_equal(ph_retention_next(day, false, half, now), half);
    assert_int_equal(ph_retention_next(day, false, now + 1, now), day);
    assert_int_equal(ph_retention_next(day, true, half, now), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(archives_and_their_manifests),
        cmocka_unit_test(the_encrypted_form_both_ways),
        cmocka_unit_test(the_handshake),
        cmocka_unit_test(the_circuits_cipher),
        cmocka_unit_test(placement),
        cmocka_unit_test(beacons),
        cmocka_unit_test(grant_rules),
        cmocka_unit_test(the_retention_countdown),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
