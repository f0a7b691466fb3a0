/* A link's TLS: both sides prove an Ed25519 key, and then the code. For link/ alone. */
#pragma once

#include "base/keys.h"

#include <gnutls/gnutls.h>
#include <ngtcp2/ngtcp2_crypto.h>

#define PH_PROOF_BYTES 32

typedef struct {
    ngtcp2_crypto_conn_ref reference;
    ngtcp2_conn *conn;
    gnutls_session_t session;
    gnutls_certificate_credentials_t credentials;
    ph_node_id peer;
    uint8_t peer_key[PH_KEY_BYTES]; /* after the handshake, which fails unless `peer` certifies it */
} ph_tls;

/* Sets *tls up as that of `conn`; it must not move. Free it whatever this returns. */
bool ph_tls_start(ph_tls *tls, ngtcp2_conn *conn, const ph_keypair *keypair, const ph_node_id *peer);
/* All zero is fine. */
void ph_tls_free(ph_tls *tls);

/* After the handshake: what the side in that role sends to show that it has the code. It is good for this connection
 * alone, so nobody in the middle can pass it on. */
bool ph_tls_proof(const ph_tls *tls, const uint8_t admission_key[32], bool of_dialler, uint8_t proof[PH_PROOF_BYTES]);
