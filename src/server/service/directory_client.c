#include "server/service/directory_client.h"

#include "base/log.h"
#include "os/clock.h"
#include "os/file.h"
#include "wire/nodera_files.h"

#include <sodium.h>

#define ANNOUNCE_TIMEOUT_MS 5000
#define MIN_LIFE_SECONDS 30
#define MAX_REPLACEMENTS 32

typedef struct {
    ph_directory_client *client;
    ph_service_addr addr;
    ph_exchange *exchange;
    ph_buf ack; /* the last that listed anyone */
} tracker;

struct ph_directory_client {
    uv_loop_t *loop;
    const ph_service_settings *settings;
    void (*settled)(void *context);
    void *context;
    ph_node_id id;
    ph_keypair pair;
    char bound[PH_ADDR_TEXT_BYTES];
    uint64_t issued_ms;
    ph_buf announce;
    tracker trackers[PH_SETTING_MAX_ITEMS];
};

static int load_key(ph_directory_client *client, const char *path, ph_error *error) {
    ph_buf file = {0};
    int status = ph_file_read(path, 4096, &file, error);
    if (status == PH_ERR_NOT_FOUND) {
        ph_keypair_generate(&client->pair);
        client->id = ph_node_id_of(client->pair.public_key, 0);
        ph_service_key_encode(&file, &client->id, &client->pair);
        status = ph_file_create(path, ph_buf_bytes(&file), error);
    } else if (!status && !ph_service_key_decode(&client->id, &client->pair, ph_buf_bytes(&file))) {
        status = ph_fail(
            error, PH_ERR_DAMAGED,
            "%s is not a service's key file. Put back a copy, or move it away to start with a new identity.", path);
    }
    sodium_memzero(file.data, file.len);
    ph_buf_free(&file);
    return status;
}

int ph_directory_client_new(uv_loop_t *loop, const ph_service_settings *settings, const ph_addr *bound,
                            void (*settled)(void *context), void *context, ph_directory_client **client,
                            ph_error *error) {
    ph_directory_client *made = ph_alloc(sizeof *made);
    *made = (ph_directory_client){.loop = loop, .settings = settings, .settled = settled, .context = context};
    ph_addr_text(made->bound, bound);
    for (size_t i = 0; i < settings->trackers.count; i++) {
        made->trackers[i].client = made;
        ph_service_addr_parse(&made->trackers[i].addr, ph_text_bytes(settings->trackers.items[i]), PH_TRACKER_PORT);
        made->trackers[i].addr.udp = false;
    }
    int status = load_key(made, settings->identity_file, error);
    if (status)
        ph_directory_client_close(made);
    *client = status ? NULL : made;
    return status;
}

void ph_directory_client_close(ph_directory_client *client) {
    if (!client)
        return;
    for (size_t i = 0; i < PH_COUNT(client->trackers); i++) {
        ph_exchange_close(client->trackers[i].exchange);
        ph_buf_free(&client->trackers[i].ack);
    }
    ph_buf_free(&client->announce);
    sodium_memzero(&client->pair, sizeof client->pair);
    free(client);
}

const ph_node_id *ph_directory_client_id(const ph_directory_client *client) {
    return &client->id;
}

bool ph_directory_client_is_settled(const ph_directory_client *client) {
    for (size_t i = 0; i < PH_COUNT(client->trackers); i++)
        if (client->trackers[i].exchange)
            return false;
    return true;
}

static void on_ack(void *context, const ph_exchange_result *result) {
    tracker *from = context;
    from->exchange = NULL;
    const ph_service_ack *ack = result->reply ? ph_as_service_announce_ack(result->reply) : NULL;
    if (!ack)
        ph_log("tracker %s did not answer: %s", from->addr.host,
               uv_strerror(result->status ? result->status : UV_EPROTO));
    else if (!ack->accepted)
        ph_log("tracker %s refused this service: %.*s", from->addr.host, (int)PH_MIN(ack->reason.len, 64),
               ack->reason.data);
    if (ack && ack->directory.count) {
        from->ack.len = 0;
        ph_buf_put(&from->ack, ack->raw.data, ack->raw.len);
    }
    if (ph_directory_client_is_settled(from->client))
        from->client->settled(from->client->context);
}

void ph_directory_client_announce(ph_directory_client *client, ph_service_record state) {
    const ph_service_settings *settings = client->settings;
    ph_route routes[PH_SETTING_MAX_ITEMS] = {{.route = ph_text_bytes(client->bound)}};
    for (size_t i = 0; i < settings->advertised_routes.count; i++)
        routes[i].route = ph_text_bytes(settings->advertised_routes.items[i]);
    uint64_t now_ms = ph_unix_ms();
    client->issued_ms = PH_MAX(now_ms, client->issued_ms + 1); /* so that a tracker can tell their order */
    state.service = client->id;
    state.kind = settings->kind;
    state.routes = (ph_route_list){routes, PH_MAX(settings->advertised_routes.count, 1)};
    state.version = ph_text_bytes(PORTHOLE_VERSION);
    state.issued_at = client->issued_ms;
    state.expires_at = now_ms + 1000 * PH_MAX(settings->ttl_seconds, MIN_LIFE_SECONDS);
    client->announce.len = 0;
    ph_put_signed_service(&client->announce, state, &client->pair);
    for (tracker *each = client->trackers; each < client->trackers + settings->trackers.count; each++) {
        ph_exchange_close(each->exchange);
        each->exchange = ph_exchange_new(client->loop, &each->addr, ph_buf_bytes(&client->announce),
                                         ANNOUNCE_TIMEOUT_MS, on_ack, each);
    }
}

/* Of two trackers' entries for one service, the better score stays. */
static void merge(ph_directory_entry *merged, size_t *count, const ph_directory_entry *entry) {
    size_t at = 0;
    while (at < *count && !ph_node_id_equal(&merged[at].record.service, &entry->record.service))
        at++;
    if (at == MAX_REPLACEMENTS ||
        (at < *count && ph_score_composite(&merged[at].score) >= ph_score_composite(&entry->score)) ||
        !ph_fits_stock_peers(ph_directory_entry_schema(), entry) ||
        !ph_service_record_verify(&entry->record, entry->signature))
        return;
    merged[at] = *entry;
    *count += at == *count;
}

void ph_directory_client_put_drain_notice(const ph_directory_client *client, ph_buf *out, const char *reason) {
    ph_message own;
    if (!ph_message_read(&own, ph_nodera_kinds, ph_buf_bytes(&client->announce)))
        return;
    ph_directory_entry merged[MAX_REPLACEMENTS];
    size_t count = 0;
    for (size_t i = 0; i < PH_COUNT(client->trackers); i++) {
        ph_service_ack ack;
        ph_tlv_decode(ph_service_ack_schema(), &ack, ph_buf_bytes(&client->trackers[i].ack), &own.arena);
        for (size_t e = 0; e < PH_MIN(ack.directory.count, MAX_REPLACEMENTS); e++)
            merge(merged, &count, &ack.directory.items[e]);
    }
    const ph_service_announce *announce = own.body;
    ph_put_service_drain_notice(out, &(ph_drain_notice){.record = announce->record,
                                                        .signature = announce->signature,
                                                        .replacements = {merged, count},
                                                        .reason = ph_text_bytes(reason)});
    ph_message_free(&own);
}
