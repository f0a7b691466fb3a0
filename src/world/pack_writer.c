#include "io/background_writer.h"
#include "os/file.h"
#include "world/db.h"
#include "world/packs.h"

#include <sodium.h>

enum {
    PACK_BYTES = 32 << 20,   /* small enough to rewrite in a moment */
    GRANT_BYTES = 512 << 10, /* between looks at the disk's free space */
    /* A commit touches pages all over the index, so commits are few. These bound what one holds open and in memory. */
    MAX_OPEN_PACKS = 32,
    MAX_PENDING_PIECES = 65536,
    COMPRESSION_LEVEL = 1,
    MAX_UNTRIED_PIECES = 15, /* between attempts, in data that does not compress */
};

typedef struct {
    ph_hash hash;
    ph_place place;
} pending;

/* It stays locked while it is open, which keeps ph_store_reclaim away. */
typedef struct {
    int64_t id;
    char *path;
    uv_file file;
    ph_file_lock *lock;
    uint32_t bytes, committed_bytes;
} open_pack;

struct ph_pack_writer {
    ph_store *store;
    open_pack packs[MAX_OPEN_PACKS]; /* the last is being written */
    size_t pack_count;
    ph_background_writer background; /* of the last pack */
    ph_map pending;
    uint64_t written, granted_bytes;
    ZSTD_CCtx *compressor;
    ph_buf compressed;
    unsigned backoff, untried_left;
};

ph_pack_writer *ph_pack_writer_new(ph_store *store) {
    ph_pack_writer *writer = ph_alloc(sizeof *writer);
    writer->store = store;
    writer->background.for_disk = true;
    writer->pending = PH_MAP(pending, hash);
    return writer;
}

static void close_pack(open_pack *pack) {
    ph_fs_close(pack->file);
    ph_file_lock_close(pack->lock);
    if (!pack->committed_bytes)
        ph_fs_remove(pack->path);
    free(pack->path);
}

void ph_pack_writer_free(ph_pack_writer *writer) {
    if (!writer)
        return;
    ph_background_writer_free(&writer->background);
    for (size_t i = 0; i < writer->pack_count; i++)
        close_pack(&writer->packs[i]);
    ph_map_free_all(&writer->pending);
    ZSTD_freeCCtx(writer->compressor);
    ph_buf_free(&writer->compressed);
    free(writer);
}

uint64_t ph_pack_written(const ph_pack_writer *writer) {
    return writer->written;
}

static open_pack *last_pack(ph_pack_writer *writer) {
    return &writer->packs[writer->pack_count - 1];
}

static int check(int cause, const open_pack *pack, ph_error *error) {
    return cause ? ph_fs_fail(error, cause, "write", pack->path) : 0;
}

static int write_out(ph_pack_writer *writer, ph_bytes bytes, ph_error *error) {
    open_pack *pack = last_pack(writer);
    if (bytes.len > writer->granted_bytes) {
        writer->granted_bytes = PH_MIN(ph_fs_spare_bytes(writer->store->packs_path), bytes.len + GRANT_BYTES);
        if (bytes.len > writer->granted_bytes)
            return ph_fail_because(
                error, PH_ERR_DISK_FULL, "store_full",
                "The disk that holds %s is nearly full, so nothing more is stored there and games keep the "
                "room that is left. Free some space.",
                writer->store->folder);
    }
    writer->granted_bytes -= bytes.len;
    pack->bytes += bytes.len;
    return check(ph_background_writer_put(&writer->background, bytes), pack, error);
}

static int flush(ph_pack_writer *writer, ph_error *error) {
    return writer->pack_count ? check(ph_background_writer_drain(&writer->background), last_pack(writer), error) : 0;
}

static int by_hash(const void *a, const void *b) {
    return memcmp(*(pending *const *)a, *(pending *const *)b, PH_HASH_BYTES);
}

static int index_pending(ph_pack_writer *writer, ph_error *error) {
    size_t count = writer->pending.count, cursor = 0;
    pending **sorted = ph_alloc(count * sizeof *sorted);
    for (size_t i = 0; i < count; i++)
        sorted[i] = ph_map_next(&writer->pending, &cursor);
    qsort(sorted, count, sizeof *sorted, by_hash);
    int status = ph_db_begin(writer->store, error);
    for (size_t i = 0; !status && i < count; i++) {
        const ph_place *place = &sorted[i]->place;
        status = ph_db_run(writer->store, error, "REPLACE INTO pieces VALUES(?, ?, ?, ?, ?)", "hiiii", &sorted[i]->hash,
                           place->pack, (int64_t)place->start, (int64_t)place->stored, (int64_t)place->len);
    }
    free(sorted);
    for (const open_pack *pack = writer->packs; !status && pack < writer->packs + writer->pack_count; pack++) {
        ph_fs_info info;
        if (ph_fs_fstat(pack->file, &info) == 0 && info.size == pack->bytes)
            status = ph_pack_note_sound(writer->store, &(ph_pack_file){pack->id, info.size, info.changed_ns}, error);
    }
    return ph_db_finish(writer->store, status, error);
}

int ph_pack_commit(ph_pack_writer *writer, ph_error *error) {
    if (!writer->pending.count)
        return 0;
    int status = flush(writer, error);
    for (size_t i = 0; !status && i < writer->pack_count; i++)
        status = check(ph_fs_sync(writer->packs[i].file), &writer->packs[i], error);
    open_pack *last = last_pack(writer);
    if (!status && !last->committed_bytes)
        status = ph_folder_sync(writer->store->packs_path, error);
    if (status || (status = index_pending(writer, error)))
        return status;
    ph_map_free_all(&writer->pending);
    for (open_pack *pack = writer->packs; pack <= last; pack++) {
        pack->committed_bytes = pack->bytes;
        if (pack < last)
            close_pack(pack);
    }
    writer->packs[0] = *last;
    writer->pack_count = 1;
    return 0;
}

static int start_pack(ph_pack_writer *writer, ph_error *error) {
    int status = writer->pack_count == MAX_OPEN_PACKS ? ph_pack_commit(writer, error) : flush(writer, error);
    if (status)
        return status;
    uint8_t random[6];
    randombytes_buf(random, sizeof random);
    open_pack pack = {.id = (int64_t)ph_load_be(random, sizeof random)};
    pack.path = ph_pack_path(writer->store, pack.id);
    if ((pack.file = ph_fs_open(pack.path, PH_FS_CREATE_PRIVATE)) < 0) {
        status = check(pack.file, &pack, error);
        free(pack.path);
        return status;
    }
    int cause = ph_file_lock_open(&pack.lock, pack.path, false);
    /* A look at whether it is being written holds the lock for a moment. */
    while (pack.lock && (cause = ph_file_lock_take(pack.lock, 0, true)) == UV_EAGAIN)
        uv_sleep(1);
    writer->packs[writer->pack_count++] = pack;
    writer->background.fd = pack.file;
    return cause ? check(cause, &pack, error) : write_out(writer, ph_text_bytes(PH_PACK_HEADER), error);
}

int ph_pack_move(ph_pack_writer *writer, const ph_piece *piece, ph_bytes packed, ph_error *error) {
    if (ph_map_get(&writer->pending, &piece->hash))
        return 0;
    int status = writer->pending.count == MAX_PENDING_PIECES ? ph_pack_commit(writer, error) : 0;
    if (!status && (!writer->pack_count || last_pack(writer)->bytes >= PACK_BYTES))
        status = start_pack(writer, error);
    if (status)
        return status;
    const open_pack *pack = last_pack(writer);
    pending entry = {piece->hash, {pack->id, pack->bytes, packed.len, piece->len}};
    ph_map_add(&writer->pending, ph_memdup(&entry, sizeof entry));
    writer->written += packed.len;
    return write_out(writer, packed, error);
}

static int is_new(ph_pack_writer *writer, const ph_piece *piece, bool *fresh, ph_error *error) {
    ph_place place = {.len = 1};
    int status =
        ph_map_get(&writer->pending, &piece->hash) ? 0 : ph_piece_find(writer->store, &piece->hash, &place, error);
    *fresh = !status && !place.len;
    return status;
}

/* Many saves are compressed already, so each failure puts the next attempt further off. */
static ph_bytes pack_content(ph_pack_writer *writer, ph_bytes content) {
    if (writer->untried_left) {
        writer->untried_left--;
        return content;
    }
    if (!writer->compressor)
        writer->compressor = ph_must_have(ZSTD_createCCtx());
    size_t room = ZSTD_compressBound(content.len);
    size_t got = ZSTD_compressCCtx(writer->compressor, ph_buf_reserve(&writer->compressed, room), room, content.data,
                                   content.len, COMPRESSION_LEVEL);
    if (!ZSTD_isError(got) && got < content.len - content.len / 16) {
        writer->backoff = 0;
        return (ph_bytes){writer->compressed.data, got};
    }
    writer->untried_left = writer->backoff;
    writer->backoff = PH_MIN(2 * writer->backoff + 1, MAX_UNTRIED_PIECES);
    return content;
}

int ph_pack_put(ph_pack_writer *writer, const ph_piece *piece, ph_bytes content, ph_error *error) {
    bool fresh;
    int status = is_new(writer, piece, &fresh, error);
    return fresh ? ph_pack_move(writer, piece, pack_content(writer, content), error) : status;
}

int ph_pack_put_packed(ph_pack_writer *writer, const ph_piece *piece, ph_bytes packed, ph_error *error) {
    bool fresh;
    int status = is_new(writer, piece, &fresh, error);
    return fresh ? ph_pack_move(writer, piece, packed, error) : status;
}
