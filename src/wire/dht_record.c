#include "wire/dht_record.h"

#include "base/text.h"

#include <sodium.h>

enum {
    FORMAT = 1,
    PLAIN_BYTES = PH_DHT_RECORD_BYTES - crypto_secretbox_NONCEBYTES - crypto_secretbox_MACBYTES,
    STAMP_BYTES = 6,
};
enum { HOSTS = 1, PORT_VARIES = 2 };
enum { HAS_OFFER = 1, SEARCHES = 2, OPENED = 4 };

static void put_knock(ph_buf *out, const ph_knock *knock) {
    ph_buf_put_be(out, 4, knock->to);
    ph_buf_put_be(out, 2, knock->opened_for);
    ph_buf_put_be(out, 1, knock->round ? HAS_OFFER | knock->searches * SEARCHES | knock->opened * OPENED : 0);
    if (!knock->round)
        return;
    ph_buf_put_be(out, 4, knock->round);
    ph_buf_put_be(out, 1, knock->nat.kind);
    ph_buf_put_addr(out, &knock->nat.mapped);
    ph_buf_put_be(out, 2, knock->nat.step);
}

static ph_knock read_knock(ph_reader *in) {
    ph_knock knock = {.to = (uint32_t)ph_read_be(in, 4)};
    knock.opened_for = (uint16_t)ph_read_be(in, 2);
    uint64_t flags = ph_read_be(in, 1);
    if (!(flags & HAS_OFFER))
        return knock;
    knock.searches = flags & SEARCHES;
    knock.opened = flags & OPENED;
    knock.round = (uint32_t)ph_read_be(in, 4);
    uint64_t kind = ph_read_be(in, 1);
    knock.nat.kind = kind <= PH_NAT_RANDOM ? (ph_nat_kind)kind : PH_NAT_BLOCKED;
    knock.nat.mapped = ph_read_addr(in);
    knock.nat.step = (uint16_t)ph_read_be(in, 2);
    return knock;
}

void ph_dht_entry_put(ph_buf *out, const ph_dht_entry *entry) {
    ph_buf_put(out, &entry->node, sizeof entry->node);
    ph_buf_put_be(out, STAMP_BYTES, entry->stamp);
    ph_buf_put_be(out, 1, entry->hosts * HOSTS | entry->port_varies * PORT_VARIES);
    ph_buf_put_addr(out, &entry->outside);
    ph_buf_put_be(out, 1, entry->address_count);
    for (size_t i = 0; i < entry->address_count; i++)
        ph_buf_put_addr(out, &entry->addresses[i]);
    ph_buf_put_be(out, 1, entry->knock_count);
    for (size_t i = 0; i < entry->knock_count; i++)
        put_knock(out, &entry->knocks[i]);
}

static bool parse_entry(ph_dht_entry *entry, ph_bytes bytes) {
    ph_reader in = ph_reader_of(bytes.data, bytes.len);
    ph_read_into(&in, &entry->node, sizeof entry->node);
    entry->stamp = ph_read_be(&in, STAMP_BYTES);
    uint64_t flags = ph_read_be(&in, 1);
    entry->hosts = flags & HOSTS;
    entry->port_varies = flags & PORT_VARIES;
    entry->outside = ph_read_addr(&in);
    for (uint64_t left = ph_read_be(&in, 1); left && !in.failed; left--) {
        ph_addr address = ph_read_addr(&in);
        if (entry->address_count < PH_DHT_MAX_ADDRESSES)
            entry->addresses[entry->address_count++] = address;
    }
    for (uint64_t left = ph_read_be(&in, 1); left && entry->knock_count < PH_DHT_MAX_KNOCKS; left--)
        entry->knocks[entry->knock_count++] = read_knock(&in);
    return !in.failed;
}

uint16_t ph_dht_address_check(const ph_dht_entry *entry) {
    uint8_t hash[PH_HASH_BYTES];
    ph_buf address = {0};
    ph_buf_put_addr(&address, &entry->outside);
    ph_sha256(hash, address.data, address.len);
    ph_buf_free(&address);
    return (uint16_t)ph_load_be(hash, 2) | 1;
}

static void put_note(ph_buf *out, const ph_version_note *note) {
    ph_buf_put(out, note->id, sizeof note->id);
    ph_buf_put_be(out, 8, note->number);
    ph_buf_put_be(out, 8, note->rank);
    ph_buf_put_be(out, 8, note->unix_ms);
    ph_buf_put_sized(out, 1, (ph_bytes){(const uint8_t *)note->author, strnlen(note->author, sizeof note->author)});
}

static bool parse_note(ph_version_note *note, ph_bytes bytes) {
    ph_reader in = ph_reader_of(bytes.data, bytes.len);
    ph_read_into(&in, note->id, sizeof note->id);
    note->number = ph_read_be(&in, 8);
    note->rank = ph_read_be(&in, 8);
    note->unix_ms = ph_read_be(&in, 8);
    ph_text_clean(note->author, sizeof note->author, ph_read_sized(&in, 1));
    return !in.failed && (note->number | note->rank | note->unix_ms) <= INT64_MAX;
}

void ph_dht_record_seal(uint8_t out[PH_DHT_RECORD_BYTES], const ph_dht_record *record, const uint8_t key[32]) {
    ph_buf plain = {0}, part = {0};
    ph_buf_put_be(&plain, 1, FORMAT);
    if (record->note.number)
        put_note(&part, &record->note);
    ph_buf_put_sized(&plain, 2, ph_buf_bytes(&part));
    for (size_t i = 0; i < record->count; i++) {
        part.len = 0;
        ph_dht_entry_put(&part, &record->entries[i]);
        if (plain.len + 2 + part.len <= PLAIN_BYTES)
            ph_buf_put_sized(&plain, 2, ph_buf_bytes(&part));
    }
    memset(ph_buf_reserve(&plain, PLAIN_BYTES), 0, PLAIN_BYTES);
    randombytes_buf(out, crypto_secretbox_NONCEBYTES);
    crypto_secretbox_easy(out + crypto_secretbox_NONCEBYTES, plain.data, PLAIN_BYTES, out, key);
    ph_buf_free(&plain);
    ph_buf_free(&part);
}

bool ph_dht_record_parse(ph_dht_record *record, ph_bytes plain) {
    ph_reader in = ph_reader_of(plain.data, plain.len);
    memset(record, 0, sizeof *record);
    bool valid = ph_read_be(&in, 1) == FORMAT;
    ph_bytes part = ph_read_sized(&in, 2);
    valid &= !part.len || parse_note(&record->note, part);
    while (valid && record->count < PH_DHT_MAX_ENTRIES && in.len >= 2 && (part = ph_read_sized(&in, 2)).len)
        valid = parse_entry(&record->entries[record->count++], part);
    if (valid && !in.failed)
        return true;
    memset(record, 0, sizeof *record);
    return false;
}

bool ph_dht_record_open(ph_dht_record *record, ph_bytes sealed, const uint8_t key[32]) {
    uint8_t plain[PLAIN_BYTES];
    bool opens = sealed.len == PH_DHT_RECORD_BYTES &&
                 crypto_secretbox_open_easy(plain, sealed.data + crypto_secretbox_NONCEBYTES,
                                            sealed.len - crypto_secretbox_NONCEBYTES, sealed.data, key) == 0;
    return ph_dht_record_parse(record, (ph_bytes){plain, opens ? sizeof plain : 0});
}
