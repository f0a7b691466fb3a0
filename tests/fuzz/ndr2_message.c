/* Any body as any kind: what decodes must encode to something that decodes and encodes the same again. */
#include "wire/kinds.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    ph_message first, second;
    if (ph_message_read(&first, ph_nodera_kinds, (ph_bytes){data, size}))
        ph_message_free(&first);
    const ph_kind *kind = size ? ph_kind_find(ph_nodera_kinds, data[0]) : NULL;
    if (!kind || !ph_message_decode(&first, kind, &(ph_frame){.body = {data + 1, size - 1}}))
        return 0;
    ph_buf once = {0}, twice = {0};
    ph_fits_stock_peers(kind->schema(), first.body);
    ph_message_encode(&once, kind, first.body);
    if (!ph_message_read(&second, ph_nodera_kinds, ph_buf_bytes(&once)))
        abort();
    ph_message_encode(&twice, kind, second.body);
    if (!ph_bytes_equal(ph_buf_bytes(&once), ph_buf_bytes(&twice)))
        abort();
    ph_message_free(&first);
    ph_message_free(&second);
    ph_buf_free(&once);
    ph_buf_free(&twice);
    return 0;
}
