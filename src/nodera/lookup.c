#include "nodera/lookup.h"

#include "base/text.h"
#include "nodera/multi_request.h"
#include "os/clock.h"

#include <strings.h>

enum { TIMEOUT_MS = 4000 }; /* a second for UDP, and then time for TCP to repeat a lost SYN */
enum { CATALOG_ROWS = 256, MAX_ROOTS = 256, MAX_PAGES = 16 };

struct ph_lookup {
    ph_multi_request *multi;
    ph_found_world world;
    size_t most_peers, pages;
    ph_found_catalog catalog;
    ph_found_world_fn *world_done;
    ph_found_catalog_fn *catalog_done;
    void *context;
};

const char *ph_health_name(uint16_t health) {
    return health == PH_HEALTH_HEALTHY ? "healthy" : health == PH_HEALTH_DEAD ? "dead" : "degraded";
}

bool ph_route_is_dialable(ph_service_addr *addr, ph_bytes route, const ph_addr *source) {
    ph_addr ip;
    if (!ph_service_addr_parse(addr, route, 0))
        return false;
    if (!ph_addr_parse(&ip, addr->host, 0))
        return true;
    ph_bytes bytes = ph_addr_ip(&ip);
    bool link_local =
        bytes.len == 4 ? ph_load_be(bytes.data, 2) == 0xa9fe : ph_load_be(bytes.data, 2) >> 6 == 0xfe80 >> 6;
    return ph_addr_is_unicast(&ip) && !link_local && (!ph_addr_is_loopback(&ip) || ph_addr_is_loopback(source));
}

void ph_lookup_close(ph_lookup *lookup) {
    if (!lookup)
        return;
    ph_multi_request_close(lookup->multi);
    free(lookup->world.peers);
    ph_buf_free(&lookup->world.roots);
    free(lookup->catalog.rows);
    free(lookup);
}

static ph_found_peer *peer_of(ph_found_world *world, const ph_node_id *id) {
    for (size_t i = 0; i < world->peer_count; i++)
        if (ph_node_id_equal(&world->peers[i].id, id))
            return &world->peers[i];
    if (world->peer_count == PH_LOOKUP_MAX_PEERS)
        return NULL;
    if (world->peer_count % 16 == 0)
        world->peers = ph_realloc(world->peers, world->peer_count + 16, sizeof *world->peers);
    world->peers[world->peer_count] = (ph_found_peer){.id = *id};
    return &world->peers[world->peer_count++];
}

static void add_address(ph_service_addr addresses[PH_LOOKUP_MAX_ROUTES], size_t *count, const ph_service_addr *addr) {
    for (size_t i = 0; i < *count; i++)
        if (ph_service_addr_equal(&addresses[i], addr))
            return;
    if (*count < PH_LOOKUP_MAX_ROUTES)
        addresses[(*count)++] = *addr;
}

static void add_route(ph_found_peer *peer, ph_bytes route, const ph_addr *source) {
    ph_service_addr addr;
    bool is_game = route.len > 3 && !ph_route_is_peer(route);
    if (!peer || !ph_route_is_dialable(&addr, is_game ? (ph_bytes){route.data + 3, route.len - 3} : route, source))
        return;
    if (is_game)
        peer->game = addr;
    else
        add_address(peer->routes, &peer->route_count, &addr);
}

static void take_peers(ph_lookup *lookup, const ph_tracker_response *answer, const ph_addr *source) {
    ph_found_world *world = &lookup->world;
    if (!world->answers++ || answer->peers.count > lookup->most_peers) {
        lookup->most_peers = answer->peers.count;
        world->retention_deadline = answer->retention_deadline;
        ph_text_clean(world->name, sizeof world->name, answer->name);
    }
    for (size_t at = 0; at < answer->peers.count; at++) {
        const ph_peer_entry *each = &answer->peers.items[at];
        ph_found_peer *peer = peer_of(world, &each->peer);
        add_route(peer, each->route, source);
        if (peer)
            peer->roles |= each->caps.roles;
    }
    for (size_t at = 0; at < answer->seeders.count; at++) {
        const ph_seeders *each = &answer->seeders.items[at];
        if (each->root.len == PH_HASH_BYTES && world->roots.len < MAX_ROOTS * PH_HASH_BYTES)
            ph_buf_put(&world->roots, each->root.data, PH_HASH_BYTES);
        for (size_t i = 0; i < PH_MIN(each->seeders.count, PH_LOOKUP_MAX_PEERS); i++) {
            ph_found_peer *peer = peer_of(world, &each->seeders.items[i].id);
            if (peer)
                peer->holds = true;
        }
    }
}

static void take_routes(ph_lookup *lookup, const ph_routes_response *answer, const ph_addr *source) {
    for (size_t at = 0; at < answer->peers.count; at++) {
        const ph_peer_routes *each = &answer->peers.items[at];
        ph_found_peer *peer = peer_of(&lookup->world, &each->peer);
        /* The last is where its announce came from, which nobody can dial. */
        for (size_t i = 0; i < each->routes.count - (each->routes.count > 1); i++)
            add_route(peer, each->routes.items[i].route, source);
    }
}

static void discover(ph_lookup *lookup, const ph_service_addr *service, uint32_t cursor) {
    ph_bytes world = {lookup->world.world, PH_HASH_BYTES};
    ph_buf request = {0};
    ph_put_rendezvous_discover(&request,
                               &(ph_discover){.network = ph_world_network(world), .world = world, .cursor = cursor});
    ph_multi_request_ask(lookup->multi, service, ph_buf_bytes(&request));
    ph_buf_free(&request);
}

static void take_records(ph_lookup *lookup, const ph_discovered *page, const ph_service_addr *service,
                         const ph_addr *source) {
    for (size_t i = 0; i < PH_MIN(page->records.count, PH_LOOKUP_MAX_PEERS); i++) {
        const ph_peer_record *record = &page->records.items[i].record;
        if (!ph_bytes_equal(record->world, (ph_bytes){lookup->world.world, PH_HASH_BYTES}) ||
            record->expires_at < ph_unix_ms() || !ph_signed_record_verify(&page->records.items[i]))
            continue;
        ph_found_peer *peer = peer_of(&lookup->world, &record->peer);
        if (!peer)
            return;
        peer->has_key = true;
        peer->roles |= record->caps.roles;
        memcpy(peer->key, ph_key_raw(record->public_key), PH_KEY_BYTES);
        for (const ph_via *via = record->candidates.items; via < record->candidates.items + record->candidates.count;
             via++) {
            /* A stock relay names itself 0.0.0.0, so the one that has the record is taken. */
            if (via->kind == PH_VIA_RELAY)
                add_address(peer->relays, &peer->relay_count, service);
            else
                add_route(peer, via->address, source);
        }
    }
    if (page->next_cursor && lookup->pages++ < MAX_PAGES)
        discover(lookup, service, page->next_cursor);
}

static void take_rows(ph_found_catalog *catalog, const ph_catalog *answer) {
    catalog->answers++;
    catalog->rows = ph_realloc(catalog->rows, catalog->count + CATALOG_ROWS, sizeof *catalog->rows);
    for (size_t i = 0; i < PH_MIN(answer->worlds.count, CATALOG_ROWS); i++) {
        const ph_catalog_entry *entry = &answer->worlds.items[i];
        bool is_new = entry->world.len == PH_HASH_BYTES && memcmp(entry->world.data, ph_commons_id, PH_HASH_BYTES) != 0;
        for (size_t k = 0; is_new && k < catalog->count; k++)
            is_new = memcmp(catalog->rows[k].world, entry->world.data, PH_HASH_BYTES) != 0;
        if (!is_new)
            continue;
        ph_found_row *row = &catalog->rows[catalog->count++];
        *row = (ph_found_row){.players = PH_MIN(entry->players, INT32_MAX),
                              .stored_pieces = PH_MIN(entry->stored_pieces, INT32_MAX),
                              .retention_deadline = PH_MIN(entry->retention_deadline, INT64_MAX),
                              .health = entry->health,
                              .bytes = PH_MIN(entry->world_bytes, INT64_MAX),
                              .has_password = entry->has_password};
        memcpy(row->world, entry->world.data, PH_HASH_BYTES);
        ph_text_clean(row->name, sizeof row->name, entry->name);
    }
}

static void on_answered(void *context, const ph_service_addr *service, const ph_exchange_result *result) {
    ph_lookup *lookup = context;
    const ph_message *reply = result->reply;
    if (reply && ph_as_tracker_response(reply))
        take_peers(lookup, reply->body, &result->server);
    else if (reply && ph_as_tracker_routes_response(reply))
        take_routes(lookup, reply->body, &result->server);
    else if (reply && ph_as_rendezvous_peers(reply))
        take_records(lookup, reply->body, service, &result->server);
    else if (reply && ph_as_tracker_catalog_response(reply))
        take_rows(&lookup->catalog, reply->body);
}

static int by_name(const void *a, const void *b) {
    return strcasecmp(((const ph_found_row *)a)->name, ((const ph_found_row *)b)->name);
}

static void on_done(void *context) {
    ph_lookup *lookup = context;
    lookup->multi = NULL;
    if (lookup->catalog.count)
        qsort(lookup->catalog.rows, lookup->catalog.count, sizeof *lookup->catalog.rows, by_name);
    if (lookup->world_done)
        lookup->world_done(lookup->context, &lookup->world);
    else
        lookup->catalog_done(lookup->context, &lookup->catalog);
    ph_lookup_close(lookup);
}

static ph_lookup *begin(uv_loop_t *loop, void *context) {
    ph_lookup *lookup = ph_alloc(sizeof *lookup);
    lookup->context = context;
    lookup->multi = ph_multi_request_new(loop, TIMEOUT_MS, &(ph_multi_request_callbacks){on_answered, on_done}, lookup);
    return lookup;
}

ph_lookup *ph_lookup_world(uv_loop_t *loop, const ph_services *services, const uint8_t world[PH_HASH_BYTES],
                           ph_found_world_fn *done, void *context) {
    ph_lookup *lookup = begin(loop, context);
    ph_world_query query = {.world = {world, PH_HASH_BYTES}};
    ph_buf request = {0};
    lookup->world_done = done;
    memcpy(lookup->world.world, world, PH_HASH_BYTES);
    ph_put_tracker_query(&request, &query);
    ph_multi_request_ask_all(lookup->multi, &services->trackers, &request);
    ph_put_tracker_routes_query(&request, &query);
    ph_multi_request_ask_all(lookup->multi, &services->trackers, &request);
    for (size_t i = 0; i < services->rendezvous.count; i++)
        discover(lookup, &services->rendezvous.items[i], 0);
    return lookup;
}

ph_lookup *ph_lookup_catalog(uv_loop_t *loop, const ph_services *services, ph_found_catalog_fn *done, void *context) {
    ph_lookup *lookup = begin(loop, context);
    ph_buf request = {0};
    lookup->catalog_done = done;
    ph_put_tracker_catalog_query(&request, &(ph_catalog_query){.limit = CATALOG_ROWS});
    ph_multi_request_ask_all(lookup->multi, &services->trackers, &request);
    return lookup;
}
