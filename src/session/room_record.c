#include "session/room_record.h"

#include "base/text.h"
#include "os/clock.h"
#include "world/history.h"
#include "world/marker.h"

#include <sodium.h>

#define CHARTER "charter"
#define SERVER "server"

static const ph_bytes no_key;

static int load_rest(ph_store *store, ph_papers *papers, ph_error *error) {
    const ph_world *world = &papers->charter.world;
    ph_buf server = {0};
    ph_head newest;
    papers->has_charter = true;
    papers->has_versions = ph_history_newest(store, &world->id, PH_HELD_WHOLE, &newest, NULL) == 0;
    papers->grants = ph_grants_of(world);
    ph_record_get(store, &world->id, SERVER, no_key, &server, NULL);
    ph_text_clean(papers->server, sizeof papers->server, ph_buf_bytes(&server));
    ph_buf_free(&server);
    return ph_grants_load(store, &papers->grants, error);
}

static int load_charter(ph_store *store, const ph_hash *world, ph_charter *charter, ph_error *error) {
    ph_buf bytes = {0};
    int status = ph_record_get(store, world, CHARTER, no_key, &bytes, error);
    if (!status && (status = ph_charter_open(charter, ph_buf_bytes(&bytes))))
        ph_error_set(error, status,
                     "The code that is kept for this world cannot be read. Upgrade Porthole, or add --new-code.");
    ph_buf_free(&bytes);
    return status;
}

int ph_papers_for_world(ph_store *store, const ph_hash *world, ph_papers *papers, ph_error *error) {
    int status = load_charter(store, world, &papers->charter, error);
    return status ? status : load_rest(store, papers, error);
}

int ph_papers_file(ph_store *store, ph_papers *papers, ph_error *error) {
    const ph_charter *charter = &papers->charter;
    ph_charter kept;
    /* Being in the room of an old code must not bring that code back. */
    bool is_news = load_charter(store, &charter->world.id, &kept, NULL) != 0 || kept.serial < charter->serial;
    int status = ph_store_add_world(store, &charter->world, error);
    if (!status && is_news)
        status = ph_record_put(store, &charter->world.id, CHARTER, no_key, ph_charter_bytes(charter), error);
    return status ? status : load_rest(store, papers, error);
}

static bool same_ports(const ph_shares *a, const ph_shares *b) {
    for (size_t i = 0; a->count == b->count && i < a->count; i++)
        if (a->items[i].udp != b->items[i].udp || a->items[i].port != b->items[i].port)
            return false;
    return a->count == b->count;
}

int ph_papers_for_folder(ph_store *store, const char *folder, const ph_keypair *keypair, const ph_shares *shares,
                         bool new_code, ph_papers *papers, ph_error *error) {
    ph_charter *charter = &papers->charter;
    ph_marker marker;
    int status = ph_marker_claim(store, folder, keypair, &marker, error);
    if (status)
        return status;
    status = load_charter(store, &marker.world.id, charter, error);
    if (status && status != PH_ERR_NOT_FOUND && !new_code)
        return status;
    uint64_t serial = PH_MAX(ph_unix_ms(), status ? 0 : charter->serial + 1);
    if (status || new_code)
        randombytes_buf(charter->seed, sizeof charter->seed);
    else if (memcmp(charter->founder, keypair->public_key, PH_KEY_BYTES) != 0 || same_ports(&charter->ports, shares))
        return load_rest(store, papers, error);
    charter->world = marker.world;
    charter->serial = serial;
    charter->ports = *shares;
    ph_charter_sign(charter, keypair);
    return ph_papers_file(store, papers, error);
}

typedef struct {
    const ph_code *code;
    ph_papers *papers;
} search;

static void consider(void *context, const ph_hash *world PH_UNUSED, ph_bytes key PH_UNUSED, ph_bytes value) {
    const search *s = context;
    if (!s->papers->has_charter)
        s->papers->has_charter =
            ph_charter_open(&s->papers->charter, value) == 0 && ph_code_equal(&s->papers->charter.code, s->code);
}

int ph_papers_for_code(ph_store *store, const ph_code *code, ph_papers *papers, ph_error *error) {
    int status = ph_record_each(store, NULL, CHARTER, consider, &(search){code, papers}, error);
    return status || !papers->has_charter ? status : load_rest(store, papers, error);
}

int ph_papers_note_server(ph_store *store, const ph_hash *world, const char *server, ph_error *error) {
    return ph_record_put(store, world, SERVER, no_key, ph_text_bytes(server), error);
}
