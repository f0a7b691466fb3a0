/* Region snapshots, their chunk indexes, and the registry's records. Each input is also laid over a valid one of each
 * sort, to reach past their headers. */
#include "nodera/region.h"
#include "nodera/registry_store.h"

#include <assert.h>

enum { SNAPSHOT, MANIFEST, RECORD, SORTS };

static ph_buf valid[SORTS];

/* Whatever we describe, we must accept from a peer. */
static void parse_snapshot(ph_bytes bytes) {
    ph_buf encoded = {0};
    if (!ph_region_describe(&encoded, bytes, ph_buf_bytes(&valid[MANIFEST]), &(ph_region_writer){0}, NULL)) {
        ph_manifest manifest;
        assert(ph_manifest_decode(&manifest, ph_buf_bytes(&encoded)) && ph_region_matches(&manifest, bytes));
        assert(ph_region_index_root(&manifest, &(ph_hash){0}) && manifest.pieces.bytes == bytes.len);
        ph_piece_list_free(&manifest.pieces);
    }
    ph_buf_free(&encoded);
}

static void parse_manifest(ph_bytes bytes) {
    ph_manifest manifest;
    ph_buf next = {0};
    if (!ph_manifest_decode(&manifest, bytes))
        return;
    ph_region_matches(&manifest, ph_buf_bytes(&valid[SNAPSHOT]));
    assert(!ph_region_describe(&next, ph_buf_bytes(&valid[SNAPSHOT]), bytes, &(ph_region_writer){0}, NULL));
    ph_piece_list_free(&manifest.pieces);
    ph_buf_free(&next);
}

static void parse_record(ph_bytes bytes) {
    ph_registry registry = ph_registry_make();
    ph_registry_record_decode(ph_registry_get(&registry, &(ph_hash){0}), bytes, 1);
    json_decref(ph_registry_describe(&registry, (uint8_t[PH_KEY_BYTES]){0}));
    ph_registry_free(&registry);
}

static void put_numbers(ph_buf *out, const uint32_t *numbers, size_t count) {
    for (size_t i = 0; i < count; i++)
        ph_buf_put_be(out, 4, numbers[i]);
}

static void make_valid(void) {
    static const uint32_t header[] = {
        34 << 16 | 2, 11 << 16 | 1, 10 << 16 | 1, 4, 0x61616161, 4, 0x62626262, 0, 0, 30 << 16 | 1, 0, 3, 0, 7, 3};
    put_numbers(&valid[SNAPSHOT], header, PH_COUNT(header));
    for (uint32_t x = 0; x < 3; x++)
        put_numbers(&valid[SNAPSHOT], (uint32_t[]){33 << 16 | 2, x, 0, 0, 1, 1, 5, 0}, 8);
    ph_buf_put_be(&valid[SNAPSHOT], 4, 0);
    assert(!ph_region_describe(&valid[MANIFEST], ph_buf_bytes(&valid[SNAPSHOT]), (ph_bytes){0}, NULL, NULL));
    ph_registry_record_encode(
        &valid[RECORD], &(ph_public_world){.name = "a", .role = PH_WORLD_HOSTED, .folder = "/b", .has_author = true});
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static void (*const parsers[SORTS])(ph_bytes) = {parse_snapshot, parse_manifest, parse_record};
    if (!valid[SNAPSHOT].len)
        make_valid();
    if (size < 3)
        return 0;
    size_t sort = data[0] % SORTS;
    parsers[sort]((ph_bytes){data + 1, size - 1});
    const ph_buf *base = &valid[sort];
    size_t at = ph_load_be(data + 1, 2) % base->len, len = size % 4 ? base->len : PH_MIN(base->len, at + size);
    uint8_t *changed = memcpy(ph_alloc(len), base->data, len);
    memcpy(changed + at, data + 3, PH_MIN(size - 3, len - at));
    parsers[sort]((ph_bytes){changed, len});
    free(changed);
    return 0;
}
