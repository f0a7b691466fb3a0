#include "link/tls.h"

#include "wire/signing.h"

#include <gnutls/abstract.h>
#include <ngtcp2/ngtcp2_crypto_gnutls.h>
#include <sodium.h>

#define PROTOCOL "porthole/1"
#define EXPORTER_LABEL "EXPORTER-porthole-admission"
#define PRIORITIES                                                                                                     \
    "NONE:+VERS-TLS1.3:+AES-128-GCM:+CHACHA20-POLY1305:+AEAD:+ECDHE-ECDSA:+GROUP-X25519:+SIGN-EDDSA-ED25519:"          \
    "+CTYPE-CLI-RAWPK:+CTYPE-SRV-RAWPK:%DISABLE_TLS13_COMPAT_MODE"

static ngtcp2_conn *conn_of(ngtcp2_crypto_conn_ref *reference) {
    return ((ph_tls *)reference->user_data)->conn;
}

static int verify_peer(gnutls_session_t session) {
    ph_tls *tls = ((ngtcp2_crypto_conn_ref *)gnutls_session_get_ptr(session))->user_data;
    unsigned count = 0;
    const gnutls_datum_t *key = gnutls_certificate_get_peers(session, &count);
    const uint8_t *raw = count == 1 ? ph_key_raw((ph_bytes){key->data, key->size}) : NULL;
    if (!raw)
        return GNUTLS_E_CERTIFICATE_ERROR;
    memcpy(tls->peer_key, raw, PH_KEY_BYTES);
    return ph_node_id_certifies(&tls->peer, tls->peer_key) ? 0 : GNUTLS_E_CERTIFICATE_ERROR;
}

static bool load_key(gnutls_certificate_credentials_t credentials, const ph_keypair *keypair) {
    uint8_t info[PH_SPKI_BYTES];
    ph_key_spki(info, keypair->public_key);
    gnutls_datum_t public_key = {(uint8_t *)keypair->public_key, PH_KEY_BYTES}, seed = {(uint8_t *)keypair->secret, 32};
    gnutls_privkey_t private_key;
    gnutls_pcert_st certificate = {0};
    if (gnutls_privkey_init(&private_key) < 0)
        return false;
    if (gnutls_privkey_import_ecc_raw(private_key, GNUTLS_ECC_CURVE_ED25519, &public_key, NULL, &seed) >= 0 &&
        gnutls_pcert_import_rawpk_raw(&certificate, &(gnutls_datum_t){info, sizeof info}, GNUTLS_X509_FMT_DER, 0, 0) >=
            0 &&
        gnutls_certificate_set_key(credentials, NULL, 0, &certificate, 1, private_key) >= 0)
        return true; /* the credentials own both now */
    gnutls_pcert_deinit(&certificate);
    gnutls_privkey_deinit(private_key);
    return false;
}

bool ph_tls_start(ph_tls *tls, ngtcp2_conn *conn, const ph_keypair *keypair, const ph_node_id *peer) {
    static const gnutls_datum_t protocol = {(uint8_t *)PROTOCOL, sizeof PROTOCOL - 1};
    bool server = ngtcp2_conn_is_server(conn);
    *tls = (ph_tls){.reference = {conn_of, tls}, .conn = conn, .peer = *peer};
    if (gnutls_certificate_allocate_credentials(&tls->credentials) < 0)
        return false;
    /* GnuTLS would otherwise sign and verify once, to see that the two halves of our own key match. */
    gnutls_certificate_set_flags(tls->credentials, GNUTLS_CERTIFICATE_SKIP_KEY_CERT_MATCH);
    unsigned flags = (server ? GNUTLS_SERVER : GNUTLS_CLIENT) | GNUTLS_ENABLE_RAWPK | GNUTLS_NO_TICKETS;
    if (!load_key(tls->credentials, keypair) || gnutls_init(&tls->session, flags) < 0)
        return false;
    gnutls_session_set_ptr(tls->session, &tls->reference);
    gnutls_session_set_verify_function(tls->session, verify_peer);
    if (server) /* without this, a client with no key gets through and verify_peer is never called */
        gnutls_certificate_server_set_request(tls->session, GNUTLS_CERT_REQUIRE);
    ngtcp2_conn_set_tls_native_handle(conn, tls->session);
    return gnutls_priority_set_direct(tls->session, PRIORITIES, NULL) == 0 &&
           gnutls_credentials_set(tls->session, GNUTLS_CRD_CERTIFICATE, tls->credentials) == 0 &&
           gnutls_alpn_set_protocols(tls->session, &protocol, 1, GNUTLS_ALPN_MANDATORY) == 0 &&
           (server ? ngtcp2_crypto_gnutls_configure_server_session(tls->session)
                   : ngtcp2_crypto_gnutls_configure_client_session(tls->session)) == 0;
}

void ph_tls_free(ph_tls *tls) {
    if (tls->session)
        gnutls_deinit(tls->session);
    if (tls->credentials)
        gnutls_certificate_free_credentials(tls->credentials);
}

bool ph_tls_proof(const ph_tls *tls, const uint8_t admission_key[32], bool of_dialler, uint8_t proof[PH_PROOF_BYTES]) {
    char bound[33] = {[32] = of_dialler ? 'D' : 'A'};
    return gnutls_prf_rfc5705(tls->session, strlen(EXPORTER_LABEL), EXPORTER_LABEL, 0, NULL, 32, bound) == 0 &&
           crypto_auth_hmacsha256(proof, (const uint8_t *)bound, sizeof bound, admission_key) == 0;
}
