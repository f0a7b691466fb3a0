/* A swarm's place in its mesh, and its two dialects: Porthole's kinds for versions, and Nodera's for archives. */
#include "base/log.h"
#include "swarm/internal.h"

enum { MAX_SHUT_OUT = 1024, BURST_PER_SECOND = 4 };

size_t ph_budget_allowance(ph_budget *budget, bool up, uint64_t now_ms) {
    double rate = (double)(up ? budget->upload_bytes_per_second : budget->download_bytes_per_second);
    ph_rate *bucket = up ? &budget->up : &budget->down;
    if (budget->paused || rate == 0) {
        bucket->spent = 0;
        return budget->paused ? 0 : SIZE_MAX;
    }
    double burst = rate / BURST_PER_SECOND;
    return ph_rate_take(bucket, 0, rate, burst, now_ms) ? (size_t)(burst - bucket->spent) + 1 : 0;
}

void ph_budget_spend(ph_budget *budget, bool up, size_t bytes) {
    (up ? &budget->up : &budget->down)->spent += (double)bytes;
}

void ph_swarm_ask(ph_peer *peer, const ph_piece_list_id *list_id, const ph_asked_pieces *asked) {
    if (list_id->layer == PH_LAYER_ARCHIVE)
        ph_peer_send(peer, &ph_kind_content_request,
                     &(ph_content_request){.root = list_id->id.bytes, .indexes = asked->indexes});
    else
        ph_peer_send(peer, &ph_kind_piece_request,
                     &(ph_piece_request){.version = list_id->id.bytes,
                                         .layer = list_id->layer,
                                         .indexes = asked->indexes,
                                         .bases = asked->bases,
                                         .may_refer = asked->may_refer});
}

void ph_swarm_give(ph_peer *peer, const ph_piece_list_id *list_id, uint32_t index, ph_bytes piece, bool is_patch) {
    if (list_id->layer != PH_LAYER_ARCHIVE)
        ph_peer_send_bulk(peer, &ph_kind_piece_reply,
                          &(ph_piece_reply){.version = list_id->id.bytes,
                                            .layer = list_id->layer,
                                            .index = index,
                                            .packed = piece,
                                            .is_patch = is_patch});
    else if (piece.len)
        ph_peer_send_bulk(peer, &ph_kind_content_chunk,
                          &(ph_content_chunk){.root = list_id->id.bytes, .index = index, .piece = piece});
}

bool ph_swarm_trusts(const ph_swarm *swarm, const ph_peer *peer) {
    for (size_t at = 0; at < swarm->shut_out.len; at += PH_KEY_BYTES)
        if (memcmp(swarm->shut_out.data + at, ph_peer_key(peer), PH_KEY_BYTES) == 0)
            return false;
    return true;
}

void ph_swarm_shut_out(ph_swarm *swarm, const uint8_t key[PH_KEY_BYTES]) {
    ph_log("a peer sent a bad piece, and is asked for no more");
    if (swarm->shut_out.len == MAX_SHUT_OUT * PH_KEY_BYTES)
        ph_buf_consume(&swarm->shut_out, PH_KEY_BYTES);
    ph_buf_put(&swarm->shut_out, key, PH_KEY_BYTES);
    for (const ph_peer *peer = NULL; (peer = ph_mesh_next(swarm->mesh, peer));)
        if (!ph_swarm_trusts(swarm, peer))
            ph_downloads_forget(swarm, peer);
}

static ph_piece_list_id list_id_of(const uint8_t *id, unsigned layer) {
    return (ph_piece_list_id){ph_hash_from((ph_bytes){id, PH_HASH_BYTES}), (ph_layer)layer};
}

static ph_download *download_of(const ph_swarm *swarm, const uint8_t *id, unsigned layer) {
    ph_piece_list_id list_id = list_id_of(id, layer);
    return ph_download_find(swarm, &list_id);
}

static void on_request(void *context, ph_peer *peer, const ph_message *message) {
    const ph_swarm *swarm = context;
    const ph_piece_request *request = ph_as_piece_request(message);
    ph_piece_list_id list_id = list_id_of(request->version, request->layer);
    ph_uploader_request(swarm->uploader, peer, &list_id,
                        &(ph_asked_pieces){request->indexes, request->bases, request->may_refer});
}

static void on_content_request(void *context, ph_peer *peer, const ph_message *message) {
    const ph_swarm *swarm = context;
    const ph_content_request *request = ph_as_content_request(message);
    ph_piece_list_id list_id = list_id_of(request->root, PH_LAYER_ARCHIVE);
    ph_uploader_request(swarm->uploader, peer, &list_id, &(ph_asked_pieces){.indexes = request->indexes});
}

static void on_reply(void *context, ph_peer *peer, const ph_message *message) {
    const ph_piece_reply *reply = message->body;
    ph_download *download = download_of(context, reply->version, reply->layer);
    if (download)
        ph_download_on_piece(download, peer, reply->index, reply->packed, reply->is_patch);
}

static void on_referral(void *context, ph_peer *peer, const ph_message *message) {
    ph_download *download = download_of(context, ph_as_piece_referral(message)->version, PH_LAYER_PIECES);
    if (download)
        ph_download_on_referral(download, peer, message->body);
}

static void on_news(void *context, ph_peer *peer, const ph_message *message) {
    ph_download *download = download_of(context, ph_as_piece_news(message)->version, PH_LAYER_PIECES);
    if (download)
        ph_download_on_news(download, peer, message->body);
}

static void on_chunk(void *context, ph_peer *peer, const ph_message *message) {
    const ph_content_chunk *chunk = message->body;
    ph_download *download = download_of(context, chunk->root, PH_LAYER_ARCHIVE);
    if (download)
        ph_download_on_piece(download, peer, chunk->index, chunk->piece, false);
}

static void on_availability(void *context, ph_peer *peer, const ph_message *message) {
    const ph_holding_list *holdings = &ph_as_content_availability(message)->holdings;
    for (size_t at = 0; at < holdings->count; at++) {
        const ph_holding *each = &holdings->items[at];
        ph_download *download =
            each->root.len == PH_HASH_BYTES ? download_of(context, each->root.data, PH_LAYER_ARCHIVE) : NULL;
        if (download)
            ph_download_on_bitmap(download, peer, each->bitmap);
    }
}

static void on_up(void *context, ph_peer *peer) {
    ph_downloads_greet(context, peer);
}

static void on_down(void *context, ph_peer *peer) {
    const ph_swarm *swarm = context;
    ph_uploader_forget(swarm->uploader, peer);
    ph_downloads_forget(swarm, peer);
}

static void on_drained(void *context, ph_peer *peer PH_UNUSED) {
    ph_uploader_pump(((ph_swarm *)context)->uploader);
}

ph_swarm *ph_swarm_new(uv_loop_t *loop, ph_mesh *mesh, const ph_hash *world, ph_budget *budget) {
    static const ph_handler for_versions[] = {{&ph_kind_piece_request, on_request},
                                              {&ph_kind_piece_reply, on_reply},
                                              {&ph_kind_piece_news, on_news},
                                              {&ph_kind_piece_referral, on_referral},
                                              {0}};
    static const ph_handler for_archives[] = {{&ph_kind_content_request, on_content_request},
                                              {&ph_kind_content_chunk, on_chunk},
                                              {&ph_kind_content_availability, on_availability},
                                              {0}};
    static const ph_mesh_observer observers[] = {{for_archives, on_up, on_down, on_drained},
                                                 {for_versions, on_up, on_down, on_drained}};
    ph_swarm *swarm = ph_alloc(sizeof *swarm);
    *swarm = (ph_swarm){.loop = loop, .mesh = mesh, .budget = budget, .writer = ph_worker_new(loop, NULL)};
    swarm->uploader = ph_uploader_new(swarm, world);
    ph_mesh_observe(mesh, &observers[world != NULL], swarm);
    return swarm;
}

void ph_swarm_close(ph_swarm *swarm) {
    if (!swarm)
        return;
    ph_mesh_unobserve(swarm->mesh, swarm);
    ph_uploader_close(swarm->uploader);
    ph_worker_close(swarm->writer);
    ph_buf_free(&swarm->shut_out);
    free(swarm);
}
