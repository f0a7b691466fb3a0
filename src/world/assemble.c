#include "world/assemble.h"

#include "world/archive.h"
#include "world/chunker.h"
#include "world/pages.h"

static int put_bytes(ph_pack_writer *writer, const ph_buf *bytes, ph_piece_list *pieces, ph_error *error) {
    int status = 0;
    for (ph_reader rest = ph_reader_of(bytes->data, bytes->len); !status && rest.len;) {
        ph_bytes content = ph_read_bytes(&rest, ph_chunk_length((ph_bytes){rest.data, rest.len}, PH_CHUNK_FINE_BITS));
        ph_piece piece = ph_piece_of(content);
        ph_piece_list_add(pieces, &piece);
        status = writer ? ph_pack_put(writer, &piece, content, error) : 0;
    }
    return status;
}

static void put_record(ph_buf *records, unsigned kind, ph_bytes value) {
    ph_buf_put_be(records, 1, kind);
    ph_buf_put_sized(records, 4, value);
}

static void put_attributes(ph_buf *records, const ph_tree *tree, const ph_excludes *excludes) {
    ph_buf times = {0};
    for (const char *each = excludes->text; each < excludes->text + excludes->len; each += strlen(each) + 1)
        put_record(records, PH_EXTRA_EXCLUDE, ph_text_bytes(each));
    for (const ph_entry *each = tree->at; each < tree->at + tree->count; each++) {
        if (each->executable)
            put_record(records, PH_EXTRA_EXECUTABLE, ph_text_bytes(each->path));
        if (!each->folder)
            ph_buf_put_be(&times, 8, each->stamp.modified_ns);
    }
    put_record(records, PH_EXTRA_TIMES, ph_buf_bytes(&times));
    ph_buf_free(&times);
}

/* The reserved entry, or nothing where it would be empty. Without `excludes` it has only the empty folders. */
static ph_buf extras_entry(const ph_tree *tree, const ph_excludes *excludes) {
    ph_buf records = {0}, entry = {0};
    for (size_t i = 0; i < tree->count; i++)
        if (tree->at[i].empty)
            put_record(&records, PH_EXTRA_EMPTY_FOLDER, ph_text_bytes(tree->at[i].path));
    if (excludes)
        put_attributes(&records, tree, excludes);
    if (records.len) {
        ph_archive_put_entry(&entry, PH_ARCHIVE_EXTRAS, records.len);
        ph_buf_put(&entry, records.data, records.len);
    }
    ph_buf_free(&records);
    return entry;
}

static uint32_t count_files(const ph_tree *tree) {
    uint32_t files = 0;
    for (size_t i = 0; i < tree->count; i++)
        files += !tree->at[i].folder;
    return files;
}

static int join(ph_pack_writer *writer, const ph_tree *tree, const ph_excludes *excludes, ph_piece_list *pieces,
                ph_error *error) {
    ph_buf header = {0}, extras = extras_entry(tree, excludes);
    ph_archive_put_header(&header, count_files(tree) + (extras.len > 0));
    int status = put_bytes(writer, &header, pieces, error);
    bool too_many_extras = extras.len > PH_ARCHIVE_MAX_EXTRAS_BYTES;
    for (size_t i = 0; !status && i <= tree->count; i++) {
        if (i == tree->count || ph_archive_path_compare(tree->at[i].path, PH_ARCHIVE_EXTRAS) > 0) {
            status = put_bytes(writer, &extras, pieces, error);
            extras.len = 0;
        }
        for (size_t k = 0; i < tree->count && k < tree->at[i].pieces.count; k++)
            ph_piece_list_add(pieces, &tree->at[i].pieces.at[k]);
    }
    if (!status && (too_many_extras || pieces->count > PH_WORLD_MAX_PIECES || pieces->bytes > PH_WORLD_MAX_BYTES))
        status = ph_fail(error, PH_ERR_TOO_LARGE, "This world is too large to be kept. Is it the save's own folder?");
    ph_buf_free(&header);
    ph_buf_free(&extras);
    return status;
}

ph_hash ph_tree_content(const ph_tree *tree) {
    ph_piece_list pieces = {0};
    join(NULL, tree, NULL, &pieces, NULL);
    ph_hash content = ph_piece_list_root(&pieces);
    ph_piece_list_free(&pieces);
    return content;
}

int ph_assemble_plain(ph_pack_writer *writer, const ph_tree *tree, ph_piece_list *pieces, ph_error *error) {
    return join(writer, tree, NULL, pieces, error);
}

int ph_assemble(ph_pack_writer *writer, const ph_tree *tree, const ph_excludes *excludes, ph_head *head,
                ph_error *error) {
    ph_piece_list pieces = {0};
    int status = join(writer, tree, excludes, &pieces, error);
    if (!status)
        status = ph_pages_put(writer, &pieces, &head->list, error);
    head->root = ph_piece_list_root(&pieces);
    head->bytes = pieces.bytes;
    head->pieces = pieces.count;
    head->files = count_files(tree);
    ph_piece_list_free(&pieces);
    return status;
}
