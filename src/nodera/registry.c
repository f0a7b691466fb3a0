#include "nodera/registry.h"

#include "base/log.h"
#include "base/text.h"
#include "nodera/registry_store.h"
#include "os/clock.h"
#include "world/prune.h"

enum { MAX_POSTED_HOLDINGS = 72 };

typedef struct {
    ph_hash id;
    ph_buf record;
    bool drops_content;
} entry;

static void free_public_world(ph_public_world *v) {
    ph_buf *buffers[] = {&v->claim, &v->decrees[0], &v->decrees[1], &v->seal, &v->bitmaps};
    for (size_t i = 0; i < PH_COUNT(buffers); i++)
        ph_buf_free(buffers[i]);
    ph_grants_free(&v->grants);
    free(v->archives);
    free(v);
}

ph_public_world *ph_public_world_find(const ph_nodera_node *s, const ph_hash *id) {
    return ph_map_get(&s->public_worlds, id);
}

static bool is_worth_keeping(const ph_public_world *v) {
    return v->has_row || v->added_at || v->archive_count;
}

ph_public_world *ph_public_world_get(ph_nodera_node *s, const ph_hash *id) {
    ph_public_world *v = ph_public_world_find(s, id);
    if (v)
        return v;
    for (size_t cursor = 0; s->public_worlds.count >= PH_MAX_PUBLIC_WORLDS;) {
        if (!(v = ph_map_next(&s->public_worlds, &cursor)))
            return NULL;
        if (!is_worth_keeping(v))
            free_public_world(ph_map_remove(&s->public_worlds, &v->id));
    }
    v = ph_memdup(&(ph_public_world){.id = *id}, sizeof *v);
    ph_map_add(&s->public_worlds, v);
    return v;
}

int ph_public_world_enter(ph_nodera_node *s, const ph_hash *id, ph_bytes name, ph_public_world **entered,
                          ph_error *error) {
    ph_public_world *v = *entered = ph_public_world_get(s, id);
    if (!v)
        return ph_fail(error, PH_ERR_TOO_LARGE, "this node keeps %d worlds, which is the limit", PH_MAX_PUBLIC_WORLDS);
    if (ph_public_world_is_deleted(v))
        return ph_fail(error, PH_ERR_NO_SUCH_WORLD, "this world was deleted by its owner");
    if (!v->has_row)
        v->added_at = v->updated_at = ph_unix_ms();
    v->has_row = true;
    if (name.len)
        ph_text_clean(v->name, sizeof v->name, name);
    return 0;
}

const ph_archive_row *ph_public_world_newest(const ph_public_world *v, const char *lane, bool whole) {
    for (size_t i = 0; v && i < v->archive_count; i++)
        if (strcmp(v->archives[i].lane, lane) == 0 && (!whole || v->archives[i].held == PH_HELD_WHOLE))
            return &v->archives[i];
    return NULL;
}

ph_bytes ph_public_world_bitmap(const ph_public_world *v, const ph_archive_row *archive) {
    ph_reader bitmaps = ph_reader_of(v->bitmaps.data, v->bitmaps.len);
    for (const ph_archive_row *each = v->archives; each < archive; each++)
        ph_read_sized(&bitmaps, 4);
    return ph_read_sized(&bitmaps, 4);
}

size_t ph_bitmap_count(ph_bytes bitmap) {
    size_t count = 0;
    for (size_t i = 0; i < bitmap.len; i++)
        count += (size_t)__builtin_popcount(bitmap.data[i]);
    return count;
}

const char *ph_public_world_game(const ph_nodera_node *s, const ph_public_world *v) {
    return *v->game && (v->is_lan || uv_now(s->loop) < v->game_until) ? v->game : NULL;
}

static void post(ph_nodera_node *s, const ph_public_world *v) {
    ph_holding holdings[MAX_POSTED_HOLDINGS], *first = holdings + MAX_POSTED_HOLDINGS;
    ph_reader bitmaps = ph_reader_of(v->bitmaps.data, v->bitmaps.len);
    for (size_t i = 0; i < v->archive_count; i++) {
        const ph_archive_row *archive = &v->archives[i];
        ph_bytes bitmap = ph_read_sized(&bitmaps, 4);
        bool is_world = strcmp(archive->lane, PH_ARCHIVE_LANE) == 0;
        if (bitmap.len && first - holdings > (is_world ? 0 : 8))
            *--first = (ph_holding){.root = ph_hash_bytes(&archive->root), .bitmap = bitmap};
    }
    ph_announcement bill = {.world = v->id.bytes,
                            .role = v->hosted                                          ? PH_ROLE_FULL_ARCHIVE
                                    : ph_public_world_newest(v, PH_ARCHIVE_LANE, true) ? PH_ROLE_WORLD_SEEDER
                                                                                       : PH_ROLE_PARTIAL_ARCHIVE,
                            .name = *v->name && !v->unlisted ? v->name : NULL,
                            .game_route = v->unlisted ? NULL : ph_public_world_game(s, v),
                            .holdings = {first, (size_t)(holdings + MAX_POSTED_HOLDINGS - first)},
                            .players_plus_one = uv_now(s->loop) < v->players_until ? (uint64_t)v->players + 1 : 0,
                            .retention_deadline = v->retention_deadline};
    ph_announcer_set(s->announcer, &bill);
}

static void post_all(void *context) {
    ph_nodera_node *s = context;
    ph_buf reserved = {0};
    size_t cursor = 0;
    for (const ph_public_world *v; (v = ph_map_next(&s->public_worlds, &cursor));) {
        if (!v->has_row) {
            ph_announcer_withdraw(s->announcer, v->id.bytes);
            continue;
        }
        post(s, v);
        ph_buf_put(&reserved, &v->id, sizeof v->id);
    }
    ph_reservations_set(s->reservations, &ph_service_monitor_services(s->monitor)->rendezvous, ph_buf_bytes(&reserved));
    ph_buf_free(&reserved);
}

void ph_registry_post_soon(ph_nodera_node *s) {
    if (!s->config.passing)
        ph_timer_after(s->posting, 0);
}

static int write_entry(void *data, ph_store *store, ph_progress *progress, ph_error *error) {
    const entry *e = data;
    int status = e->drops_content ? ph_archives_trim(store, &e->id, NULL, 0, error) : 0;
    if (!status)
        status = ph_registry_store_write(store, &e->id, ph_buf_bytes(&e->record), error);
    if (status)
        ph_log("public: %s", error->message);
    else if (e->drops_content) /* whatever stops this, a later clean-up frees the space */
        ph_store_reclaim(store, progress, NULL);
    return status;
}

static void release_entry(void *data) {
    ph_buf_free(&((entry *)data)->record);
}

static void save(ph_nodera_node *s, const ph_public_world *v, bool drops_content) {
    entry e = {.id = v->id, .drops_content = drops_content};
    ph_registry_post_soon(s);
    if (v->is_lan || !(is_worth_keeping(v) || drops_content))
        return;
    ph_registry_store_encode(&e.record, v);
    ph_worker_run(s->quick_worker, &(ph_task){.work = write_entry, .release = release_entry}, &e, sizeof e);
}

void ph_public_world_changed(ph_nodera_node *s, ph_public_world *v) {
    save(s, v, false);
}

void ph_public_world_leave(ph_nodera_node *s, ph_public_world *v, bool content) {
    v->has_row = v->hosted = v->adopted = false;
    v->game_until = v->players_until = v->connected_until = v->retention_deadline = 0;
    if (content) {
        v->archive_count = v->bitmaps.len = v->seal.len = 0;
        v->locked = false;
    }
    save(s, v, content);
}

static int put_bitmap(ph_store *store, const ph_archive_row *archive, ph_buf *bitmap, ph_error *error) {
    if (archive->held == PH_HELD_WHOLE) {
        for (uint32_t i = 0; i < archive->pieces; i += 8)
            ph_buf_put_be(bitmap, 1, archive->pieces - i >= 8 ? 0xff : (1U << (archive->pieces - i)) - 1);
        return 0;
    }
    ph_manifest manifest;
    size_t held;
    int status = ph_archives_get(store, &archive->world, &archive->root, &manifest, error);
    if (status)
        return status;
    status = ph_pieces_bitmap(store, &manifest.pieces, bitmap, &held, error);
    ph_piece_list_free(&manifest.pieces);
    return status;
}

int ph_holdings_read(ph_store *store, const ph_hash *world, ph_holdings *stock, ph_error *error) {
    ph_buf bitmap = {0};
    int status = ph_archives_list(store, world, &stock->archives, &stock->count, error);
    for (size_t i = 0; !status && i < stock->count; i++) {
        bitmap.len = 0;
        status = put_bitmap(store, &stock->archives[i], &bitmap, error);
        ph_buf_put_sized(&stock->bitmaps, 4, ph_buf_bytes(&bitmap));
    }
    ph_buf_free(&bitmap);
    return status;
}

void ph_holdings_free(ph_holdings *stock) {
    free(stock->archives);
    ph_buf_free(&stock->bitmaps);
}

void ph_public_world_set_holdings(ph_nodera_node *s, const ph_hash *id, ph_holdings *stock) {
    ph_public_world *v = ph_public_world_get(s, id);
    if (ph_public_world_is_deleted(v)) {
        save(s, v, true);
    } else if (v) {
        ph_holdings old = {v->archives, v->archive_count, v->bitmaps};
        v->archives = stock->archives;
        v->archive_count = stock->count;
        v->bitmaps = stock->bitmaps;
        *stock = old;
        ph_registry_post_soon(s);
    }
}

int ph_registry_open(ph_nodera_node *s, ph_error *error) {
    s->public_worlds = PH_MAP(ph_public_world, id);
    s->posting = ph_timer_new(s->loop, post_all, s);
    ph_store *store;
    int status = ph_store_open(&store, NULL, error);
    if (status)
        return status;
    status = ph_registry_store_read(s, store, error);
    size_t cursor = 0;
    for (const ph_public_world *v; !status && (v = ph_map_next(&s->public_worlds, &cursor));) {
        ph_holdings stock = {0};
        if (!ph_public_world_is_deleted(v) && !(status = ph_holdings_read(store, &v->id, &stock, error)))
            ph_public_world_set_holdings(s, &v->id, &stock);
        ph_holdings_free(&stock);
    }
    ph_store_close(store);
    return status;
}

void ph_registry_close(ph_nodera_node *s) {
    size_t cursor = 0;
    for (ph_public_world *v; (v = ph_map_next(&s->public_worlds, &cursor));)
        free_public_world(v);
    ph_map_free(&s->public_worlds);
    ph_timer_close(s->posting);
}
