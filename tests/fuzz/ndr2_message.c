/* Any body as any kind, Nodera's or ours: what decodes must encode to something that decodes and encodes the same
 * again.
 */
#include "wire/kinds.h"
#include "wire/layout.h"
#include "wire/member_status.h"
#include "wire/public.h"
#include "wire/swarm.h"

#include <assert.h>

static void check_body(ph_kind_row *table, const ph_kind *kind, ph_bytes body) {
    ph_message first, second;
    if (!ph_message_decode(&first, kind, &(ph_frame){.body = body}))
        return;
    ph_buf once = {0}, twice = {0};
    ph_fits_stock_peers(kind->schema(), first.body);
    ph_message_encode(&once, kind, first.body);
    bool is_read = ph_message_read(&second, table, ph_buf_bytes(&once));
    assert(is_read);
    ph_message_encode(&twice, kind, second.body);
    assert(ph_bytes_equal(ph_buf_bytes(&once), ph_buf_bytes(&twice)));
    ph_message_free(&first);
    ph_message_free(&second);
    ph_buf_free(&once);
    ph_buf_free(&twice);
}

static void put_fields(ph_buf *out, const ph_schema *schema, ph_reader *in);

static void put_value(ph_buf *out, const ph_field *field, size_t amount, ph_reader *in) {
    uint8_t code = ph_tlv_code(field->type);
    if (code == PH_TLV_NESTED) {
        put_fields(out, field->schema(), in);
    } else if (code == PH_TLV_LIST) {
        ph_buf_put_be(out, 4, amount % 4);
        for (size_t i = 0; i < amount % 4; i++) {
            ph_buf item = {0};
            put_fields(&item, field->schema(), in);
            ph_buf_put_sized(out, 4, ph_buf_bytes(&item));
            ph_buf_free(&item);
        }
    } else {
        if (field->type == PH_TYPE_KEY)
            ph_buf_put(out, ph_spki_prefix, PH_SPKI_BYTES - PH_KEY_BYTES);
        size_t len = ph_tlv_width(code)                                          ? ph_tlv_width(code)
                     : field->type == PH_TYPE_KEY || field->type == PH_TYPE_HASH ? PH_HASH_BYTES
                     : field->type == PH_TYPE_ID || field->type == PH_TYPE_UUID  ? PH_NODE_ID_BYTES
                                                                                 : amount;
        for (size_t left = len; left; left--) /* only its last bytes come from the input */
            ph_buf_put_be(out, 1, left <= amount % 9 ? ph_read_be(in, 1) : 0);
    }
}

/* The schema's fields with their right codes and lengths, where the input asks for them. */
static void put_fields(ph_buf *out, const ph_schema *schema, ph_reader *in) {
    for (const ph_field *field = schema->fields; field < schema->fields + schema->field_count; field++) {
        size_t amount = ph_read_be(in, 1);
        if (amount >= 192)
            continue;
        ph_buf value = {0};
        put_value(&value, field, amount, in);
        ph_buf_put_be(out, 2, field->id);
        ph_buf_put_be(out, 1, ph_tlv_code(field->type));
        ph_buf_put_sized(out, 4, ph_buf_bytes(&value));
        ph_buf_free(&value);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static ph_kind_row *const tables[] = {ph_nodera_kinds, ph_member_status_kinds, ph_public_kinds, ph_swarm_kinds};
    ph_message message;
    if (ph_message_read(&message, ph_nodera_kinds, (ph_bytes){data, size}))
        ph_message_free(&message);
    ph_reader in = ph_reader_of(data, size);
    ph_kind_row *table = tables[ph_read_be(&in, 1) % PH_COUNT(tables)], *row = table;
    for (uint64_t left = ph_read_be(&in, 1); left; left--)
        row = row[1] ? row + 1 : table;
    check_body(table, *row, (ph_bytes){in.data, in.len});
    ph_buf body = {0};
    put_fields(&body, (*row)->schema(), &in);
    check_body(table, *row, ph_buf_bytes(&body));
    ph_buf_free(&body);
    return 0;
}
