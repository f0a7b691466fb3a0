/* The messages of wire/tracker.h and wire/rendezvous.h that are signed as they are written. */
#include "wire/kinds.h"

void ph_put_signed_announce(ph_buf *out, ph_tracker_announce message, const ph_keypair *pair) {
    uint8_t key[PH_SPKI_BYTES], signature[PH_SIGNATURE_BYTES];
    ph_announce *announce = &message.announce;
    announce->raw = (ph_bytes){0};
    announce->public_key = ph_key_spki(key, pair->public_key);
    announce->signature = ph_canonical_signature(signature, ph_announce_schema(), announce, pair);
    ph_put_tracker_announce(out, &message);
}

void ph_put_signed_report(ph_buf *out, ph_score_report report, const ph_keypair *pair) {
    uint8_t key[PH_SPKI_BYTES], signature[PH_SIGNATURE_BYTES];
    report.raw = (ph_bytes){0};
    report.public_key = ph_key_spki(key, pair->public_key);
    report.signature = ph_canonical_signature(signature, ph_score_report_schema(), &report, pair);
    ph_put_service_score_report(out, &(ph_service_report){.report = report});
}

void ph_put_signed_service(ph_buf *out, ph_service_record record, const ph_keypair *pair) {
    uint8_t key[PH_SPKI_BYTES], signature[PH_SIGNATURE_BYTES];
    record.raw = (ph_bytes){0};
    record.public_key = ph_key_spki(key, pair->public_key);
    ph_bytes made = ph_canonical_signature(signature, ph_service_record_schema(), &record, pair);
    ph_put_service_announce(out, &(ph_service_announce){.record = record, .signature = made});
}

void ph_put_signed_registration(ph_buf *out, ph_peer_record record, const ph_keypair *pair) {
    uint8_t key[PH_SPKI_BYTES], signature[PH_SIGNATURE_BYTES];
    record.raw = (ph_bytes){0};
    record.public_key = ph_key_spki(key, pair->public_key);
    ph_bytes made = ph_canonical_signature(signature, ph_peer_record_schema(), &record, pair);
    ph_put_rendezvous_register(out, &(ph_registration){.entry = {.record = record, .signature = made}});
}
