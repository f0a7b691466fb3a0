#include "world/pages.h"

#include "world/chunker.h"

/* After this many entries, one hash in as many ends the page: 128 entries on average. */
enum { MIN_ENTRIES = 64 };

static int put_entries(ph_pack_writer *writer, const ph_piece *entries, size_t count, ph_piece *made, ph_error *error) {
    ph_buf encoded = {0};
    ph_pieces_encode(&encoded, entries, count);
    *made = ph_piece_of(ph_buf_bytes(&encoded));
    int status = ph_pack_put(writer, made, ph_buf_bytes(&encoded), error);
    ph_buf_free(&encoded);
    return status;
}

int ph_pages_put(ph_pack_writer *writer, const ph_piece_list *pieces, ph_hash *list, ph_error *error) {
    ph_piece_list pages = {0};
    ph_piece made = {0};
    int status = 0;
    for (size_t start = 0, end = 1; !status && end <= pieces->count; end++) {
        size_t entries = end - start;
        if (end == pieces->count || entries == PH_PAGE_MAX_BYTES / PH_PIECE_ENTRY_BYTES ||
            (entries >= MIN_ENTRIES && pieces->at[end - 1].hash.bytes[0] % MIN_ENTRIES == 0)) {
            status = put_entries(writer, pieces->at + start, entries, &made, error);
            ph_piece_list_add(&pages, &made);
            start = end;
        }
    }
    if (!status)
        status = put_entries(writer, pages.at, pages.count, &made, error);
    *list = made.hash;
    ph_piece_list_free(&pages);
    return status;
}

static int malformed(ph_error *error) {
    return ph_fail(error, PH_ERR_MALFORMED, "The list of a version's pieces is not what its author signed.");
}

static int read_entries(ph_store *store, const ph_hash *hash, size_t max_bytes, uint32_t max_entry_bytes,
                        ph_piece_list *list, ph_error *error) {
    ph_buf encoded = {0};
    int status = ph_piece_read(store, hash, &encoded, error);
    if (!status && (encoded.len > max_bytes || !ph_pieces_decode(list, ph_buf_bytes(&encoded), max_entry_bytes)))
        status = malformed(error);
    ph_buf_free(&encoded);
    return status;
}

int ph_pages_read_table(ph_store *store, const ph_hash *list, ph_piece_list *pages, ph_error *error) {
    return read_entries(store, list, PH_TABLE_MAX_BYTES, PH_PAGE_MAX_BYTES, pages, error);
}

int ph_pages_read_page(ph_store *store, const ph_hash *page, ph_piece_list *pieces, ph_error *error) {
    return read_entries(store, page, PH_PAGE_MAX_BYTES, PH_CHUNK_MAX_BYTES(PH_CHUNK_FINE_BITS), pieces, error);
}

int ph_pages_read(ph_store *store, const ph_head *head, ph_piece_list *pieces, ph_error *error) {
    ph_piece_list pages = {0};
    int status = ph_pages_read_table(store, &head->list, &pages, error);
    if (!status && pages.bytes != (uint64_t)head->pieces * PH_PIECE_ENTRY_BYTES)
        status = malformed(error);
    for (size_t i = 0; !status && i < pages.count; i++)
        status = ph_pages_read_page(store, &pages.at[i].hash, pieces, error);
    ph_piece_list_free(&pages);
    if (status)
        return status;
    ph_hash root = ph_piece_list_root(pieces);
    return ph_hash_equal(&root, &head->root) && pieces->bytes == head->bytes && pieces->count == head->pieces
               ? 0
               : malformed(error);
}
