/* The canonical form has one spelling for each value: what decodes must encode to the same bytes. */
#include "wire/kinds.h"
#include "wire/nodera_files.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const ph_schema *(*const schemas[])(void) = {
        ph_announce_schema,    ph_peer_record_schema,    ph_service_record_schema,  ph_score_report_schema,
        ph_hello_schema,       ph_world_identity_schema, ph_ownership_schema,       ph_admin_proof_schema,
        ph_grant_schema,       ph_delegation_schema,     ph_deletion_record_schema, ph_gossip_schema,
        ph_worlds_file_schema,
    };
    ph_bytes bytes = {data, size};
    ph_arena arena = {0};
    for (size_t i = 0; i < PH_COUNT(schemas); i++) {
        const ph_schema *schema = schemas[i]();
        void *value = ph_arena_alloc(&arena, schema->struct_bytes);
        if (!ph_canonical_decode(schema, value, bytes, &arena))
            continue;
        ph_buf again = {0};
        ph_canonical_encode(&again, schema, value);
        if (!ph_bytes_equal(ph_buf_bytes(&again), bytes))
            abort();
        ph_buf_free(&again);
    }
    ph_world_identity_open(&(ph_world_identity){0}, bytes);
    ph_ownership_open(&(ph_ownership){0}, bytes);
    ph_grant_open(&(ph_grant){0}, bytes);
    ph_deletion_record_open(&(ph_deletion_record){0}, PH_REVIVAL, bytes);
    ph_node_key_decode(&(ph_node_id){0}, &(ph_keypair){0}, bytes);
    ph_world_key_decode((uint8_t[PH_HASH_BYTES]){0}, &(ph_keypair){0}, bytes);
    ph_service_key_decode(&(ph_node_id){0}, &(ph_keypair){0}, bytes);
    ph_arena_free(&arena);
    return 0;
}
