#include "world/cutter.h"

#include "world/archive.h"
#include "world/chunker.h"

void ph_cutter_begin(ph_cutter *cutter, ph_entry *entry, const ph_entry *earlier) {
    cutter->entry = entry;
    cutter->earlier = earlier;
    cutter->earlier_index = cutter->earlier_offset = cutter->window.len = 0;
    ph_entry_forget_pieces(entry);
    ph_archive_put_entry(&cutter->window, entry->path, entry->stamp.size);
}

/* A cut depends only on the piece's own bytes, so a piece that is still there need not be searched for, or stored. The
 * last piece ended with the file instead. */
static bool take_unchanged(ph_cutter *self, ph_reader *rest) {
    const ph_piece_list *pieces = self->earlier ? &self->earlier->pieces : &(ph_piece_list){0};
    while (self->earlier_index < pieces->count && self->earlier_offset < self->entry->pieces.bytes)
        self->earlier_offset += pieces->at[self->earlier_index++].len;
    if (!self->earlier || self->earlier_offset != self->entry->pieces.bytes ||
        self->earlier_index + 1 >= pieces->count || pieces->at[self->earlier_index].len > rest->len)
        return false;
    const ph_piece *piece = &pieces->at[self->earlier_index];
    const ph_fingerprint *known = ph_entry_fingerprints(self->earlier);
    ph_bytes content = {rest->data, piece->len};
    ph_fingerprint found =
        self->fingerprinter ? ph_fingerprint_of(self->fingerprinter, content) : (ph_fingerprint){{0}};
    if (known ? memcmp(&found, &known[self->earlier_index], sizeof found) != 0
              : memcmp(ph_hash_of(content).bytes, &piece->hash, PH_HASH_BYTES) != 0)
        return false;
    ph_piece_list_add(&self->entry->pieces, piece);
    if (self->fingerprinter)
        ph_buf_put(&self->entry->fingerprints, &found, sizeof found);
    ph_read_bytes(rest, piece->len);
    return true;
}

static int take_new(ph_cutter *self, ph_reader *rest, ph_error *error) {
    ph_bytes content = ph_read_bytes(rest, ph_chunk_length((ph_bytes){rest->data, rest->len}, PH_CHUNK_FINE_BITS));
    ph_piece piece = ph_piece_of(content);
    ph_piece_list_add(&self->entry->pieces, &piece);
    if (self->fingerprinter) {
        ph_fingerprint fingerprint = ph_fingerprint_of(self->fingerprinter, content);
        ph_buf_put(&self->entry->fingerprints, &fingerprint, sizeof fingerprint);
    }
    if (!self->writer)
        return 0;
    uv_mutex_lock(self->writer_lock);
    int status = ph_pack_put(self->writer, &piece, content, error);
    uv_mutex_unlock(self->writer_lock);
    return status;
}

int ph_cutter_advance(ph_cutter *cutter, bool at_end, ph_error *error) {
    ph_reader rest = ph_reader_of(cutter->window.data, cutter->window.len);
    int status = 0;
    while (!status && rest.len >= (at_end ? 1 : PH_CHUNK_MAX_BYTES(PH_CHUNK_FINE_BITS)))
        if (!take_unchanged(cutter, &rest))
            status = take_new(cutter, &rest, error);
    ph_buf_consume(&cutter->window, cutter->window.len - rest.len);
    return status;
}

void ph_cutter_free(ph_cutter *cutter) {
    ph_fingerprinter_free(cutter->fingerprinter);
    ph_buf_free(&cutter->window);
}
