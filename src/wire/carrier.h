/* What opens each of Nodera's two carriers, and the cipher of its relay circuit. Records have no length here. */
#pragma once

#include "wire/signing.h"

#include <gnutls/crypto.h>

#define PH_CHALLENGE_BYTES 32
/* Of any record before the peer is known. */
#define PH_CARRIER_MAX_OPENING_BYTES 1024

void ph_challenge_put(ph_buf *out, const uint8_t challenge[PH_CHALLENGE_BYTES]);
/* The challenge inside it, or NULL. */
const uint8_t *ph_challenge_parse(ph_bytes record);

typedef struct {
    ph_node_id id;
    ph_bytes route;
    const uint8_t *key;
} ph_answer;

void ph_answer_put(ph_buf *out, const uint8_t challenge[PH_CHALLENGE_BYTES], const ph_node_id *id, ph_bytes route,
                   const ph_keypair *keypair);
/* False unless it is signed for this challenge. */
bool ph_answer_parse(ph_bytes record, const uint8_t challenge[PH_CHALLENGE_BYTES], ph_answer *answer);

#define PH_CIRCUIT_OVERHEAD_BYTES 28
/* A stock peer's nonces are random, so a replay shows only against those that came before. A circuit ends at this many.
 */
#define PH_CIRCUIT_MAX_MESSAGES (1 << 18)

/* Zero it, and set `secret` at random. */
typedef struct {
    uint8_t secret[32], key[32];
    gnutls_aead_cipher_hd_t cipher;
    uint8_t prefix[8], their_prefix[8]; /* our nonces are this and a counter */
    uint32_t sent, received;
    uint64_t *seen;
    size_t seen_capacity;
} ph_circuit;

void ph_circuit_put_hello(ph_buf *out, const ph_circuit *circuit, const ph_keypair *keypair);
/* The peer's identity key, inside the record, with the cipher now set up; or NULL. */
const uint8_t *ph_circuit_take_hello(ph_circuit *circuit, ph_bytes record);
/* Both append. Opening fails for a forged, repeated or reflected message. */
void ph_circuit_seal(ph_circuit *circuit, ph_bytes frame, ph_buf *out);
bool ph_circuit_open(ph_circuit *circuit, ph_bytes message, ph_buf *out);
void ph_circuit_free(ph_circuit *circuit);
