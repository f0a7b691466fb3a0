#include "wire/krpc.h"

#include <gnutls/crypto.h>
#include <inttypes.h>

static void put_string(ph_buf *out, const char *key, const void *bytes, size_t len) {
    ph_buf_printf(out, "%zu:%s%zu:", strlen(key), key, len);
    ph_buf_put(out, bytes, len);
}

static void put_number(ph_buf *out, const char *key, int64_t number) {
    ph_buf_printf(out, "%zu:%si%" PRId64 "e", strlen(key), key, number);
}

static ph_buf signed_part(int64_t seq, ph_bytes value) {
    ph_buf part = {0};
    put_number(&part, "seq", seq);
    put_string(&part, "v", value.data, value.len);
    return part;
}

static void put_item(ph_buf *out, const ph_krpc_query *query) {
    uint8_t signature[PH_SIGNATURE_BYTES];
    ph_buf part = signed_part(query->seq, query->value);
    ph_sign(signature, ph_buf_bytes(&part), query->keypair);
    ph_buf_free(&part);
    put_string(out, "k", query->keypair->public_key, PH_KEY_BYTES);
    put_number(out, "seq", query->seq);
    put_string(out, "sig", signature, sizeof signature);
    put_string(out, "token", query->token.data, query->token.len);
    put_string(out, "v", query->value.data, query->value.len);
}

/* Keys must be in the order of their bytes. */
void ph_krpc_put_query(ph_buf *out, const ph_krpc_query *query) {
    static const char *const names[] = {"ping", "find_node", "get", "put"};
    ph_buf_printf(out, "d1:ad");
    if (query->method == PH_KRPC_PUT && query->held_seq)
        put_number(out, "cas", query->held_seq);
    put_string(out, "id", query->id, PH_KRPC_ID_BYTES);
    if (query->method == PH_KRPC_GET && query->held_seq)
        put_number(out, "seq", query->held_seq);
    if (query->method == PH_KRPC_PUT)
        put_item(out, query);
    else if (query->method != PH_KRPC_PING)
        put_string(out, "target", query->target, PH_KRPC_ID_BYTES);
    ph_buf_printf(out, "e");
    put_string(out, "q", names[query->method], strlen(names[query->method]));
    put_number(out, "ro", 1);
    put_string(out, "t", query->transaction, PH_KRPC_TRANSACTION_BYTES);
    ph_buf_printf(out, "1:y1:qe");
}

static bool take(ph_reader *in, char c) {
    bool found = in->len && *in->data == (uint8_t)c;
    ph_read_bytes(in, found);
    return found;
}

static bool at_digit(const ph_reader *in) {
    return in->len && *in->data >= '0' && *in->data <= '9';
}

static int64_t read_digits(ph_reader *in, char end) {
    int64_t number = 0;
    in->failed |= !at_digit(in);
    while (!in->failed && at_digit(in)) {
        int digit = (int)ph_read_be(in, 1) - '0';
        in->failed |= number > (INT64_MAX - digit) / 10;
        number = in->failed ? 0 : number * 10 + digit;
    }
    in->failed |= !take(in, end);
    return number;
}

static int64_t read_number(ph_reader *in) {
    in->failed |= !take(in, 'i');
    return take(in, '-') ? -read_digits(in, 'e') : read_digits(in, 'e');
}

static ph_bytes read_string(ph_reader *in) {
    int64_t len = read_digits(in, ':');
    in->failed |= (uint64_t)len > in->len;
    return in->failed ? (ph_bytes){0} : ph_read_bytes(in, (size_t)len);
}

/* Skips one value; or, from a depth of 1, the rest of a list. It counts levels, so nesting costs no stack. */
static void skip(ph_reader *in, size_t depth) {
    do {
        if (take(in, 'l') || take(in, 'd'))
            depth++;
        else if (depth && take(in, 'e'))
            depth--;
        else if (at_digit(in))
            read_string(in);
        else
            read_number(in);
    } while (depth && !in->failed);
}

static bool is(ph_bytes key, const char *name) {
    return ph_bytes_equal(key, ph_text_bytes(name));
}

static bool next_key(ph_reader *in, ph_bytes *key) {
    if (in->failed || take(in, 'e'))
        return false;
    *key = read_string(in);
    return !in->failed;
}

static void read_answer(ph_reader *in, ph_krpc_reply *reply) {
    const struct {
        const char *key;
        ph_bytes *value;
    } strings[] = {{"id", &reply->id}, {"token", &reply->token},   {"nodes", &reply->nodes}, {"nodes6", &reply->nodes6},
                   {"k", &reply->key}, {"sig", &reply->signature}, {"v", &reply->value}};
    for (ph_bytes key; next_key(in, &key);) {
        size_t i = 0;
        while (i < PH_COUNT(strings) && !is(key, strings[i].key))
            i++;
        if (i < PH_COUNT(strings) && at_digit(in))
            *strings[i].value = read_string(in);
        else if (is(key, "seq"))
            reply->seq = read_number(in);
        else
            skip(in, 0);
    }
}

static ph_addr compact_address(ph_bytes bytes) {
    if (bytes.len < 2)
        return (ph_addr){0};
    return ph_addr_of((ph_bytes){bytes.data, bytes.len - 2}, (uint16_t)ph_load_be(bytes.data + bytes.len - 2, 2));
}

bool ph_krpc_parse_reply(ph_bytes datagram, ph_krpc_reply *reply) {
    ph_reader in = ph_reader_of(datagram.data, datagram.len);
    ph_bytes type = {0};
    *reply = (ph_krpc_reply){0};
    in.failed = !take(&in, 'd');
    for (ph_bytes key; next_key(&in, &key);) {
        if (is(key, "y")) {
            type = read_string(&in);
        } else if (is(key, "t")) {
            reply->transaction = read_string(&in);
        } else if (is(key, "ip") && at_digit(&in)) {
            reply->seen = compact_address(read_string(&in));
        } else if (is(key, "r") && take(&in, 'd')) {
            read_answer(&in, reply);
        } else if (is(key, "e") && take(&in, 'l')) {
            reply->error = read_number(&in);
            skip(&in, 1);
        } else {
            skip(&in, 0);
        }
    }
    reply->is_error = is(type, "e");
    return !in.failed && reply->transaction.len == PH_KRPC_TRANSACTION_BYTES &&
           (reply->is_error || (is(type, "r") && reply->id.len == PH_KRPC_ID_BYTES));
}

bool ph_krpc_next_node(ph_bytes *nodes, size_t ip_bytes, uint8_t id[PH_KRPC_ID_BYTES], ph_addr *address) {
    size_t len = PH_KRPC_ID_BYTES + ip_bytes + 2;
    if (nodes->len < len)
        return false;
    memcpy(id, nodes->data, PH_KRPC_ID_BYTES);
    *address = compact_address((ph_bytes){nodes->data + PH_KRPC_ID_BYTES, ip_bytes + 2});
    *nodes = (ph_bytes){nodes->data + len, nodes->len - len};
    return true;
}

void ph_krpc_target(uint8_t target[PH_KRPC_ID_BYTES], const uint8_t key[PH_KEY_BYTES]) {
    gnutls_hash_fast(GNUTLS_DIG_SHA1, key, PH_KEY_BYTES, target);
}

bool ph_krpc_item_verify(const ph_krpc_reply *reply, const uint8_t key[PH_KEY_BYTES]) {
    if (reply->signature.len != PH_SIGNATURE_BYTES || reply->value.len > PH_KRPC_MAX_VALUE_BYTES ||
        !ph_bytes_equal(reply->key, (ph_bytes){key, PH_KEY_BYTES}))
        return false;
    ph_buf part = signed_part(reply->seq, reply->value);
    bool valid = ph_verify(reply->signature.data, ph_buf_bytes(&part), key);
    ph_buf_free(&part);
    return valid;
}
