#include "world/blob.h"

#include "io/background_writer.h"
#include "os/fs.h"
#include "world/archive.h"
#include "world/chunker.h"
#include "world/packs.h"

#include <uv.h>

enum { TARGET_BITS = 18, TARGET_BYTES = 1 << TARGET_BITS, LARGE_BYTES = 1 << 20, WINDOW_BYTES = 4 << 20 };
enum { ARCHIVE_HEADER_BYTES = 12 };

/* The whole file's hash takes as long as all else, so it has a thread. */
typedef struct {
    int fd;
    uint64_t size;
    ph_hash hash;
    bool whole;
} digest;

typedef struct {
    ph_blob *blob;
    uint64_t size, done, window_at;
    ph_buf window, sealed;
    ph_pack_writer *writer;
    ph_cipher *cipher;
    ph_hasher *sealed_hash;
    ph_progress *progress;
} cutter;

static void digest_file(void *context) {
    digest *d = context;
    ph_hasher *hasher = ph_hasher_new();
    uint8_t *part = ph_alloc(TARGET_BYTES);
    uint64_t at = 0;
    for (int64_t got;
         at < d->size && (got = ph_fs_read(d->fd, part, PH_MIN(TARGET_BYTES, d->size - at), (int64_t)at)) > 0;
         at += (uint64_t)got)
        ph_hasher_add(hasher, (ph_bytes){part, (size_t)got});
    d->hash = ph_hasher_finish(hasher);
    d->whole = at == d->size;
    free(part);
}

static int changed(ph_error *error) {
    return ph_fail(error, PH_ERR_IO, "The file changed while it was being read. Try again.");
}

/* The next `len` bytes; none if the file has shrunk. */
static ph_bytes peek(cutter *c, size_t len) {
    if (c->done + len > c->window_at + c->window.len) {
        c->window.len = 0;
        c->window_at = c->done;
        int64_t got = ph_fs_read(c->blob->fd, ph_buf_reserve(&c->window, WINDOW_BYTES), WINDOW_BYTES, (int64_t)c->done);
        c->window.len = got > 0 ? (size_t)got : 0;
        if (c->window.len < len)
            return (ph_bytes){0};
    }
    return (ph_bytes){c->window.data + (c->done - c->window_at), len};
}

static int cut(cutter *c, size_t len, ph_error *error) {
    ph_piece_list *pieces = &c->blob->manifest.pieces;
    ph_bytes content = peek(c, len);
    if (!content.len)
        return changed(error);
    if (c->cipher) {
        ph_cipher_seal(c->cipher, (uint32_t)pieces->count, content, &c->sealed);
        content = ph_buf_bytes(&c->sealed);
        ph_hasher_add(c->sealed_hash, content);
    }
    ph_piece piece = ph_piece_of(content);
    ph_piece_list_add(pieces, &piece);
    c->done += len;
    int status = ph_pack_put(c->writer, &piece, content, error);
    return status ? status : ph_progress_advance(c->progress, len, error);
}

/* Where the archive's entry that starts at `at` ends; past the file's end if there is none. */
static uint64_t entry_end(const cutter *c, uint64_t at) {
    uint8_t length[4];
    for (int field = 0; field < 2; field++) {
        if (ph_fs_read(c->blob->fd, length, sizeof length, (int64_t)at) != sizeof length)
            return c->size + 1;
        at += sizeof length + ph_load_be(length, sizeof length);
    }
    return at;
}

static bool is_archive(const cutter *c) {
    uint8_t header[ARCHIVE_HEADER_BYTES];
    if (ph_fs_read(c->blob->fd, header, sizeof header, 0) != sizeof header || memcmp(header, "NARCHIV1", 8) != 0)
        return false;
    uint64_t at = sizeof header, left = ph_load_be(header + 8, 4);
    for (; left && left <= PH_ARCHIVE_MAX_FILES && at < c->size; left--)
        at = entry_end(c, at);
    return !left && at == c->size;
}

static int cut_archive(cutter *c, ph_error *error) {
    int status = 0;
    for (uint64_t at = ARCHIVE_HEADER_BYTES, end; !status && at < c->size; at = end) {
        if ((end = entry_end(c, at)) > c->size)
            return changed(error);
        bool is_large = end - at > LARGE_BYTES;
        if (is_large ? at > c->done : end - c->done >= TARGET_BYTES)
            status = cut(c, (is_large ? at : end) - c->done, error);
        while (is_large && !status && c->done < end) {
            ph_bytes ahead = peek(c, PH_MIN(end - c->done, PH_CHUNK_MAX_BYTES(TARGET_BITS)));
            status = ahead.len ? cut(c, ph_chunk_length(ahead, TARGET_BITS), error) : changed(error);
        }
    }
    return status || c->done == c->size ? status : cut(c, c->size - c->done, error);
}

static int cut_all(cutter *c, ph_error *error) {
    int status = is_archive(c) ? cut_archive(c, error) : 0;
    while (!status && c->done < c->size)
        status = cut(c, PH_MIN(TARGET_BYTES, c->size - c->done), error);
    return status ? status : ph_pack_commit(c->writer, error);
}

static int cut_plain(cutter *c, digest *whole, ph_error *error) {
    uv_thread_t thread;
    if (uv_thread_create(&thread, digest_file, whole))
        return ph_fail(error, PH_ERR_BUSY, "This machine has no room for another thread.");
    int status = cut_all(c, error);
    uv_thread_join(&thread);
    c->blob->manifest.state_root = c->blob->manifest.blob_hash = whole->hash;
    return status;
}

static int cut_sealed(cutter *c, digest *whole, ph_error *error) {
    ph_manifest *manifest = &c->blob->manifest;
    digest_file(whole);
    manifest->state_root = whole->hash;
    c->cipher = ph_cipher_new(manifest, c->blob->key);
    c->sealed_hash = ph_hasher_new();
    int status = cut_all(c, error);
    manifest->blob_hash = ph_hasher_finish(c->sealed_hash);
    ph_cipher_free(c->cipher);
    return status;
}

int ph_blob_cut(ph_store *store, ph_blob *blob, ph_progress *progress, ph_error *error) {
    ph_fs_info before, after;
    if (ph_fs_fstat(blob->fd, &before))
        return changed(error);
    if (!before.size)
        return ph_fail(error, PH_ERR_MALFORMED, "cannot split an empty blob");
    if (before.size > PH_MANIFEST_MAX_BYTES - LARGE_BYTES)
        return ph_fail(error, PH_ERR_TOO_LARGE, "A public world must be under 2 GiB. A room can keep a larger one.");
    cutter c = {.blob = blob, .size = before.size, .writer = ph_pack_writer_new(store), .progress = progress};
    digest whole = {.fd = blob->fd, .size = c.size};
    ph_progress_expect(progress, c.size);
    blob->manifest.encrypted = blob->key != NULL;
    int status = (blob->manifest.encrypted ? cut_sealed : cut_plain)(&c, &whole, error);
    blob->manifest.root = ph_piece_list_root(&blob->manifest.pieces);
    ph_pack_writer_free(c.writer);
    ph_buf_free(&c.window);
    ph_buf_free(&c.sealed);
    if (!status && (!whole.whole || ph_fs_fstat(blob->fd, &after) || before.modified_ns != after.modified_ns))
        return changed(error);
    return status;
}

int ph_blob_read(ph_store *store, const ph_manifest *manifest, const ph_cipher_key *key, ph_blob_sink *sink,
                 void *context, ph_progress *progress, ph_error *error) {
    ph_cipher *cipher = manifest->encrypted && key ? ph_cipher_new(manifest, key) : NULL;
    int status = 0;
    ph_buf piece = {0}, plain = {0};
    ph_progress_expect(progress, manifest->pieces.bytes);
    for (size_t i = 0; !status && i < manifest->pieces.count; i++) {
        if ((status = ph_piece_read(store, &manifest->pieces.at[i].hash, &piece, error)))
            break;
        if (cipher && !ph_cipher_open(cipher, (uint32_t)i, ph_buf_bytes(&piece), &plain))
            status = ph_fail(error, PH_ERR_WRONG_PASSWORD, "That is not this world's password. Ask its owner.");
        else if (!(status = sink(context, ph_buf_bytes(cipher ? &plain : &piece), error)))
            status = ph_progress_advance(progress, piece.len, error);
    }
    ph_cipher_free(cipher);
    ph_buf_free(&piece);
    ph_buf_free(&plain);
    return status;
}

static int to_background(void *background, ph_bytes part, ph_error *error) {
    int cause = ph_background_writer_put(background, part);
    return cause ? ph_fs_fail(error, cause, "write", "the archive") : 0;
}

int ph_blob_write(ph_store *store, const ph_manifest *manifest, int fd, ph_progress *progress, ph_error *error) {
    ph_background_writer background = {.fd = fd};
    int status = ph_blob_read(store, manifest, NULL, to_background, &background, progress, error);
    int cause = status ? 0 : ph_background_writer_drain(&background);
    if (cause)
        status = ph_fs_fail(error, cause, "write", "the archive");
    ph_background_writer_free(&background);
    return status;
}
