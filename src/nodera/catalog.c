#include "nodera/catalog.h"

#include "nodera/internal.h"

typedef struct ph_catalog_request {
    ph_nodera_node *node;
    ph_lookup *lookup;
    ph_completion completion;
    LIST_ENTRY(ph_catalog_request) entry;
} request;

static json_t *describe(const ph_nodera_node *node, const ph_found_row *row) {
    ph_hash id = ph_hash_from((ph_bytes){row->world, PH_HASH_BYTES});
    const ph_public_world *world = ph_registry_find(&node->registry, &id);
    const ph_held_version *copy = row->bytes ? NULL : ph_public_world_newest(world, PH_ARCHIVE_LANE, false);
    json_t *described = json_pack(
        "{so so sI sI ss sI sb}", "world", ph_json_hex(&id, sizeof id), "name", ph_json_text(row->name), "players",
        (json_int_t)row->players, "pieces", (json_int_t)row->stored_pieces, "health", ph_health_name(row->health),
        "retention_deadline", (json_int_t)row->retention_deadline, "kept", ph_public_world_is_announced(world));
    if (row->bytes || copy)
        json_object_update_new(described,
                               json_pack("{sI sb}", "bytes", (json_int_t)(copy ? copy->row.bytes : row->bytes),
                                         "password", copy ? copy->row.encrypted : row->has_password));
    return described;
}

static void on_found(void *context, const ph_found_catalog *found) {
    request *r = context;
    json_t *worlds = json_array();
    for (size_t i = 0; i < found->count; i++)
        json_array_append_new(worlds, describe(r->node, &found->rows[i]));
    LIST_REMOVE(r, entry);
    ph_complete(&r->completion, json_pack("{sI so}", "answers", (json_int_t)found->answers, "worlds", worlds), NULL);
    free(r);
}

void ph_nodera_catalog(ph_nodera_node *node, ph_completion completion) {
    request *r = ph_memdup(&(request){.node = node, .completion = completion}, sizeof *r);
    r->lookup = ph_lookup_catalog(node->loop, ph_service_monitor_services(node->monitor), on_found, r);
    LIST_INSERT_HEAD(&node->catalog_requests, r, entry);
}

void ph_nodera_catalog_close(ph_nodera_node *node) {
    for (request *r = LIST_FIRST(&node->catalog_requests), *next; r; r = next) {
        next = LIST_NEXT(r, entry);
        LIST_REMOVE(r, entry);
        ph_lookup_close(r->lookup);
        ph_completion_abandon(&r->completion);
        free(r);
    }
}
