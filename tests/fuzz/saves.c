/* What another member's version brings beside its files, and the marker. The first byte chooses the parser. */
#include "swarm/bases.h"
#include "swarm/patch.h"
#include "world/extras.h"
#include "world/marker.h"

#include <assert.h>

static void parse_extras(ph_reader in) {
    ph_extras extras = {0};
    ph_bytes name = ph_read_sized(&in, 1);
    char *path = ph_memdup(name.data, name.len);
    while (in.len && !in.failed) {
        unsigned kind = (unsigned)ph_read_be(&in, 1);
        ph_bytes value = ph_read_sized(&in, 1);
        if (!in.failed)
            ph_extras_take(&extras, kind, value);
    }
    ph_path_map_get(&extras.executables, path);
    ph_excludes_fit(&extras.excludes, path, name.len % 2);
    ph_extras_free(&extras);
    free(path);
}

/* The input is laid over a valid marker, to reach past its signature. What is read must be written back whole. */
static void parse_marker(ph_reader in) {
    static ph_buf valid;
    static ph_marker marker, again;
    if (!valid.len) {
        ph_keypair pair;
        ph_keypair_from_seed(&pair, (uint8_t[32]){1});
        ph_world_found(&marker.world, "world", &pair, 1);
        ph_marker_encode(&valid, &marker);
    }
    ph_buf bytes = {0};
    size_t kept = ph_read_be(&in, 2) % (valid.len + 1);
    ph_buf_put(&bytes, valid.data, kept);
    ph_buf_put(&bytes, in.data, in.len);
    if (bytes.len < valid.len && in.len % 2)
        ph_buf_put(&bytes, valid.data + bytes.len, valid.len - bytes.len);
    if (!ph_marker_decode(&marker, ph_buf_bytes(&bytes), "marker", NULL)) {
        ph_excludes_fit(&marker.excludes, "region/r.0.0.mca", false);
        bytes.len = 0;
        ph_marker_encode(&bytes, &marker);
        int status = ph_marker_decode(&again, ph_buf_bytes(&bytes), "marker", NULL);
        assert(!status && ph_hash_equal(&again.world.id, &marker.world.id) &&
               ph_hash_equal(&again.restored, &marker.restored));
    }
    ph_buf_free(&bytes);
}

static void find_bases(ph_reader in) {
    ph_piece_list lists[2] = {0};
    while (in.len >= 3) {
        uint8_t name = (uint8_t)ph_read_be(&in, 1);
        ph_piece_list_add(&lists[name & 1], &(ph_piece){.hash = {{name >> 1}}, .len = (uint32_t)ph_read_be(&in, 2)});
    }
    ph_bases bases = ph_bases_find(lists[0], &lists[1]);
    ph_buf hashes = {0};
    for (size_t i = 0; i < lists[1].count; i++, hashes.len = 0) {
        ph_bases_put(&bases, i, &hashes);
        assert(bases.count[i] <= PH_MAX_BASES && bases.first[i] + bases.count[i] <= bases.older.count);
    }
    ph_buf_free(&hashes);
    ph_bases_free(&bases);
    ph_piece_list_free(&lists[1]);
}

static void apply_patch(ph_reader in) {
    static ph_patcher patcher;
    static ph_buf patch, piece;
    size_t max_bytes = ph_read_be(&in, 2) + 1;
    ph_bytes base = ph_read_sized(&in, 1), rest = {in.data, in.len};
    patcher.prefix.len = 0;
    ph_buf_put(&patcher.prefix, base.data, base.len);
    if (ph_patch_apply(&patcher, rest, max_bytes, &piece))
        assert(piece.len <= max_bytes);
    if (rest.len && ph_patch_make(&patcher, rest, SIZE_MAX, &patch)) {
        bool applied = ph_patch_apply(&patcher, ph_buf_bytes(&patch), rest.len, &piece);
        assert(applied && ph_bytes_equal(ph_buf_bytes(&piece), rest));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static void (*const parsers[])(ph_reader) = {parse_extras, parse_marker, find_bases, apply_patch};
    if (size)
        parsers[data[0] % PH_COUNT(parsers)](ph_reader_of(data + 1, size - 1));
    return 0;
}
