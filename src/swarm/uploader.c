/* Serves peers' requests in turn, reading off the loop and no faster than each link and the budget take. */
#include "swarm/internal.h"
#include "swarm/shelf.h"
#include "world/archives.h"
#include "world/packs.h"
#include "world/verify.h"

enum {
    MAX_ORDERS = 1024, /* of one peer; further ones are dropped, and it asks again */
    BATCH_BYTES = 512 << 10,
    MAX_BACKLOG_BYTES = 512 << 10,
    BUDGET_WAIT_MS = 50,
    SHELF_MS = 30000,
};

typedef struct {
    ph_edition edition;
    uint32_t indexes[PH_MAX_ASKED_PIECES];
    size_t count;
} order;

typedef struct customer {
    ph_peer *peer;
    ph_buf orders;
    TAILQ_ENTRY(customer) entry;
} customer;

struct ph_uploader {
    ph_swarm *swarm;
    ph_worker *worker;
    ph_timer *timer;
    TAILQ_HEAD(, customer) customers; /* the next to be served first */
    bool has_world, busy;
    ph_hash world;

    /* The job's, while it runs. */
    ph_job job;
    ph_peer *served; /* NULL if it has gone meanwhile */
    order order;
    size_t max_bytes, answered;
    ph_shelf shelf;
    ph_buf piece, pieces; /* the second has each after its length in 4 bytes */
    ph_buf bitmap;
    bool lacks;
};

static int read_order(ph_job *job, ph_store *store, ph_error *error) {
    ph_uploader *s = PH_OWNER(job, ph_uploader, job);
    const ph_edition *edition = &s->order.edition;
    const ph_piece_list *list = ph_shelf_get(&s->shelf, store, s->has_world ? &s->world : NULL, edition);
    ph_piece_list bad = {0};
    for (; s->answered < s->order.count && s->pieces.len < s->max_bytes; s->answered++) {
        const ph_piece *piece =
            list && s->order.indexes[s->answered] < list->count ? &list->at[s->order.indexes[s->answered]] : NULL;
        int status = !piece ? PH_ERR_NOT_FOUND
                            : (ph_layer_is_plain(edition->layer) ? ph_piece_read : ph_piece_read_packed)(
                                  store, &piece->hash, &s->piece, NULL);
        if (piece && status == PH_ERR_DAMAGED)
            ph_piece_list_add(&bad, piece);
        s->lacks |= status != 0;
        ph_buf_put_sized(&s->pieces, 4, status ? (ph_bytes){0} : ph_buf_bytes(&s->piece));
    }
    int status = bad.count ? ph_store_condemn(store, &bad, error) : 0;
    size_t held;
    if (!status && list && s->lacks && edition->layer == PH_LAYER_ARCHIVE)
        status = ph_pieces_bitmap(store, list, &s->bitmap, &held, error);
    ph_piece_list_free(&bad);
    return status;
}

static void free_buffers(ph_uploader *s) {
    ph_shelf_free(&s->shelf);
    ph_buf_free(&s->piece);
    ph_buf_free(&s->pieces);
    ph_buf_free(&s->bitmap);
}

static customer *find(const ph_uploader *s, const ph_peer *peer) {
    customer *each;
    TAILQ_FOREACH (each, &s->customers, entry)
        if (each->peer == peer)
            break;
    return each;
}

static void deliver(ph_uploader *s, customer *to) {
    ph_reader pieces = ph_reader_of(s->pieces.data, s->pieces.len);
    for (size_t i = 0; i < s->answered; i++)
        ph_swarm_give(to->peer, &s->order.edition, s->order.indexes[i], ph_read_sized(&pieces, 4));
    ph_budget_spend(s->swarm->budget, true, s->pieces.len);
    ph_holding holding = {.root = ph_hash_bytes(&s->order.edition.id), .bitmap = ph_buf_bytes(&s->bitmap)};
    if (s->lacks && s->order.edition.layer == PH_LAYER_ARCHIVE)
        ph_peer_send_bulk(to->peer, &ph_kind_content_availability,
                          &(ph_content_availability){.holder = *ph_mesh_id(s->swarm->mesh), .holdings = {&holding, 1}});
    order *first = (order *)(void *)to->orders.data;
    first->count -= s->answered ? s->answered : first->count; /* none were, if the store cannot be opened */
    memmove(first->indexes, first->indexes + s->answered, first->count * sizeof *first->indexes);
    if (!first->count)
        ph_buf_consume(&to->orders, sizeof *first);
}

static void on_read(ph_job *job, const ph_error *error PH_UNUSED, bool abandoned) {
    ph_uploader *s = PH_OWNER(job, ph_uploader, job);
    if (abandoned) {
        free_buffers(s);
        free(s);
        return;
    }
    s->busy = false;
    if (s->served)
        deliver(s, find(s, s->served));
    ph_timer_after(s->timer, SHELF_MS);
    ph_uploader_pump(s);
}

static customer *next_customer(const ph_uploader *s) {
    customer *each;
    TAILQ_FOREACH (each, &s->customers, entry)
        if (each->orders.len && ph_peer_backlog(each->peer) < MAX_BACKLOG_BYTES)
            break;
    return each;
}

void ph_uploader_pump(ph_uploader *s) {
    customer *next = s->busy ? NULL : next_customer(s);
    if (!next)
        return;
    s->max_bytes = PH_MIN(BATCH_BYTES, ph_budget_allowance(s->swarm->budget, true, uv_now(s->swarm->loop)));
    if (!s->max_bytes) {
        ph_timer_after(s->timer, BUDGET_WAIT_MS);
        return;
    }
    TAILQ_REMOVE(&s->customers, next, entry);
    TAILQ_INSERT_TAIL(&s->customers, next, entry);
    memcpy(&s->order, next->orders.data, sizeof s->order);
    s->served = next->peer;
    s->answered = s->pieces.len = s->bitmap.len = 0;
    s->lacks = false;
    s->busy = true;
    s->job = (ph_job){.work = read_order, .done = on_read};
    ph_worker_submit(s->worker, &s->job);
}

static void on_timer(void *context) {
    ph_uploader *s = context;
    if (!s->busy && !next_customer(s))
        free_buffers(s);
    ph_uploader_pump(s);
}

static bool is_ordered(const customer *c, const ph_edition *edition, uint32_t index) {
    const order *orders = (const order *)(const void *)c->orders.data;
    for (size_t i = 0; i < c->orders.len / sizeof *orders; i++) {
        const order *o = &orders[i];
        if (index < o->indexes[0] || index > o->indexes[o->count - 1] || !ph_edition_equal(&o->edition, edition))
            continue;
        for (size_t k = 0; k < o->count; k++)
            if (o->indexes[k] == index)
                return true;
    }
    return false;
}

void ph_uploader_request(ph_uploader *s, ph_peer *peer, const ph_edition *edition, ph_u32_set indexes) {
    customer *c = find(s, peer);
    if (!c) {
        c = ph_memdup(&(customer){.peer = peer}, sizeof *c);
        TAILQ_INSERT_HEAD(&s->customers, c, entry);
    }
    order fresh = {.edition = *edition};
    for (size_t i = 0; i < PH_MIN(indexes.count, PH_MAX_ASKED_PIECES) && c->orders.len < MAX_ORDERS * sizeof fresh; i++)
        if (!is_ordered(c, edition, indexes.items[i]))
            fresh.indexes[fresh.count++] = indexes.items[i];
    if (fresh.count)
        ph_buf_put(&c->orders, &fresh, sizeof fresh);
    ph_uploader_pump(s);
}

void ph_uploader_forget(ph_uploader *s, const ph_peer *peer) {
    customer *c = find(s, peer);
    if (s->served == peer)
        s->served = NULL;
    if (!c)
        return;
    TAILQ_REMOVE(&s->customers, c, entry);
    ph_buf_free(&c->orders);
    free(c);
}

ph_uploader *ph_uploader_new(ph_swarm *swarm, const ph_hash *world) {
    ph_uploader *s = ph_alloc(sizeof *s);
    *s = (ph_uploader){.swarm = swarm,
                       .worker = ph_worker_new(swarm->loop, NULL),
                       .timer = ph_timer_new(swarm->loop, on_timer, s),
                       .has_world = world != NULL,
                       .world = world ? *world : (ph_hash){{0}}};
    TAILQ_INIT(&s->customers);
    return s;
}

void ph_uploader_close(ph_uploader *s) {
    for (customer *c = TAILQ_FIRST(&s->customers), *next; c; c = next) {
        next = TAILQ_NEXT(c, entry);
        ph_buf_free(&c->orders);
        free(c);
    }
    ph_timer_close(s->timer);
    ph_worker_close(s->worker);
    if (s->busy)
        return;
    free_buffers(s);
    free(s);
}
