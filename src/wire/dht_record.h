/* What a room keeps in the DHT: members to knock at, their knocks at each other, and a note of the newest version. */
#pragma once

#include "wire/punch.h"
#include "wire/version_note.h"

/* One size, so that nodes cannot count members. With eight IPv6 nodes named beside it, an answer fits 1,500 bytes. */
#define PH_DHT_RECORD_BYTES 880
#define PH_DHT_MAX_ENTRIES 20
#define PH_DHT_MAX_ADDRESSES 4
#define PH_DHT_MAX_KNOCKS 10

/* One member's try at meeting another. It is a state and no message, since only the latest is ever read. */
typedef struct {
    uint32_t to;         /* as ph_short_node */
    uint16_t opened_for; /* ph_dht_address_check of the entry toward which the knocker has opened its NAT */
    uint32_t round;      /* of punching; 0 for none, and the rest is then unused */
    ph_nat nat;
    bool searches, opened;
} ph_knock;

typedef struct {
    ph_node_id node;
    uint64_t stamp; /* grows with each change; 48 bits */
    bool hosts;
    bool port_varies; /* its NAT gives each destination another port */
    ph_addr outside;  /* as the DHT sees its main socket, or none */
    ph_addr addresses[PH_DHT_MAX_ADDRESSES];
    size_t address_count;
    ph_knock knocks[PH_DHT_MAX_KNOCKS];
    size_t knock_count;
} ph_dht_entry;

typedef struct {
    ph_version_note note;
    ph_dht_entry entries[PH_DHT_MAX_ENTRIES];
    size_t count;
} ph_dht_record;

void ph_dht_entry_put(ph_buf *out, const ph_dht_entry *entry);
/* Never 0. */
uint16_t ph_dht_address_check(const ph_dht_entry *entry);

/* Entries that no longer fit are left out. */
void ph_dht_record_seal(uint8_t out[PH_DHT_RECORD_BYTES], const ph_dht_record *record, const uint8_t key[32]);
/* False, with an empty record, unless it was sealed with that key and is well formed. */
bool ph_dht_record_open(ph_dht_record *record, ph_bytes sealed, const uint8_t key[32]);
/* The same for what is inside the seal. */
bool ph_dht_record_parse(ph_dht_record *record, ph_bytes plain);
