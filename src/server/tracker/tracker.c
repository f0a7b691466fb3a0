#include "server/tracker/tracker.h"

#include "server/tracker/answers.h"
#include "server/tracker/catalog.h"
#include "server/tracker/directory.h"
#include "server/tracker/listing.h"
#include "server/tracker/peer.h"
#include "server/tracker/tombstones.h"

typedef enum { ANNOUNCES, REPORTS, QUERIES, QUOTAS } quota;

struct ph_tracker {
    const ph_service_settings *settings;
    ph_peer_table peers;
    ph_tombstones tombstones;
    ph_directory directory;
    ph_catalog_cache catalog;
    ph_address_counts quotas[2][QUOTAS]; /* by TCP, and by UDP */
    ph_tracker_figures figures;
    ph_buf scratch;
};

typedef struct {
    ph_tracker *tracker;
    const ph_addr *from;
    bool by_udp;
    uint64_t now_ms;
    ph_buf *reply;
} request;

static void on_changed(void *context, ph_group *world) {
    ph_tracker *tracker = context;
    tracker->catalog.changed = true;
    ph_listing *listing = world->listing;
    if (listing)
        listing->stale = true;
    if (listing && !listing->has_host && !world->members.count) {
        ph_listing_free(listing);
        world->listing = NULL;
    }
}

static void on_dropped(void *context, ph_group *world) {
    ph_tracker *tracker = context;
    for (size_t i = 0; i < tracker->catalog.count; i++)
        tracker->catalog.voided |= tracker->catalog.best[i] == world;
    if (world->listing)
        ph_journal_put(tracker->peers.journal, PH_ROWS_LISTINGS, ph_scope_bytes(&world->scope), (ph_bytes){0});
    ph_listing_free(world->listing);
}

ph_tracker *ph_tracker_new(const ph_service_settings *settings, const ph_journal *journal) {
    static const ph_peer_table_callbacks callbacks = {on_changed, on_dropped};
    ph_tracker *tracker = ph_alloc(sizeof *tracker);
    tracker->settings = settings;
    ph_peer_table_init(&tracker->peers, settings, journal, PH_ROWS_PEERS, &callbacks, tracker);
    tracker->tombstones = ph_tombstones_make(&tracker->peers);
    tracker->directory = ph_directory_make(settings, journal);
    for (size_t i = 0; i < 2 * QUOTAS; i++)
        tracker->quotas[i % 2][i / 2] = ph_address_counts_make();
    return tracker;
}

void ph_tracker_free(ph_tracker *tracker) {
    ph_peer_table_free(&tracker->peers);
    ph_tombstones_free(&tracker->tombstones);
    ph_directory_free(&tracker->directory);
    ph_catalog_free(&tracker->catalog);
    for (size_t i = 0; i < 2 * QUOTAS; i++)
        ph_address_counts_free(&tracker->quotas[i % 2][i / 2]);
    ph_buf_free(&tracker->scratch);
    free(tracker);
}

static bool within(const request *r, quota which) {
    const ph_service_settings *s = r->tracker->settings;
    uint64_t limit =
        which == REPORTS ? s->per_ip_report_quota : s->per_ip_quota * (which == QUERIES ? PH_QUERIES_PER_QUOTA : 1);
    return ph_address_counts_charge(&r->tracker->quotas[r->by_udp][which], r->from, limit, 1000 * s->interval_seconds,
                                    r->now_ms);
}

/* The reason for refusing, or NULL. */
static const char *store(ph_tracker *tracker, const ph_tracker_announce *message, const ph_addr *from, bool by_udp,
                         uint64_t now_ms) {
    static const char *const reasons[] = {[PH_PEER_TABLE_STALE] = "stale-announce",
                                          [PH_PEER_TABLE_MISMATCH] = "identity-mismatch",
                                          [PH_PEER_TABLE_NO_MORE_GROUPS] = "world-limit",
                                          [PH_PEER_TABLE_GROUP_FULL] = "world-full"};
    const ph_announce *announce = &message->announce;
    /* A source with no port is one that is no route. */
    ph_peer_statement statement = {.id = announce->peer,
                                   .key = ph_key_raw(announce->public_key),
                                   .signed_ms = announce->time,
                                   .source = by_udp ? ph_addr_with_port(from, 0) : *from,
                                   .proof = announce->raw};
    if (!statement.key || !ph_scope_make(&statement.scope, NULL, announce->world) ||
        announce->reliability_bps > PH_RELIABILITY_MAX_BPS || !ph_fits_stock_peers(ph_announce_schema(), announce))
        return "undecodable-announce";
    if (!ph_tracked_fits(announce))
        return "too-large";
    ph_peer_table_verdict verdict = ph_peer_table_judge(&tracker->peers, &statement);
    if (!verdict && announce->event == PH_ANNOUNCE_STOPPED) {
        ph_peer_table_leave(&tracker->peers, &statement, now_ms);
    } else if (!verdict) {
        tracker->scratch.len = 0;
        ph_tracked_put(&tracker->scratch, announce, ph_addr_port(&statement.source) ? &statement.source : NULL);
        if (!(verdict = ph_peer_table_put(&tracker->peers, &statement, ph_buf_bytes(&tracker->scratch), now_ms)))
            tracker->catalog.changed |= ph_listing_take_announce(
                &tracker->peers, ph_peer_table_find(&tracker->peers, &statement.scope), message, now_ms);
    }
    return reasons[verdict];
}

static ph_bytes reason_bytes(const char *reason) {
    return ph_text_bytes(reason ? reason : "");
}

static void acknowledge(const request *r, const char *reason) {
    ++*(reason ? &r->tracker->figures.rejected : &r->tracker->figures.accepted);
    ph_put_tracker_announce_ack(r->reply,
                                &(ph_announce_ack){.accepted = !reason,
                                                   .next_seconds = (uint32_t)r->tracker->settings->interval_seconds,
                                                   .reason = reason_bytes(reason)});
}

static void take_announce(const request *r, const ph_tracker_announce *message) {
    const ph_announce *announce = &message->announce;
    ph_bytes notice = ph_tombstones_notice(&r->tracker->tombstones, announce->world);
    if (notice.len)
        ph_put_world_deletion_gossip(r->reply, &(ph_consensus){.payload = notice});
    else if (!within(r, ANNOUNCES))
        acknowledge(r, "quota");
    else if (!ph_announce_verify(announce))
        acknowledge(r, "bad-signature");
    else if (!ph_service_is_fresh(r->tracker->settings, announce->time, r->now_ms))
        acknowledge(r, "stale-announce");
    else
        acknowledge(r, store(r->tracker, message, r->from, r->by_udp, r->now_ms));
}

static void take_deletion_record(const request *r, const ph_message *message, ph_deletion_kind which) {
    const ph_consensus *envelope = message->body;
    ph_gossip gossip;
    ph_deletion_record record;
    if (!ph_gossip_open(&gossip, message))
        return;
    if (!within(r, ANNOUNCES)) {
        acknowledge(r, "quota");
    } else if (!ph_deletion_record_open(&record, which, gossip.object) ||
               !ph_bytes_equal(gossip.world, (ph_bytes){record.world, PH_HASH_BYTES}) ||
               !ph_tombstones_apply(&r->tracker->tombstones, which, &record, envelope->payload, r->now_ms)) {
        acknowledge(r, "bad-signature");
    } else {
        size_t start = r->reply->len;
        ph_message_encode(r->reply, message->kind, &(ph_consensus){.payload = envelope->payload});
        ph_frame_stamp(r->reply->data + start, PH_FLAG_RESPONSE, 0);
    }
}

/* `announcer` is NULL for a report. */
static void acknowledge_service(const request *r, const char *reason, const ph_service_record *announcer) {
    ph_tracker_figures *figures = &r->tracker->figures;
    ph_arena arena = {0};
    ph_service_ack ack = {.accepted = !reason,
                          .next_seconds = (uint32_t)r->tracker->settings->interval_seconds,
                          .reason = reason_bytes(reason)};
    if (announcer)
        ++*(reason ? &figures->rejected : &figures->accepted);
    else
        ++*(reason ? &figures->reports_rejected : &figures->reports_accepted);
    if (announcer && !reason)
        ack.directory = ph_directory_page(&r->tracker->directory,
                                          &(ph_directory_query){.kind = announcer->kind, .network = announcer->network},
                                          &announcer->service, r->now_ms, &arena);
    ph_put_service_announce_ack(r->reply, &ack);
    ph_arena_free(&arena);
}

static void answer_query(const request *r, const ph_message *message) {
    ph_tracker *tracker = r->tracker;
    if (!within(r, QUERIES))
        return;
    tracker->figures.queries++;
    if (ph_as_tracker_catalog_query(message)) {
        ph_catalog_answer(&tracker->catalog, &tracker->peers, ph_as_tracker_catalog_query(message)->limit, r->now_ms,
                          r->reply);
    } else if (ph_as_service_directory_query(message)) {
        ph_arena arena = {0};
        ph_put_service_directory_response(
            r->reply, &(ph_directory_response){
                          .entries = ph_directory_page(&tracker->directory, message->body, NULL, r->now_ms, &arena)});
        ph_arena_free(&arena);
    } else if (message->body) {
        const ph_world_query *query = message->body;
        ph_scope scope;
        ph_group *world =
            ph_scope_make(&scope, NULL, query->world) ? ph_peer_table_find(&tracker->peers, &scope) : NULL;
        (ph_as_tracker_query(message) ? ph_answer_peers : ph_answer_routes)(r->reply, query->world, world,
                                                                            tracker->settings, r->now_ms);
    }
}

static void serve(const request *r, const ph_message *message) {
    ph_directory *directory = &r->tracker->directory;
    const ph_service_announce *service = ph_as_service_announce(message);
    const ph_service_report *report = ph_as_service_score_report(message);
    switch (message->frame.kind) {
    case PH_KIND_TRACKER_ANNOUNCE:
        take_announce(r, message->body);
        break;
    case PH_KIND_SERVICE_ANNOUNCE:
        acknowledge_service(
            r, within(r, ANNOUNCES) ? ph_directory_announce(directory, service, r->from, r->now_ms) : "quota",
            &service->record);
        break;
    case PH_KIND_SERVICE_SCORE_REPORT:
        acknowledge_service(
            r, within(r, REPORTS) ? ph_directory_report(directory, &report->report, r->from, r->now_ms) : "quota",
            NULL);
        break;
    case PH_KIND_WORLD_DELETION_GOSSIP:
        take_deletion_record(r, message, PH_TOMBSTONE);
        break;
    case PH_KIND_WORLD_REVIVAL_GOSSIP:
        take_deletion_record(r, message, PH_REVIVAL);
        break;
    case PH_KIND_TRACKER_QUERY:
    case PH_KIND_TRACKER_ROUTES_QUERY:
    case PH_KIND_TRACKER_CATALOG_QUERY:
    case PH_KIND_SERVICE_DIRECTORY_QUERY:
        answer_query(r, message);
        break;
    default:
        break;
    }
}

bool ph_tracker_request(ph_tracker *tracker, ph_bytes bytes, const ph_addr *from, bool by_udp, uint64_t now_ms,
                        ph_buf *reply) {
    const request r = {tracker, from, by_udp, now_ms, reply};
    size_t start = reply->len;
    ph_frame frame;
    ph_message message;
    ph_peer_table_expire(&tracker->peers, now_ms);
    const ph_kind *kind =
        ph_frame_parse(&frame, bytes) == PH_FRAME_OK ? ph_kind_find(ph_nodera_kinds, frame.kind) : NULL;
    if (kind && ph_message_decode(&message, kind, &frame)) {
        serve(&r, &message);
        ph_message_free(&message);
    } else if (frame.kind == PH_KIND_TRACKER_ANNOUNCE) {
        acknowledge(&r, "undecodable-announce");
    }
    if (reply->len > start && frame.correlation)
        ph_frame_stamp(reply->data + start, PH_FLAG_RESPONSE, frame.correlation);
    return reply->len > start;
}

static void restore_peer(ph_tracker *tracker, ph_bytes value) {
    ph_bytes proof;
    ph_addr source;
    uint64_t arrived_ms;
    ph_announce announce;
    ph_arena arena = {0};
    if (ph_peer_table_row(value, &proof, &source, &arrived_ms) &&
        ph_canonical_decode(ph_announce_schema(), &announce, proof, &arena))
        store(tracker, &(ph_tracker_announce){.announce = announce}, &source, false, arrived_ms);
    ph_arena_free(&arena);
}

void ph_tracker_restore(ph_tracker *tracker, ph_rows rows, ph_bytes key, ph_bytes value, uint64_t now_ms) {
    if (rows == PH_ROWS_BINDINGS)
        ph_bindings_restore(&tracker->peers.bindings, key, value, now_ms);
    else if (rows == PH_ROWS_SERVICE_BINDINGS)
        ph_bindings_restore(&tracker->directory.bindings, key, value, now_ms);
    else if (rows == PH_ROWS_LISTINGS)
        ph_listing_restore(&tracker->peers, key, value);
    else if (rows == PH_ROWS_PEERS)
        restore_peer(tracker, value);
    else if (rows == PH_ROWS_SERVICES)
        ph_directory_restore(&tracker->directory, value, now_ms);
    else if (rows == PH_ROWS_TOMBSTONES)
        ph_tombstones_restore(&tracker->tombstones, value, now_ms);
}

void ph_tracker_prune(ph_tracker *tracker, uint64_t now_ms) {
    ph_peer_table_prune(&tracker->peers, now_ms);
    ph_tombstones_prune(&tracker->tombstones, now_ms);
    ph_directory_prune(&tracker->directory, now_ms);
    for (size_t i = 0; i < 2 * QUOTAS; i++)
        ph_address_counts_prune(&tracker->quotas[i % 2][i / 2], now_ms);
}

ph_tracker_figures ph_tracker_count(const ph_tracker *tracker) {
    ph_tracker_figures figures = tracker->figures;
    figures.expired = tracker->peers.expired;
    figures.worlds = tracker->peers.groups.count;
    figures.peers = tracker->peers.record_count;
    figures.deleted_worlds = tracker->tombstones.by_world.count;
    figures.services = tracker->directory.services.count;
    figures.draining_rendezvous = ph_directory_draining(&tracker->directory, PH_SERVICE_RENDEZVOUS);
    figures.draining_trackers = ph_directory_draining(&tracker->directory, PH_SERVICE_TRACKER);
    return figures;
}
