#include "mesh/negotiation.h"

/* A validator of Nodera's regions needs both. */
enum { FEATURE_BATCH_ROOT = 2, FEATURE_DELTA_TICK = 3 };

ph_features ph_features_common(ph_u32_set ours, ph_u32_set theirs) {
    ph_features common = {0};
    for (size_t i = 0, j = 0; i < ours.count && j < theirs.count && common.count < PH_COUNT(common.items);) {
        uint32_t our = ours.items[i], their = theirs.items[j];
        if (our == their)
            common.items[common.count++] = our;
        i += our <= their;
        j += their <= our;
    }
    return common;
}

bool ph_features_have(const ph_features *features, uint32_t feature) {
    for (size_t i = 0; i < features->count; i++)
        if (features->items[i] == feature)
            return true;
    return false;
}

ph_verdict ph_verdict_refusal(uint16_t code, const char *detail) {
    return (ph_verdict){.role = PH_SESSION_REFUSED, .code = code, .detail = detail};
}

ph_verdict ph_hello_judge(const ph_profile *ours, const ph_hello *hello, const ph_node_id *id,
                          const uint8_t key[PH_KEY_BYTES]) {
    if (hello->epoch != PH_WIRE_EPOCH)
        return ph_verdict_refusal(PH_REJECT_UNSUPPORTED_EPOCH, "another wire epoch");
    if (!ph_node_id_equal(&hello->node, id))
        return ph_verdict_refusal(PH_REJECT_IDENTITY_MISMATCH, "not the node that connected");
    if (!ph_hello_verify(hello))
        return ph_verdict_refusal(PH_REJECT_BAD_SIGNATURE, "the signature does not verify");
    if (memcmp(ph_key_raw(hello->public_key), key, PH_KEY_BYTES) != 0)
        return ph_verdict_refusal(PH_REJECT_IDENTITY_MISMATCH, "not the key that connected");
    if (!ph_node_id_equal(&hello->network, &ours->network))
        return ph_verdict_refusal(PH_REJECT_WRONG_NETWORK, "another network");

    ph_features common = ph_features_common(ours->features, hello->features);
    if (hello->rules_version != ours->rules_version)
        return (ph_verdict){PH_SESSION_OBSERVER, PH_REJECT_RULES_VERSION_MISMATCH, common, "other rules"};
    if (hello->registry_fingerprint != ours->registry_fingerprint)
        return (ph_verdict){PH_SESSION_OBSERVER, PH_REJECT_REGISTRY_FINGERPRINT_MISMATCH, common, "another registry"};
    if (!ph_features_have(&common, FEATURE_BATCH_ROOT) || !ph_features_have(&common, FEATURE_DELTA_TICK))
        return (ph_verdict){PH_SESSION_OBSERVER, PH_REJECT_RULES_VERSION_MISMATCH, common, "no validation"};
    return (ph_verdict){PH_SESSION_ADMITTED, PH_REJECT_NONE, common, ""};
}

void ph_hello_write(ph_buf *out, const ph_profile *ours, const ph_keypair *keypair) {
    uint8_t key[PH_SPKI_BYTES], signature[PH_SIGNATURE_BYTES];
    ph_hello hello = {.epoch = PH_WIRE_EPOCH,
                      .product_version = ph_text_bytes(ours->product_version),
                      .features = ours->features,
                      .rules_version = ours->rules_version,
                      .registry_fingerprint = ours->registry_fingerprint,
                      .network = ours->network,
                      .node = ours->id,
                      .public_key = ph_key_spki(key, keypair->public_key),
                      .caps = ours->caps};
    hello.signature = ph_canonical_signature(signature, ph_hello_schema(), &hello, keypair);
    ph_put_hello(out, &hello);
}

void ph_verdict_write(ph_buf *out, const ph_profile *ours, const ph_verdict *verdict) {
    ph_put_hello_ack(out, &(ph_hello_ack){.epoch = PH_WIRE_EPOCH,
                                          .features = {verdict->features.items, verdict->features.count},
                                          .role = verdict->role,
                                          .network = ours->network,
                                          .code = verdict->code,
                                          .detail = ph_text_bytes(verdict->detail)});
}
