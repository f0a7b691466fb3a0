#include "server/tracker/answers.h"

#include "server/tracker/listing.h"
#include "server/tracker/peer.h"

enum { LOOKS_PER_PICK = 3, SUBNET_BUCKETS = 256, PICKS_PER_SUBNET = 4 };

/* A TrackerResponse whose rows are encoded already. */
#define READY_RESPONSE_FIELDS(F)                                                                                       \
    F(1, BYTES, world)                                                                                                 \
    F(2, TEXT, name)                                                                                                   \
    F(3, LIST(ph_unread), peers)                                                                                       \
    F(4, LIST(ph_unread), seeders)                                                                                     \
    F(5, U64, players)                                                                                                 \
    F(6, U64, stored_pieces)                                                                                           \
    F(7, U32, reliability_bps)                                                                                         \
    F(8, ENUM, health)                                                                                                 \
    F(9, U64, retention_deadline)
PH_STRUCT(ph_ready_response, READY_RESPONSE_FIELDS);
PH_SCHEMA(ph_ready_response, READY_RESPONSE_FIELDS)

typedef struct {
    const ph_group_member *picks[PH_MAX_SAMPLE];
    size_t count, seeders, wanted;
} sample;

static bool is_picked_seeder(const sample *s, const ph_group_member *member) {
    for (size_t i = 0; i < s->seeders; i++)
        if (s->picks[i] == member)
            return true;
    return false;
}

static void pick(sample *s, const ph_group_member *member) {
    __builtin_prefetch(member->record->data);
    __builtin_prefetch(member->record->data + 64);
    __builtin_prefetch(member->record->data + 128);
    s->picks[s->count++] = member;
}

static size_t coprime_step(size_t count) {
    for (size_t step = 1 + (size_t)random() % count;; step++) {
        size_t a = step, b = count;
        while (b) {
            size_t rest = a % b;
            a = b;
            b = rest;
        }
        if (a == 1)
            return step % count;
    }
}

/* Ids are chosen freely and addresses are not, so a crowded subnet only fills what the others leave. */
static void pick_at_random(sample *s, const ph_group_member *members, size_t count) {
    const ph_group_member *spare[LOOKS_PER_PICK * PH_MAX_SAMPLE];
    uint8_t taken[SUBNET_BUCKETS] = {0};
    size_t spare_count = 0, step = coprime_step(count), at = (size_t)random() % count;
    for (size_t looks = PH_MIN(count, LOOKS_PER_PICK * s->wanted); looks && s->count < s->wanted; looks--) {
        at = at + step >= count ? at + step - count : at + step;
        uint8_t *from_subnet = &taken[members[at].subnet % SUBNET_BUCKETS];
        if (*from_subnet == PICKS_PER_SUBNET) {
            spare[spare_count++] = &members[at];
        } else if (!is_picked_seeder(s, &members[at])) {
            ++*from_subnet;
            pick(s, &members[at]);
        }
    }
    for (size_t i = 0; i < spare_count && s->count < s->wanted; i++)
        if (!is_picked_seeder(s, spare[i]))
            pick(s, spare[i]);
}

/* Seeders up to the floor, then the rest: all in the order of their ids while all fit. */
static void draw(sample *s, const ph_group *world, const ph_listing *listing, size_t wanted, size_t seeder_floor) {
    size_t count = world->members.count, known = PH_MIN(listing->seeder_count, PH_SUMMARY_SEEDERS);
    size_t start = count > wanted && known ? (size_t)random() % known : 0;
    s->count = 0;
    s->wanted = wanted;
    for (size_t i = 0; i < known && s->count < PH_MIN(seeder_floor, wanted); i++) {
        const ph_group_member *member = ph_sorted_get(&world->members, &listing->seeders[(start + i) % known]);
        if (member)
            pick(s, member);
    }
    s->seeders = s->count;
    if (count > wanted)
        pick_at_random(s, ph_group_members(world), count);
    for (size_t i = 0; count <= wanted && i < count; i++)
        if (!is_picked_seeder(s, &ph_group_members(world)[i]))
            pick(s, &ph_group_members(world)[i]);
}

void ph_answer_peers(ph_buf *out, ph_bytes id, ph_group *world, const ph_service_settings *settings, uint64_t now_ms) {
    static const ph_kind kind = {.number = PH_KIND_TRACKER_RESPONSE, .schema = ph_ready_response_schema};
    static const ph_listing unknown;
    const ph_listing *listing = world ? ph_listing_summed(world, now_ms) : &unknown;
    ph_unread peers[PH_MAX_SAMPLE], holders[PH_LISTED_ROOTS];
    size_t root_count = 0;
    sample s;
    s.count = 0;
    if (world)
        draw(&s, world, listing, PH_MIN(settings->sample_size, PH_MAX_SAMPLE), settings->seeder_floor);
    for (ph_reader each = ph_reader_of(listing->holders.data, listing->holders.len); each.len;)
        holders[root_count++].raw = ph_read_sized(&each, 4);
    for (size_t i = 0; i < s.count; i++)
        peers[i].raw = ph_tracked_of(s.picks[i]->record).entry;
    ph_message_encode(out, &kind,
                      &(ph_ready_response){.world = id,
                                           .name = ph_buf_bytes(&listing->name),
                                           .peers = {peers, s.count},
                                           .seeders = {holders, root_count},
                                           .players = listing->players,
                                           .stored_pieces = listing->stored_pieces,
                                           .reliability_bps = listing->reliability_bps,
                                           .health = ph_listing_health(listing, settings, now_ms),
                                           .retention_deadline = listing->retention_deadline});
}

static ph_peer_routes routes_of(const ph_group_member *member, ph_arena *arena) {
    ph_tracked peer = ph_tracked_of(member->record);
    ph_route *routes = ph_arena_alloc(arena, (PH_TRACKED_MAX_ROUTES + 1) * sizeof *routes);
    ph_bytes source = ph_text_bytes(ph_addr_text(ph_arena_alloc(arena, PH_ADDR_TEXT_BYTES), &member->record->source));
    size_t count = 0;
    for (; peer.routes.len; count++) {
        routes[count].route = ph_read_sized(&peer.routes, 2);
        peer.source_is_route &= !ph_bytes_equal(routes[count].route, source);
    }
    if (peer.source_is_route)
        routes[count++].route = source;
    return (ph_peer_routes){.peer = member->id, .routes = {routes, count}};
}

void ph_answer_routes(ph_buf *out, ph_bytes id, ph_group *world, const ph_service_settings *settings, uint64_t now_ms) {
    ph_arena arena = {0};
    ph_peer_routes peers[PH_MAX_SAMPLE];
    sample s;
    s.count = 0;
    if (world)
        draw(&s, world, ph_listing_summed(world, now_ms), PH_MAX_SAMPLE,
             world->members.count > PH_MAX_SAMPLE ? settings->seeder_floor : 0);
    for (size_t i = 0; i < s.count; i++)
        peers[i] = routes_of(s.picks[i], &arena);
    ph_put_tracker_routes_response(out, &(ph_routes_response){.world = id, .peers = {peers, s.count}});
    ph_arena_free(&arena);
}
