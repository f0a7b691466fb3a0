#include "nodera/fetch.h"

#include "base/text.h"
#include "nodera/nodera_home.h"
#include "nodera/ownership.h"
#include "nodera/peer_refresh.h"
#include "wire/public.h"

#include <stdio.h>

enum { TICK_MS = 100, LOOKUP_MS = 5000, HEARING_MS = 1000, WITH_COPY_MS = 8000, MIN_STALL_MS = 20000 };
enum { MAX_SOURCES = 16, MAX_WAITERS = 32, RETAINED_VERSIONS = 3 };

typedef struct {
    ph_node_id id;
    bool answered;
    uint8_t seal[PH_SEAL_BYTES];
} source;

/* How far a manifest is believed. */
typedef enum { NONE, OFFERED, LISTED, SEALED } standing;

typedef struct ph_acquisition {
    ph_nodera_node *nodera;
    ph_world_request request;
    ph_outcome waiters[MAX_WAITERS];
    size_t waiter_count;
    ph_timer *timer;
    ph_lookup *lookup;
    uint64_t began_ms, looked_ms, heard_ms, fetched_bytes;
    char name[256];
    ph_buf listed_roots;
    source sources[MAX_SOURCES];
    size_t source_count;

    standing standing; /* of the best offer so far */
    ph_buf manifest;
    uint64_t version, bytes;
    ph_hash root;
    uint8_t seal[PH_SEAL_BYTES];
    bool chosen;
    ph_download *download;
    struct ph_acquisition *next;
} acquisition;

typedef struct {
    acquisition *owner;
    ph_hash world;
    ph_buf encoded;
    ph_held held;
    ph_manifest manifest;
    ph_holdings stock;
} filing;

size_t ph_retained_versions(void) {
    uint64_t count = ph_nodera_number("ARCHIVE_RETAINED_VERSIONS", 8, RETAINED_VERSIONS);
    return PH_MAX(count, 1);
}

static acquisition *find(const ph_nodera_node *s, const ph_hash *world) {
    acquisition *a = s->acquisitions;
    while (a && !ph_hash_equal(&a->request.world, world))
        a = a->next;
    return a;
}

static const ph_archive_row *own_copy(const acquisition *a) {
    return ph_public_world_newest(ph_public_world_find(a->nodera, &a->request.world), PH_ARCHIVE_LANE, true);
}

static void end(acquisition *a, const ph_error *error) {
    acquisition **place = &a->nodera->acquisitions;
    while (*place != a)
        place = &(*place)->next;
    *place = a->next;
    ph_timer_close(a->timer);
    ph_lookup_close(a->lookup);
    ph_download_close(a->download);
    for (size_t i = 0; i < a->waiter_count; i++)
        ph_outcome_tell(
            &a->waiters[i],
            json_pack("{so sI}", "name", ph_json_text(a->name), "fetched_bytes", (json_int_t)a->fetched_bytes), error);
    ph_buf_free(&a->listed_roots);
    ph_buf_free(&a->manifest);
    free(a);
}

/* A copy that is here does, where nothing newer can be had. */
static void settle(acquisition *a, const ph_error *error) {
    end(a, own_copy(a) ? NULL : error);
}

static int file_manifest(void *data, ph_store *store, ph_progress *progress, ph_error *error) {
    filing *f = data;
    ph_manifest_decode(&f->manifest, ph_buf_bytes(&f->encoded));
    int status = ph_archives_put(store, &f->world, &f->manifest, ph_buf_bytes(&f->encoded), f->held, error);
    if (!status && f->held == PH_HELD_WHOLE)
        status = ph_archives_retain(store, &f->world, PH_ARCHIVE_LANE,
                                    f->manifest.encrypted ? 1 : ph_retained_versions(), progress, error);
    return status ? status : ph_holdings_read(store, &f->world, &f->stock, error);
}

static void release_filing(void *data) {
    filing *f = data;
    ph_buf_free(&f->encoded);
    ph_piece_list_free(&f->manifest.pieces);
    ph_holdings_free(&f->stock);
}

static void on_filed(void *data, const ph_error *error);

static void file_as(acquisition *a, ph_held held) {
    filing f = {.owner = a, .world = a->request.world, .held = held};
    ph_buf_put(&f.encoded, a->manifest.data, a->manifest.len);
    ph_worker_run(a->nodera->quick_worker,
                  &(ph_task){.work = file_manifest, .done = on_filed, .release = release_filing}, &f, sizeof f);
}

static void on_downloaded(void *context, uint64_t fetched_bytes, const ph_error *error) {
    acquisition *a = context;
    a->download = NULL;
    a->fetched_bytes = fetched_bytes;
    if (error)
        settle(a, error);
    else
        file_as(a, PH_HELD_WHOLE);
}

static void on_filed(void *data, const ph_error *error) {
    filing *f = data;
    acquisition *a = f->owner;
    ph_nodera_node *s = a->nodera;
    if (!error)
        ph_public_world_set_holdings(s, &f->world, &f->stock);
    ph_public_world *v = ph_public_world_find(s, &f->world);
    if (error || !v || ph_public_world_is_deleted(v)) {
        end(a, error ? error : &(ph_error){PH_ERR_NO_SUCH_WORLD, "this world was deleted by its owner"});
    } else if (f->held == PH_HELD_WHOLE) {
        v->seal.len = 0;
        ph_buf_put(&v->seal, a->seal, a->standing == SEALED ? PH_SEAL_BYTES : 0);
        ph_public_world_changed(s, v);
        end(a, NULL);
    } else {
        ph_public_world_changed(s, v);
        a->download = ph_download_start(s->swarm, &(ph_download_config){{a->root, PH_LAYER_ARCHIVE},
                                                                        f->manifest.pieces,
                                                                        PH_MAX(a->request.timeout_ms, MIN_STALL_MS),
                                                                        on_downloaded,
                                                                        a});
        f->manifest.pieces = (ph_piece_list){0};
        for (size_t i = 0; i < a->source_count; i++) {
            ph_peer *peer = ph_mesh_find(s->mesh, &a->sources[i].id);
            if (peer)
                ph_download_offer(a->download, peer, false);
        }
    }
}

static void choose(acquisition *a) {
    const ph_archive_row *own = own_copy(a);
    a->chosen = true;
    if (own && own->version >= a->version)
        end(a, NULL);
    else if (a->request.max_bytes && a->bytes > a->request.max_bytes)
        settle(a, &(ph_error){PH_ERR_TOO_LARGE, "That world is larger than the space that it may have."});
    else
        file_as(a, PH_HELD_PARTLY);
}

static source *source_of(acquisition *a, const ph_node_id *id) {
    for (size_t i = 0; a && i < a->source_count; i++)
        if (ph_node_id_equal(&a->sources[i].id, id))
            return &a->sources[i];
    return NULL;
}

static void ask(acquisition *a, ph_peer *peer) {
    if (a->download)
        ph_download_offer(a->download, peer, false);
    else if (!a->chosen)
        ph_peer_send(peer, &ph_kind_world_manifest_query, &(ph_world_query){.world = ph_hash_bytes(&a->request.world)});
}

static void on_found(void *context, const ph_found_world *found) {
    acquisition *a = context;
    ph_nodera_node *s = a->nodera;
    a->lookup = NULL;
    a->looked_ms = uv_now(s->loop);
    snprintf(a->name, sizeof a->name, "%s", found->name);
    a->listed_roots.len = 0;
    ph_buf_put(&a->listed_roots, found->roots.data, found->roots.len);
    ph_peer_refresh_note(s, found);
    for (int holds = 1; holds >= 0; holds--) {
        for (size_t at = 0; at < found->peer_count; at++) {
            const ph_found_peer *each = &found->peers[at];
            bool is_new = !source_of(a, &each->id);
            if (each->holds != holds || ph_node_id_equal(&each->id, &s->id) ||
                (is_new && a->source_count == MAX_SOURCES))
                continue;
            if (is_new)
                a->sources[a->source_count++].id = each->id;
            ph_peer *peer = ph_mesh_find(s->mesh, &each->id);
            if (!peer)
                ph_net_reach(s->net, found->world, each);
            else if (is_new || !a->chosen)
                ask(a, peer);
        }
    }
    ph_timer_after(a->timer, 0);
}

static bool awaits_anyone(const acquisition *a) {
    for (const source *each = a->sources; each < a->sources + a->source_count; each++)
        if (!each->answered &&
            (ph_mesh_find(a->nodera->mesh, &each->id) || ph_net_is_reaching(a->nodera->net, &each->id)))
            return true;
    return !a->looked_ms;
}

static void report(const acquisition *a) {
    ph_download_progress got = ph_download_describe(a->download);
    for (const ph_outcome *each = a->waiters; each < a->waiters + a->waiter_count; each++) {
        if (!each->events)
            continue;
        ph_emit(each->events, "pieces",
                json_pack("{sI sI}", "held", (json_int_t)got.held_pieces, "count", (json_int_t)got.pieces), NULL);
        ph_emit_progress(each->events, "Fetching", got.held_bytes, got.bytes);
    }
}

static void on_tick(void *context) {
    acquisition *a = context;
    ph_nodera_node *s = a->nodera;
    uint64_t now_ms = uv_now(s->loop), age_ms = now_ms - a->began_ms;
    ph_timer_after(a->timer, TICK_MS);
    if (!a->lookup && (!a->looked_ms || now_ms - a->looked_ms >= LOOKUP_MS))
        a->lookup =
            ph_lookup_world(s->loop, ph_service_monitor_services(s->monitor), a->request.world.bytes, on_found, a);
    if (a->download)
        report(a);
    if (a->chosen)
        return;
    bool waiting = awaits_anyone(a);
    if (a->standing && (!waiting || now_ms - a->heard_ms >= HEARING_MS)) {
        choose(a);
    } else if (age_ms >= a->request.timeout_ms || (!waiting && !a->source_count) ||
               (own_copy(a) && (!waiting || age_ms >= WITH_COPY_MS))) {
        char id[13];
        ph_error error;
        ph_error_set(&error, PH_ERR_NOT_FOUND, "no %s seeder for world %s", a->source_count ? "reachable" : "routable",
                     ph_hex(id, &a->request.world, sizeof id / 2));
        settle(a, &error);
    }
}

static standing judge(const acquisition *a, const source *from, const ph_manifest *manifest, ph_bytes encoded) {
    const ph_public_world *v = ph_public_world_find(a->nodera, &a->request.world);
    ph_hash hash = ph_hash_of(encoded);
    if (strcmp(manifest->lane, PH_ARCHIVE_LANE) != 0 || !v)
        return NONE;
    if (memcmp(from->seal, &hash, sizeof hash) == 0 && ph_seal_holds(from->seal, v))
        return SEALED;
    if (v->seal.len) /* once the owner has sealed a version, only another sealed one follows it */
        return NONE;
    for (size_t at = 0; at < a->listed_roots.len; at += PH_HASH_BYTES)
        if (memcmp(a->listed_roots.data + at, &manifest->root, PH_HASH_BYTES) == 0)
            return LISTED;
    return OFFERED;
}

static void consider(acquisition *a, const source *from, ph_bytes encoded) {
    ph_manifest manifest;
    if (!ph_manifest_decode(&manifest, encoded))
        return;
    standing judged = judge(a, from, &manifest, encoded);
    if (judged > a->standing || (judged && judged == a->standing && manifest.version > a->version)) {
        a->heard_ms = a->standing ? a->heard_ms : uv_now(a->nodera->loop);
        a->standing = judged;
        a->version = manifest.version;
        a->bytes = manifest.pieces.bytes;
        a->root = manifest.root;
        memcpy(a->seal, from->seal, sizeof a->seal);
        a->manifest.len = 0;
        ph_buf_put(&a->manifest, encoded.data, encoded.len);
    }
    ph_piece_list_free(&manifest.pieces);
}

static void on_answer(void *context, ph_peer *peer, const ph_message *message) {
    const ph_manifest_answer *answer = message->body;
    ph_hash world = ph_hash_from(answer->world);
    acquisition *a = find(context, &world);
    source *from = source_of(a, ph_peer_id(peer));
    if (!from || a->chosen)
        return;
    from->answered = true;
    for (size_t i = 0; i < answer->manifests.count; i++)
        consider(a, from, answer->manifests.items[i].manifest);
    ph_timer_after(a->timer, 0);
}

static void on_seal(void *context, ph_peer *peer, const ph_message *message) {
    const ph_seal *seal = message->body;
    ph_hash world = ph_hash_from((ph_bytes){seal->world, PH_HASH_BYTES});
    source *from = source_of(find(context, &world), ph_peer_id(peer));
    if (!from || seal->signature.len != PH_SIGNATURE_BYTES)
        return;
    memcpy(from->seal, seal->manifest, PH_HASH_BYTES);
    memcpy(from->seal + PH_HASH_BYTES, seal->signature.data, PH_SIGNATURE_BYTES);
}

static void on_up(void *context, ph_peer *peer) {
    for (acquisition *a = ((ph_nodera_node *)context)->acquisitions; a; a = a->next)
        if (source_of(a, ph_peer_id(peer)))
            ask(a, peer);
}

const ph_mesh_observer ph_world_fetch_observer = {
    .handlers = (const ph_handler[]){{&ph_kind_world_manifest_answer, on_answer}, {&ph_kind_seal, on_seal}, {0}},
    .up = on_up};

void ph_world_fetch(ph_nodera_node *s, const ph_world_request *request, ph_outcome outcome) {
    acquisition *a = find(s, &request->world);
    const ph_public_world *v = ph_public_world_get(s, &request->world);
    if (ph_public_world_is_deleted(v)) {
        ph_outcome_tell(&outcome, NULL, &(ph_error){PH_ERR_NO_SUCH_WORLD, "this world was deleted by its owner"});
        return;
    }
    if (!v || (a && a->waiter_count == MAX_WAITERS)) {
        ph_outcome_tell(&outcome, NULL, &(ph_error){PH_ERR_BUSY, "too many fetches are under way"});
        return;
    }
    if (!a) {
        a = ph_alloc(sizeof *a);
        a->nodera = s;
        a->request = *request;
        a->began_ms = uv_now(s->loop);
        a->timer = ph_timer_new(s->loop, on_tick, a);
        a->next = s->acquisitions;
        s->acquisitions = a;
        ph_timer_after(a->timer, 0);
    }
    a->request.max_bytes = request->max_bytes ? a->request.max_bytes : 0;
    a->waiters[a->waiter_count++] = outcome;
}

void ph_acquisitions_close(ph_nodera_node *s) {
    for (acquisition *a = s->acquisitions, *next; a; a = next) {
        next = a->next;
        end(a, &(ph_error){PH_ERR_CLOSED, "The daemon has stopped."});
    }
}

const ph_download *ph_world_fetch_download(const ph_nodera_node *s, const ph_hash *world) {
    const acquisition *a = find(s, world);
    return a ? a->download : NULL;
}
