#include "swarm/countersign.h"

#include "wire/swarm.h"
#include "world/history.h"
#include "world/report.h"
#include "world/worker.h"

/* Questions that wait for the disk. Further ones are dropped: both kinds are asked again. */
#define MAX_WAITING 256

struct ph_countersigner {
    ph_mesh *mesh;
    ph_worker *worker;
    ph_hash world;
    const ph_keypair *keypair;
    const ph_events *events;
    size_t waiting;
};

typedef struct {
    ph_countersigner *countersigner;
    ph_hash world, version;
    bool to_all;
    ph_node_id peer;
    ph_buf found;
    ph_countersignature signatures[PH_MAX_COUNTERSIGNATURES]; /* those that came, and then all */
    size_t came, count;
    bool must_answer, grew;
    ph_version after;
} matter;

static void release(void *data) {
    ph_buf_free(&((matter *)data)->found);
}

static void take_up(ph_countersigner *countersigner, const ph_task *task, matter *m) {
    if (countersigner->waiting >= MAX_WAITING && !m->must_answer)
        return;
    countersigner->waiting++;
    m->countersigner = countersigner;
    m->world = countersigner->world;
    ph_worker_run(countersigner->worker, task, m, sizeof *m);
}

static int list_ancestors(void *data, ph_store *store, ph_progress *progress PH_UNUSED, ph_error *error) {
    matter *m = data;
    return ph_history_ancestors(store, &m->world, &m->version, PH_MAX_SENT_HEADS, &m->found, error);
}

static void send_ancestors(void *data, const ph_error *error PH_UNUSED) {
    matter *m = data;
    ph_signed_head heads[PH_MAX_SENT_HEADS];
    size_t count = 0;
    for (ph_reader rest = ph_reader_of(m->found.data, m->found.len); rest.len;)
        heads[count++] = (ph_signed_head){.statement = ph_read_sized(&rest, 2)};
    ph_peer *peer = ph_mesh_find(m->countersigner->mesh, &m->peer);
    m->countersigner->waiting--;
    if (peer)
        ph_peer_send_bulk(peer, &ph_kind_ancestors, &(ph_heads){.heads = {heads, count}});
}

static void on_ancestors_request(void *context, ph_peer *peer, const ph_message *message) {
    ph_bytes from = {ph_as_ancestors_request(message)->from, PH_HASH_BYTES};
    if (ph_peer_backlog(peer) < PH_MAX_SENT_HEADS * PH_STATEMENT_MAX_BYTES * 4)
        take_up(context, &(ph_task){.work = list_ancestors, .done = send_ancestors, .release = release},
                &(matter){.version = ph_hash_from(from), .peer = *ph_peer_id(peer)});
}

static bool is_among(const ph_countersignature *all, size_t count, const uint8_t *key) {
    for (size_t i = 0; i < count; i++)
        if (memcmp(all[i].key, key, PH_KEY_BYTES) == 0)
            return true;
    return false;
}

static int merge(void *data, ph_store *store, ph_progress *progress PH_UNUSED, ph_error *error) {
    matter *m = data;
    ph_countersignature known[PH_MAX_COUNTERSIGNATURES];
    ph_version before;
    size_t known_count;
    int status = ph_history_get(store, &m->version, &before, error);
    if (status || !ph_hash_equal(&before.head.world, &m->world) ||
        (status = ph_history_countersignatures(store, &m->version, known, &known_count, error)))
        return status;
    size_t fresh = 0;
    for (size_t i = 0; i < m->came; i++) {
        const ph_countersignature *each = &m->signatures[i];
        if (!is_among(known, known_count, each->key) && memcmp(each->key, before.head.author, PH_KEY_BYTES) != 0 &&
            ph_countersignature_valid(each))
            m->signatures[fresh++] = *each;
    }
    if ((status = ph_history_countersign(store, m->signatures, fresh, error)) ||
        (status = ph_history_get(store, &m->version, &m->after, error)))
        return status;
    m->grew = m->after.copies > before.copies;
    return ph_history_countersignatures(store, &m->version, m->signatures, &m->count, error);
}

static void on_merged(void *data, const ph_error *error) {
    matter *m = data;
    ph_countersigner *countersigner = m->countersigner;
    countersigner->waiting--;
    if (error)
        return;
    if (m->grew) {
        json_t *fields = ph_head_json(&m->after.head);
        json_object_update_new(fields,
                               json_pack("{si sb}", "copies", m->after.copies, "certified", m->after.certified));
        ph_emit(countersigner->events, "copies", fields, NULL);
    }
    ph_voucher vouchers[PH_MAX_COUNTERSIGNATURES];
    for (size_t i = 0; i < m->count; i++)
        vouchers[i] =
            (ph_voucher){.key = m->signatures[i].key, .signature = {m->signatures[i].signature, PH_SIGNATURE_BYTES}};
    ph_vouchers all = {.version = m->version.bytes, .vouchers = {vouchers, m->count}};
    ph_peer *peer = ph_mesh_find(countersigner->mesh, &m->peer);
    if (m->to_all && m->count)
        ph_mesh_broadcast(countersigner->mesh, &ph_kind_countersignatures, &all, NULL);
    else if (peer && m->count > (m->must_answer ? 0 : m->came))
        ph_peer_send(peer, &ph_kind_countersignatures, &all);
}

static void on_countersignatures(void *context, ph_peer *peer, const ph_message *message) {
    const ph_vouchers *told = message->body;
    matter m = {.version = ph_hash_from((ph_bytes){told->version, PH_HASH_BYTES}), .peer = *ph_peer_id(peer)};
    for (; m.came < told->vouchers.count; m.came++) {
        m.signatures[m.came].version = m.version;
        memcpy(m.signatures[m.came].key, told->vouchers.items[m.came].key, PH_KEY_BYTES);
        memcpy(m.signatures[m.came].signature, told->vouchers.items[m.came].signature.data, PH_SIGNATURE_BYTES);
    }
    take_up(context, &(ph_task){.work = merge, .done = on_merged}, &m);
}

void ph_countersigner_vouch(ph_countersigner *countersigner, const ph_hash *version, const ph_peer *peer) {
    take_up(countersigner, &(ph_task){.work = merge, .done = on_merged},
            &(matter){.version = *version,
                      .to_all = !peer,
                      .peer = peer ? *ph_peer_id(peer) : (ph_node_id){{0}},
                      .signatures = {ph_countersign(version, countersigner->keypair)},
                      .came = 1,
                      .must_answer = true});
}

ph_countersigner *ph_countersigner_new(uv_loop_t *loop, ph_mesh *mesh, const ph_hash *world, const ph_keypair *keypair,
                                       const ph_events *events) {
    static const ph_handler handlers[] = {
        {&ph_kind_ancestors_request, on_ancestors_request}, {&ph_kind_countersignatures, on_countersignatures}, {0}};
    static const ph_mesh_observer observer = {.handlers = handlers};
    ph_countersigner *countersigner = ph_alloc(sizeof *countersigner);
    *countersigner = (ph_countersigner){
        .mesh = mesh, .worker = ph_worker_new(loop, NULL), .world = *world, .keypair = keypair, .events = events};
    ph_mesh_observe(mesh, &observer, countersigner);
    return countersigner;
}

void ph_countersigner_close(ph_countersigner *countersigner) {
    if (!countersigner)
        return;
    ph_mesh_unobserve(countersigner->mesh, countersigner);
    ph_worker_close(countersigner->worker);
    free(countersigner);
}
