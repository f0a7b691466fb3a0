/* Hello and HelloAck: what two peers agree on, or why not. */
#pragma once

#include "mesh/mesh.h"

/* What a node says of itself, and holds others to. */
typedef struct {
    ph_node_id id, network;
    const char *product_version;
    ph_u32_set features;
    uint32_t rules_version;
    uint64_t registry_fingerprint;
    ph_caps caps;
} ph_profile;

typedef struct {
    uint32_t items[PH_MESH_MAX_FEATURES];
    size_t count;
} ph_features;

ph_features ph_features_common(ph_u32_set ours, ph_u32_set theirs);
bool ph_features_have(const ph_features *features, uint32_t feature);

typedef struct {
    uint16_t role, code; /* PH_SESSION_*, PH_REJECT_* */
    ph_features features;
    const char *detail;
} ph_verdict;

ph_verdict ph_verdict_refusal(uint16_t code, const char *detail);
/* `id` and `key` are what the carrier proved. */
ph_verdict ph_hello_judge(const ph_profile *ours, const ph_hello *hello, const ph_node_id *id,
                          const uint8_t key[PH_KEY_BYTES]);

/* Both append a frame. */
void ph_hello_write(ph_buf *out, const ph_profile *ours, const ph_keypair *keypair);
void ph_verdict_write(ph_buf *out, const ph_profile *ours, const ph_verdict *verdict);
