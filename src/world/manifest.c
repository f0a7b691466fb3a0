#include "world/manifest.h"

#include "base/text.h"

#include <stdio.h>

enum { TAG_DIMENSION = 10, TAG_REGION = 11, TAG_VERSION = 30, TAG_STATE_ROOT = 31 };
enum { TAG_PIECE = 70, TAG_MANIFEST = 71, TAG_KEY_MATERIAL = 72 };
enum { ENCODED_PIECE_BYTES = 60 };

void ph_piece_list_add(ph_piece_list *list, const ph_piece *piece) {
    if (list->count == list->capacity)
        list->at = ph_realloc(list->at, list->capacity += list->capacity / 2 + 1, sizeof *list->at);
    list->at[list->count++] = *piece;
    list->bytes += piece->len;
}

void ph_piece_list_free(ph_piece_list *list) {
    free(list->at);
    *list = (ph_piece_list){0};
}

ph_hash ph_piece_list_root(const ph_piece_list *list) {
    ph_hasher *hasher = ph_hasher_new();
    uint8_t row[16 + PH_HASH_BYTES];
    ph_store_be(row, 4, list->count);
    ph_hasher_add(hasher, (ph_bytes){row, 4});
    for (size_t i = 0; i < list->count; i++) {
        ph_store_be(row, 4, i);
        ph_store_be(row + 4, 8, list->at[i].len);
        ph_store_be(row + 12, 4, PH_HASH_BYTES);
        memcpy(row + 16, &list->at[i].hash, PH_HASH_BYTES);
        ph_hasher_add(hasher, (ph_bytes){row, sizeof row});
    }
    return ph_hasher_finish(hasher);
}

void ph_pieces_encode(ph_buf *out, const ph_piece *pieces, size_t count) {
    for (size_t i = 0; i < count; i++) {
        ph_buf_put_be(out, 4, pieces[i].len);
        ph_buf_put(out, &pieces[i].hash, PH_HASH_BYTES);
    }
}

bool ph_pieces_decode(ph_piece_list *list, ph_bytes entries, uint32_t max_piece_bytes) {
    if (entries.len % PH_PIECE_ENTRY_BYTES || list->count + entries.len / PH_PIECE_ENTRY_BYTES > PH_WORLD_MAX_PIECES)
        return false;
    for (size_t at = 0; at < entries.len; at += PH_PIECE_ENTRY_BYTES) {
        ph_piece piece = {.len = ph_load_be(entries.data + at, 4)};
        memcpy(&piece.hash, entries.data + at + 4, PH_HASH_BYTES);
        if (!piece.len || piece.len > max_piece_bytes)
            return false;
        ph_piece_list_add(list, &piece);
    }
    return true;
}

static void put_tag(ph_buf *out, uint16_t tag) {
    ph_buf_put_be(out, 2, tag);
    ph_buf_put_be(out, 2, 1);
}

static void put_key_material(ph_buf *out, const ph_key_material *key) {
    put_tag(out, TAG_KEY_MATERIAL);
    ph_buf_put_sized(out, 4, ph_text_bytes(key->kdf));
    ph_buf_put_sized(out, 4, (ph_bytes){key->salt, key->salt_bytes});
    ph_buf_put_be(out, 8, key->memory_kib);
    ph_buf_put_be(out, 4, key->iterations);
    ph_buf_put_be(out, 4, key->lanes);
}

static void put_archive_region(ph_buf *out) {
    put_tag(out, TAG_REGION);
    put_tag(out, TAG_DIMENSION);
    ph_buf_put_sized(out, 4, ph_text_bytes("nodera"));
    ph_buf_put_sized(out, 4, ph_text_bytes("world_archive"));
    ph_buf_put_be(out, 8, 0); /* x and z */
}

void ph_manifest_encode(ph_buf *out, const ph_manifest *manifest) {
    const ph_piece_list *pieces = &manifest->pieces;
    ph_buf_put_be(out, 2, TAG_MANIFEST);
    ph_buf_put_be(out, 2, manifest->chunk_index.len ? 2 : 1);
    if (manifest->region.len)
        ph_buf_put(out, manifest->region.data, manifest->region.len);
    else
        put_archive_region(out);
    put_tag(out, TAG_VERSION);
    ph_buf_put_be(out, 8, manifest->version);
    ph_buf_put_be(out, 8, manifest->region.len ? manifest->tick : manifest->version);
    put_tag(out, TAG_STATE_ROOT);
    ph_buf_put_sized(out, 4, ph_hash_bytes(&manifest->state_root));
    ph_buf_put_sized(out, 4, ph_hash_bytes(&manifest->blob_hash));
    ph_buf_put_be(out, 8, pieces->bytes);
    ph_buf_put_be(out, 1, 0); /* no compression */
    ph_buf_put_be(out, 8, pieces->bytes);
    ph_buf_put_be(out, 1, manifest->encrypted);
    ph_buf_put_be(out, 1, manifest->encrypted);
    if (manifest->encrypted)
        put_key_material(out, &manifest->key);
    ph_buf_put_be(out, 4, pieces->count);
    for (uint64_t i = 0, offset = 0; i < pieces->count; offset += pieces->at[i++].len) {
        put_tag(out, TAG_PIECE);
        ph_buf_put_be(out, 4, i);
        ph_buf_put_be(out, 8, offset);
        ph_buf_put_be(out, 8, pieces->at[i].len);
        ph_buf_put_sized(out, 4, ph_hash_bytes(&pieces->at[i].hash));
    }
    ph_buf_put_sized(out, 4, ph_hash_bytes(&manifest->root));
    ph_buf_put(out, manifest->chunk_index.data, manifest->chunk_index.len);
}

static void require(ph_reader *reader, bool holds) {
    reader->failed |= !holds;
}

static uint64_t read_number(ph_reader *reader, size_t width, uint64_t min, uint64_t max) {
    uint64_t value = ph_read_be(reader, width);
    require(reader, value >= min && value <= max);
    return value;
}

static void read_tag(ph_reader *reader, uint16_t tag, uint16_t last_version) {
    read_number(reader, 2, tag, tag);
    read_number(reader, 2, 1, last_version);
}

static ph_hash read_hash(ph_reader *reader) {
    ph_bytes bytes = ph_read_sized(reader, 4);
    require(reader, bytes.len == PH_HASH_BYTES);
    return ph_hash_from(bytes);
}

static void read_text(ph_reader *reader, char *out, size_t out_bytes) {
    ph_bytes text = ph_read_sized(reader, 4);
    require(reader, ph_bytes_equal(text, ph_text_bytes(ph_text_clean(out, out_bytes, text))));
}

void ph_lane_read(ph_reader *reader, char lane[PH_LANE_NAME_BYTES]) {
    char space[64], path[128];
    read_tag(reader, TAG_REGION, 1);
    read_tag(reader, TAG_DIMENSION, 1);
    read_text(reader, space, sizeof space);
    read_text(reader, path, sizeof path);
    int32_t x = (int32_t)ph_read_be(reader, 4), z = (int32_t)ph_read_be(reader, 4);
    snprintf(lane, PH_LANE_NAME_BYTES, "Region[%s:%s @ %d,%d]", space, path, x, z);
}

static void read_key_material(ph_reader *reader, ph_key_material *key) {
    read_tag(reader, TAG_KEY_MATERIAL, 1);
    read_text(reader, key->kdf, sizeof key->kdf);
    key->salt_bytes = read_number(reader, 4, 16, sizeof key->salt);
    ph_read_into(reader, key->salt, PH_MIN(key->salt_bytes, sizeof key->salt));
    key->memory_kib = read_number(reader, 8, 1, 262144);
    key->iterations = read_number(reader, 4, 1, 10000000);
    key->lanes = read_number(reader, 4, 1, 16);
}

/* They may come in any order, and must tile the archive. */
static void read_pieces(ph_reader *reader, ph_piece_list *list) {
    size_t count = read_number(reader, 4, 1, reader->len / ENCODED_PIECE_BYTES);
    if (reader->failed || !count)
        return;
    *list = (ph_piece_list){ph_alloc(count * sizeof *list->at), count, count, 0};
    uint64_t *offsets = ph_alloc(count * sizeof *offsets);
    for (size_t i = 0; i < count && !reader->failed; i++) {
        read_tag(reader, TAG_PIECE, 1);
        size_t index = read_number(reader, 4, 0, count - 1) % count;
        offsets[index] = ph_read_be(reader, 8);
        list->at[index].len = read_number(reader, 8, 1, PH_MANIFEST_MAX_BYTES);
        list->at[index].hash = read_hash(reader);
    }
    for (size_t i = 0; i < count; list->bytes += list->at[i++].len)
        require(reader, list->at[i].len && offsets[i] == list->bytes);
    free(offsets);
}

bool ph_manifest_decode(ph_manifest *manifest, ph_bytes encoded) {
    *manifest = (ph_manifest){0};
    ph_reader reader = ph_reader_of(encoded.data, encoded.len);
    read_tag(&reader, TAG_MANIFEST, 2);
    const uint8_t *region = reader.data;
    ph_lane_read(&reader, manifest->lane);
    if (!reader.failed)
        manifest->region = (ph_bytes){region, (size_t)(reader.data - region)};
    read_tag(&reader, TAG_VERSION, 1);
    manifest->version = read_number(&reader, 8, 0, INT64_MAX);
    manifest->tick = read_number(&reader, 8, 0, INT64_MAX);
    read_tag(&reader, TAG_STATE_ROOT, 1);
    manifest->state_root = read_hash(&reader);
    manifest->blob_hash = read_hash(&reader);
    uint64_t bytes = read_number(&reader, 8, 1, PH_MANIFEST_MAX_BYTES);
    read_number(&reader, 1, 0, 1); /* compression, which no peer applies */
    read_number(&reader, 8, bytes, bytes);
    manifest->encrypted = read_number(&reader, 1, 0, 1);
    read_number(&reader, 1, manifest->encrypted, manifest->encrypted);
    if (manifest->encrypted)
        read_key_material(&reader, &manifest->key);
    read_pieces(&reader, &manifest->pieces);
    manifest->root = read_hash(&reader);
    if (!reader.failed && ph_load_be(encoded.data + 2, 2) == 2)
        manifest->chunk_index = ph_read_bytes(&reader, reader.len);
    ph_hash root = ph_piece_list_root(&manifest->pieces);
    if (!reader.failed && manifest->pieces.bytes == bytes && ph_hash_equal(&root, &manifest->root))
        return true;
    ph_piece_list_free(&manifest->pieces);
    return false;
}
