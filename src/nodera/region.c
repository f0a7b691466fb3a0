#include "nodera/region.h"

#include "wire/objects.h"

enum { TAG_VERSION = 30, TAG_COLUMN = 33, TAG_SNAPSHOT = 34, TAG_CLOCK = 122, TAG_STAMP = 123, TAG_INDEX = 124 };
enum { INDEX_VERSION = 2, DENSE_SECTION_BYTES = 4 + 4096 * 4, CLOCK_BYTES = 4 + 8 + 8 + 4 + PH_UUID_TEXT_BYTES - 1 };
enum { LEAF, NODE, EMPTY_TREE };

typedef struct {
    int32_t x, z;
    ph_hash hash;
    uint32_t piece;
    ph_bytes clock; /* encoded; only in one that was read from an index */
} column;

/* Sorted by x and then z. */
typedef struct {
    column at[PH_REGION_MAX_COLUMNS];
    size_t count;
} column_list;

static void require(ph_reader *in, bool holds) {
    in->failed |= !holds;
}

static void require_tag(ph_reader *in, uint64_t tag, uint64_t version) {
    require(in, ph_read_be(in, 4) == (tag << 16 | version));
}

static ph_bytes read_since(const ph_reader *in, const uint8_t *start) {
    return in->failed ? (ph_bytes){0} : (ph_bytes){start, (size_t)(in->data - start)};
}

static int by_place(const void *left, const void *right) {
    const column *a = left, *b = right;
    return a->x != b->x ? (a->x > b->x) - (a->x < b->x) : (a->z > b->z) - (a->z < b->z);
}

static void sort_columns(ph_reader *in, column_list *columns) {
    qsort(columns->at, columns->count, sizeof *columns->at, by_place);
    for (size_t i = 1; i < columns->count; i++)
        require(in, by_place(&columns->at[i - 1], &columns->at[i]) != 0);
}

static size_t read_column_count(ph_reader *in) {
    uint64_t count = ph_read_be(in, 4);
    require(in, count <= PH_REGION_MAX_COLUMNS);
    return in->failed ? 0 : count;
}

static void skip_list(ph_reader *in, size_t item_bytes) {
    uint64_t count = ph_read_be(in, 4);
    require(in, count <= in->len / item_bytes);
    ph_read_bytes(in, in->failed ? 0 : count * item_bytes);
}

static void put_place(ph_buf *out, const column *c) {
    ph_buf_put_be(out, 4, (uint32_t)c->x);
    ph_buf_put_be(out, 4, (uint32_t)c->z);
    ph_buf_put_sized(out, 4, ph_hash_bytes(&c->hash));
}

static ph_hash root_of(const column_list *columns) {
    ph_hash *level = ph_alloc((columns->count + 1) * sizeof *level);
    ph_buf text = {0};
    level[0] = ph_hash_of((ph_bytes){&(uint8_t){EMPTY_TREE}, 1});
    for (size_t i = 0; i < columns->count; i++) {
        text.len = 0;
        ph_buf_put_be(&text, 1, LEAF);
        put_place(&text, &columns->at[i]);
        level[i] = ph_hash_of(ph_buf_bytes(&text));
    }
    for (size_t count = columns->count; count > 1; count = (count + 1) / 2) {
        for (size_t i = 0; i < count; i += 2) {
            text.len = 0;
            ph_buf_put_be(&text, 1, NODE);
            ph_buf_put(&text, &level[i], sizeof *level);
            ph_buf_put(&text, &level[PH_MIN(i + 1, count - 1)], sizeof *level); /* an odd one pairs with itself */
            level[i / 2] = ph_hash_of(ph_buf_bytes(&text));
        }
    }
    ph_hash root = level[0];
    ph_buf_free(&text);
    free(level);
    return root;
}

static void add_piece(ph_reader *in, ph_piece_list *pieces, ph_bytes content) {
    require(in, content.len <= PH_PIECE_MAX_BYTES);
    ph_piece piece = ph_piece_of(content);
    if (content.len)
        ph_piece_list_add(pieces, &piece);
}

static void read_column(ph_reader *in, column *c, ph_piece_list *pieces) {
    const uint8_t *start = in->data;
    uint64_t tag = ph_read_be(in, 2), version = ph_read_be(in, 2);
    require(in, tag == TAG_COLUMN && (version == 1 || version == 2));
    *c = (column){.piece = (uint32_t)pieces->count};
    c->x = (int32_t)ph_read_be(in, 4);
    c->z = (int32_t)ph_read_be(in, 4);
    ph_read_bytes(in, 8); /* its lowest y, and its height */
    skip_list(in, 4);
    if (version == 2)
        skip_list(in, DENSE_SECTION_BYTES);
    add_piece(in, pieces, read_since(in, start));
    if (!in->failed)
        c->hash = pieces->at[c->piece].hash;
}

/* Later versions of a snapshot only add to what follows the columns. */
static ph_bytes read_region(ph_reader *in, char lane[PH_LANE_NAME_BYTES]) {
    require(in, ph_read_be(in, 4) >> 16 == TAG_SNAPSHOT);
    const uint8_t *start = in->data;
    ph_lane_read(in, lane);
    require(in, strcmp(lane, PH_ARCHIVE_LANE) != 0);
    return read_since(in, start);
}

bool ph_region_lane(ph_bytes snapshot, char lane[PH_LANE_NAME_BYTES]) {
    ph_reader in = ph_reader_of(snapshot.data, snapshot.len);
    return read_region(&in, lane).len != 0;
}

/* The caller frees the pieces, whatever it returns. */
static bool read_snapshot(ph_bytes snapshot, ph_manifest *manifest, column_list *columns) {
    ph_reader in = ph_reader_of(snapshot.data, snapshot.len);
    manifest->region = read_region(&in, manifest->lane);
    require_tag(&in, TAG_VERSION, 1);
    manifest->version = ph_read_be(&in, 8);
    manifest->tick = ph_read_be(&in, 8);
    require(&in, manifest->version <= INT64_MAX && manifest->tick <= INT64_MAX);
    size_t count = read_column_count(&in);
    add_piece(&in, &manifest->pieces, read_since(&in, snapshot.data));
    for (columns->count = 0; columns->count < count && !in.failed; columns->count++)
        read_column(&in, &columns->at[columns->count], &manifest->pieces);
    add_piece(&in, &manifest->pieces, ph_read_bytes(&in, in.len));
    sort_columns(&in, columns);
    manifest->state_root = manifest->blob_hash = ph_hash_of(snapshot);
    manifest->root = ph_piece_list_root(&manifest->pieces);
    return !in.failed;
}

static void read_stamp(ph_reader *in, column *c) {
    require_tag(in, TAG_STAMP, 1);
    c->x = (int32_t)ph_read_be(in, 4);
    c->z = (int32_t)ph_read_be(in, 4);
    ph_bytes hash = ph_read_sized(in, 4);
    c->hash = ph_hash_from(hash);
    const uint8_t *clock = in->data;
    require_tag(in, TAG_CLOCK, 1);
    uint64_t unix_ms = ph_read_be(in, 8), counter = ph_read_be(in, 8);
    ph_read_sized(in, 4);
    c->clock = read_since(in, clock);
    require(in, hash.len == PH_HASH_BYTES && unix_ms <= INT64_MAX && counter <= INT64_MAX);
    require(in, c->clock.len == CLOCK_BYTES);
}

static bool read_index(const ph_manifest *manifest, column_list *columns, ph_hash *root) {
    ph_reader in = ph_reader_of(manifest->chunk_index.data, manifest->chunk_index.len);
    require_tag(&in, TAG_INDEX, INDEX_VERSION);
    require(&in, ph_bytes_equal(ph_read_bytes(&in, manifest->region.len), manifest->region));
    columns->count = read_column_count(&in);
    for (size_t i = 0; i < columns->count; i++)
        read_stamp(&in, &columns->at[i]);
    ph_bytes claimed = ph_read_sized(&in, 4);
    require(&in, ph_read_be(&in, 4) == columns->count);
    for (size_t i = 0; i < columns->count; i++)
        require(&in, ph_read_be(&in, 4) < manifest->pieces.count);
    sort_columns(&in, columns);
    *root = root_of(columns);
    return !in.failed && ph_bytes_equal(claimed, ph_hash_bytes(root));
}

bool ph_region_index_root(const ph_manifest *manifest, ph_hash *root) {
    column_list *columns = ph_alloc(sizeof *columns);
    bool is_sound = read_index(manifest, columns, root);
    free(columns);
    return is_sound;
}

static void put_clock(ph_buf *out, const ph_region_writer *writer) {
    char node[PH_UUID_TEXT_BYTES];
    ph_buf_put_be(out, 4, TAG_CLOCK << 16 | 1);
    ph_buf_put_be(out, 8, writer->unix_ms);
    ph_buf_put_be(out, 8, 0); /* the counter */
    ph_buf_put_sized(out, 4, ph_text_bytes(ph_uuid_text(node, &writer->node)));
}

static void put_index(ph_buf *out, ph_bytes region, const column_list *columns, const column_list *before,
                      const ph_region_writer *writer) {
    ph_buf_put_be(out, 4, TAG_INDEX << 16 | INDEX_VERSION);
    ph_buf_put(out, region.data, region.len);
    ph_buf_put_be(out, 4, columns->count);
    for (const column *c = columns->at; c < columns->at + columns->count; c++) {
        const column *old = bsearch(c, before->at, before->count, sizeof *c, by_place);
        ph_buf_put_be(out, 4, TAG_STAMP << 16 | 1);
        put_place(out, c);
        if (old && ph_hash_equal(&old->hash, &c->hash))
            ph_buf_put(out, old->clock.data, old->clock.len);
        else
            put_clock(out, writer);
    }
    ph_hash root = root_of(columns);
    ph_buf_put_sized(out, 4, ph_hash_bytes(&root));
    ph_buf_put_be(out, 4, columns->count);
    for (size_t i = 0; i < columns->count; i++)
        ph_buf_put_be(out, 4, columns->at[i].piece);
}

int ph_region_describe(ph_buf *out, ph_bytes snapshot, ph_bytes previous, const ph_region_writer *writer,
                       ph_error *error) {
    unsigned tag = snapshot.len >= 2 ? (unsigned)ph_load_be(snapshot.data, 2) : 0;
    if (tag != TAG_SNAPSHOT)
        return ph_fail(error, PH_ERR_MALFORMED, "not a region snapshot: expected REGION_SNAPSHOT tag, got %u", tag);
    column_list *columns = ph_alloc(sizeof *columns), *before = ph_alloc(sizeof *before);
    ph_manifest manifest = {0}, last;
    ph_buf index = {0};
    ph_hash last_root;
    bool follows = ph_manifest_decode(&last, previous) && read_index(&last, before, &last_root);
    bool is_sound = read_snapshot(snapshot, &manifest, columns);
    if (!follows)
        before->count = 0;
    if (is_sound) {
        put_index(&index, manifest.region, columns, before,
                  follows ? writer : &(ph_region_writer){.unix_ms = manifest.tick});
        manifest.chunk_index = ph_buf_bytes(&index);
        ph_manifest_encode(out, &manifest);
    }
    ph_buf_free(&index);
    ph_piece_list_free(&manifest.pieces);
    ph_piece_list_free(&last.pieces);
    free(columns);
    free(before);
    return is_sound ? 0 : ph_fail(error, PH_ERR_MALFORMED, "not a region snapshot: it is malformed");
}

bool ph_region_matches(const ph_manifest *manifest, ph_bytes snapshot) {
    column_list *columns = ph_alloc(sizeof *columns);
    ph_manifest found = {0};
    bool matches = read_snapshot(snapshot, &found, columns) && strcmp(found.lane, manifest->lane) == 0 &&
                   ph_hash_equal(&found.state_root, &manifest->state_root);
    if (matches && manifest->chunk_index.len) {
        ph_hash root = root_of(columns), claimed;
        matches = ph_region_index_root(manifest, &claimed) && ph_hash_equal(&root, &claimed);
    }
    ph_piece_list_free(&found.pieces);
    free(columns);
    return matches;
}
