#include "server/rendezvous/rendezvous.h"

#include "server/rendezvous/register.h"

#include <sodium.h>

enum { GO_AFTER_MS = 500, PUNCH_LIFE_MS = 3000 }; /* time for both to hear of it; and for the slower one to ask */
enum { MAX_PUNCHES = 65536 };

/* A reservation is unsigned, so it is filed under its address too, and counts only where the peer has registered from
 * that address. All of it is bytes, so there is no padding. */
typedef struct {
    ph_scope scope;
    ph_node_id peer;
    uint8_t address[sizeof(ph_addr)];
} slot_group_key;

typedef struct {
    slot_group_key name;
    struct ph_slot *slots[PH_SLOTS_PER_PEER]; /* the oldest first */
    size_t count;
} slot_group;

typedef struct ph_slot {
    slot_group *group;
    ph_rendezvous_client *client;
    bool punches; /* it has sent a PunchSync; stock peers drop their reservation when they get one */
    uint8_t proof[crypto_auth_hmacsha256_BYTES];
} slot;

typedef struct {
    ph_node_id pair[2];
    uint64_t go_ms;
} punch;

struct ph_rendezvous {
    const ph_service_settings *settings;
    const ph_rendezvous_actions *actions;
    void *context;
    ph_peer_table peers;
    ph_map slot_groups, punches;
    ph_address_counts changes, queries;
    crypto_auth_hmacsha256_state keyed;
    ph_rendezvous_figures figures;
};

ph_rendezvous *ph_rendezvous_new(const ph_service_settings *settings, const ph_journal *journal,
                                 const ph_rendezvous_actions *actions, void *context) {
    static const ph_peer_table_callbacks none;
    ph_rendezvous *r = ph_alloc(sizeof *r);
    *r = (ph_rendezvous){.settings = settings,
                         .actions = actions,
                         .context = context,
                         .slot_groups = PH_MAP(slot_group, name),
                         .punches = PH_MAP(punch, pair),
                         .changes = ph_address_counts_make(),
                         .queries = ph_address_counts_make()};
    ph_peer_table_init(&r->peers, settings, journal, PH_ROWS_REGISTRATIONS, &none, NULL);
    const char *hex = settings->hmac_key_hex;
    size_t len = hex ? strlen(hex) / 2 : crypto_auth_hmacsha256_KEYBYTES;
    uint8_t *key = ph_alloc(len);
    if (!hex || sodium_hex2bin(key, len, hex, 2 * len, NULL, NULL, NULL) != 0)
        randombytes_buf(key, len);
    crypto_auth_hmacsha256_init(&r->keyed, key, len);
    free(key);
    return r;
}

static void prune_punches(ph_rendezvous *r, uint64_t now_ms) {
    size_t cursor = 0;
    for (punch *each; (each = ph_map_next(&r->punches, &cursor));) {
        if (now_ms > each->go_ms + PUNCH_LIFE_MS) {
            free(ph_map_remove(&r->punches, each->pair));
            cursor--;
        }
    }
}

void ph_rendezvous_free(ph_rendezvous *r) {
    prune_punches(r, UINT64_MAX);
    ph_map_free(&r->punches);
    ph_map_free(&r->slot_groups);
    ph_address_counts_free(&r->changes);
    ph_address_counts_free(&r->queries);
    ph_peer_table_free(&r->peers);
    free(r);
}

static bool within(ph_rendezvous *r, ph_address_counts *quota, const ph_rendezvous_client *from, uint64_t now_ms) {
    uint64_t limit = r->settings->per_ip_quota * (quota == &r->queries ? PH_QUERIES_PER_QUOTA : 1);
    return ph_address_counts_charge(quota, &from->addr, limit, 1000 * r->settings->interval_seconds, now_ms);
}

static slot_group_key slot_group_key_of(const ph_scope *scope, const ph_node_id *peer, const ph_addr *addr) {
    slot_group_key name = {*scope, *peer, {0}};
    ph_addr subscriber = ph_addr_subscriber(addr);
    memcpy(name.address, &subscriber, sizeof subscriber);
    return name;
}

static slot_group *find_slot_group(const ph_rendezvous *r, const ph_scope *scope, const ph_node_id *peer,
                                   uint64_t now_ms) {
    const ph_addr *registered = ph_register_source(&r->peers, scope, peer, now_ms);
    if (!registered)
        return NULL;
    slot_group_key name = slot_group_key_of(scope, peer, registered);
    return ph_map_get(&r->slot_groups, &name);
}

void ph_rendezvous_gone(ph_rendezvous *r, ph_rendezvous_client *client) {
    if (!client->slot)
        return;
    slot_group *b = client->slot->group;
    size_t kept = 0;
    for (size_t i = 0; i < b->count; i++)
        if (b->slots[i] != client->slot)
            b->slots[kept++] = b->slots[i];
    if (!(b->count = kept))
        free(ph_map_remove(&r->slot_groups, &b->name));
    free(client->slot);
    client->slot = NULL;
    r->figures.slots--;
}

static void prove(const ph_rendezvous *r, const ph_relay_reserve *asked, const ph_relay_reservation *terms, slot *s) {
    ph_buf text = {0};
    ph_buf_put(&text, &asked->network, PH_NODE_ID_BYTES);
    ph_buf_put_sized(&text, 4, asked->world);
    ph_buf_put(&text, &asked->peer, PH_NODE_ID_BYTES);
    ph_buf_put_be(&text, 8, terms->expires_at);
    ph_buf_put_be(&text, 8, terms->max_bytes);
    ph_buf_put_be(&text, 8, terms->max_duration_ms);
    crypto_auth_hmacsha256_state state = r->keyed;
    crypto_auth_hmacsha256_update(&state, text.data, text.len);
    crypto_auth_hmacsha256_final(&state, s->proof);
    ph_buf_free(&text);
}

static slot *add_slot(ph_rendezvous *r, const slot_group_key *name, ph_rendezvous_client *client) {
    slot_group *b = ph_map_get(&r->slot_groups, name);
    if (!b)
        ph_map_add(&r->slot_groups, b = ph_memdup(&(slot_group){.name = *name}, sizeof *b));
    if (b->count == PH_SLOTS_PER_PEER)
        r->actions->hang_up(r->context, b->slots[0]->client);
    r->figures.slots++;
    r->figures.reservations++;
    return client->slot = b->slots[b->count++] = ph_memdup(&(slot){.group = b, .client = client}, sizeof(slot));
}

static bool reserve(ph_rendezvous *r, ph_rendezvous_client *from, const ph_relay_reserve *asked, uint64_t now_ms,
                    ph_buf *reply) {
    const ph_service_settings *settings = r->settings;
    ph_scope scope;
    if (!within(r, &r->changes, from, now_ms) || !ph_scope_make(&scope, &asked->network, asked->world))
        return false;
    if (r->figures.draining)
        ph_put_relay_reservation(reply, &(ph_relay_reservation){.reason = ph_text_bytes("draining")});
    if (r->figures.draining || from->slot)
        return true;
    char route[PH_SERVICE_ADDR_TEXT_BYTES];
    ph_service_addr advertised;
    if (settings->advertised_routes.count &&
        ph_service_addr_parse(&advertised, ph_text_bytes(settings->advertised_routes.items[0]), PH_RENDEZVOUS_PORT))
        ph_service_addr_text(route, &advertised);
    else
        ph_addr_text(route, &from->local);
    slot_group_key name = slot_group_key_of(&scope, &asked->peer, &from->addr);
    slot *s = add_slot(r, &name, from);
    ph_relay_reservation terms = {.accepted = true,
                                  .relay_route = ph_text_bytes(route),
                                  .expires_at = now_ms + 1000 * settings->reservation_ttl_seconds,
                                  .max_bytes = settings->circuit_max_bytes,
                                  .max_duration_ms = 1000 * settings->circuit_max_seconds,
                                  .proof = {s->proof, sizeof s->proof}};
    prove(r, asked, &terms, s);
    ph_put_relay_reservation(reply, &terms);
    return true;
}

static bool connect_to(ph_rendezvous *r, ph_rendezvous_client *from, const ph_relay_connect *asked, uint64_t now_ms) {
    ph_scope scope;
    if (from->slot)
        return !r->figures.draining;
    if (r->figures.draining || !within(r, &r->changes, from, now_ms) ||
        !ph_scope_make(&scope, &asked->network, asked->world) ||
        (r->settings->max_circuits && r->figures.in_flight >= r->settings->max_circuits))
        return false;
    const slot_group *b = find_slot_group(r, &scope, &asked->target, now_ms);
    if (!b)
        return false;
    const slot *s = b->slots[b->count - 1];
    ph_rendezvous_client *target = s->client;
    ph_buf incoming = {0};
    ph_put_relay_incoming(&incoming, &(ph_relay_incoming){.network = asked->network,
                                                          .world = asked->world,
                                                          .source = asked->source,
                                                          .target = asked->target,
                                                          .proof = {s->proof, sizeof s->proof}});
    r->actions->send(r->context, target, ph_buf_bytes(&incoming));
    ph_buf_free(&incoming);
    ph_rendezvous_gone(r, target);
    r->figures.circuits++;
    r->figures.in_flight++;
    r->actions->bridge(r->context, from, target);
    return true;
}

/* The same moment for both of a pair. 0 if there are too many. */
static uint64_t go_at(ph_rendezvous *r, const ph_node_id *a, const ph_node_id *b, uint64_t now_ms) {
    bool ordered = ph_node_id_compare(a, b) < 0;
    punch fresh = {{ordered ? *a : *b, ordered ? *b : *a}, now_ms + GO_AFTER_MS};
    punch *known = ph_map_get(&r->punches, fresh.pair);
    if (!known && r->punches.count >= MAX_PUNCHES)
        return 0;
    if (!known)
        ph_map_add(&r->punches, known = ph_memdup(&fresh, sizeof fresh));
    if (now_ms > known->go_ms + PUNCH_LIFE_MS)
        *known = fresh;
    return known->go_ms;
}

static bool pass_punch(ph_rendezvous *r, ph_rendezvous_client *from, const ph_punch_sync *sync, uint64_t now_ms) {
    ph_scope scope;
    if (!within(r, &r->queries, from, now_ms) || !ph_scope_make(&scope, &sync->network, sync->world) ||
        sync->raw.len > PH_MAX_PEER_RECORD_BYTES)
        return false;
    if (!from->slot)
        return true;
    from->slot->punches = true;
    const slot_group *target = find_slot_group(r, &scope, &sync->target, now_ms);
    ph_punch_sync passed = *sync;
    if (!target || target == from->slot->group ||
        from->slot->group != find_slot_group(r, &scope, &sync->source, now_ms) ||
        !(passed.go_at = go_at(r, &sync->source, &sync->target, now_ms)))
        return true;
    ph_buf frame = {0};
    ph_put_punch_sync(&frame, &passed);
    for (size_t i = 0; i < target->count; i++)
        if (target->slots[i]->punches)
            r->actions->send(r->context, target->slots[i]->client, ph_buf_bytes(&frame));
    ph_buf_free(&frame);
    return true;
}

static bool take_registration(ph_rendezvous *r, const ph_rendezvous_client *from, const ph_signed_record *entry,
                              uint64_t now_ms, ph_buf *reply) {
    char route[PH_ADDR_TEXT_BYTES];
    if (!within(r, &r->changes, from, now_ms) || !ph_signed_record_verify(entry) ||
        !ph_service_is_fresh(r->settings, entry->record.issued_at, now_ms) ||
        !ph_register_store(&r->peers, entry, &from->addr, now_ms))
        return false;
    r->figures.registrations++;
    ph_put_observed_address(reply, &(ph_observed_address){.peer = entry->record.peer,
                                                          .route = ph_text_bytes(ph_addr_text(route, &from->addr))});
    return true;
}

static bool serve(ph_rendezvous *r, ph_rendezvous_client *from, const ph_message *message, uint64_t now_ms,
                  ph_buf *reply) {
    switch (message->frame.kind) {
    case PH_KIND_RENDEZVOUS_REGISTER:
        return take_registration(r, from, &ph_as_rendezvous_register(message)->entry, now_ms, reply);
    case PH_KIND_RENDEZVOUS_DISCOVER:
        if (!within(r, &r->queries, from, now_ms))
            return false;
        r->figures.discoveries++;
        ph_register_discover(&r->peers, message->body, now_ms, reply);
        return true;
    case PH_KIND_RELAY_RESERVE:
        return reserve(r, from, message->body, now_ms, reply);
    case PH_KIND_RELAY_CONNECT:
        return connect_to(r, from, message->body, now_ms);
    case PH_KIND_PUNCH_SYNC:
        return pass_punch(r, from, message->body, now_ms);
    default:
        return false;
    }
}

bool ph_rendezvous_request(ph_rendezvous *r, ph_rendezvous_client *from, ph_bytes frame, uint64_t now_ms,
                           ph_buf *reply) {
    ph_message message;
    bool welcome = ph_message_read(&message, ph_nodera_kinds, frame);
    ph_peer_table_expire(&r->peers, now_ms);
    if (welcome) {
        welcome = serve(r, from, &message, now_ms, reply);
        ph_message_free(&message);
    }
    r->figures.rejected += !welcome;
    return welcome;
}

void ph_rendezvous_circuit_ended(ph_rendezvous *r) {
    r->figures.in_flight--;
}

void ph_rendezvous_drain(ph_rendezvous *r, ph_bytes notice) {
    size_t cursor = 0;
    r->figures.draining = true;
    for (const slot_group *each; (each = ph_map_next(&r->slot_groups, &cursor));)
        for (size_t i = 0; i < each->count; i++)
            r->actions->send(r->context, each->slots[i]->client, notice);
}

void ph_rendezvous_restore(ph_rendezvous *r, ph_rows rows, ph_bytes key, ph_bytes value, uint64_t now_ms) {
    if (rows == PH_ROWS_BINDINGS)
        ph_bindings_restore(&r->peers.bindings, key, value, now_ms);
    else if (rows == PH_ROWS_REGISTRATIONS)
        ph_register_restore(&r->peers, value);
}

void ph_rendezvous_prune(ph_rendezvous *r, uint64_t now_ms) {
    ph_peer_table_prune(&r->peers, now_ms);
    ph_address_counts_prune(&r->changes, now_ms);
    ph_address_counts_prune(&r->queries, now_ms);
    prune_punches(r, now_ms);
}

ph_rendezvous_figures ph_rendezvous_count(const ph_rendezvous *r) {
    ph_rendezvous_figures figures = r->figures;
    figures.expired = r->peers.expired;
    figures.namespaces = r->peers.groups.count;
    figures.records = r->peers.record_count;
    return figures;
}
