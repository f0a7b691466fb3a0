#include "server/service/journal.h"

void ph_journal_put(const ph_journal *journal, ph_rows rows, ph_bytes key, ph_bytes value) {
    if (journal->put)
        journal->put(journal->context, rows, key, value);
}

void ph_journal_put_tlv(const ph_journal *journal, ph_rows rows, ph_bytes key, const ph_schema *schema,
                        const void *value) {
    if (!journal->put)
        return;
    ph_buf encoded = {0};
    ph_tlv_encode(&encoded, schema, value);
    ph_journal_put(journal, rows, key, ph_buf_bytes(&encoded));
    ph_buf_free(&encoded);
}

ph_bytes ph_journal_addr(ph_buf *storage, const ph_addr *addr) {
    ph_buf_put_addr(storage, addr);
    return ph_buf_bytes(storage);
}

ph_addr ph_journal_read_addr(ph_bytes field) {
    ph_reader reader = ph_reader_of(field.data, field.len);
    return ph_read_addr(&reader);
}
