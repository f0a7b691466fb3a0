/* What the files of a swarm share. For swarm/ alone. */
#pragma once

#include "io/timer.h"
#include "swarm/bases.h"
#include "swarm/swarm.h"
#include "world/worker.h"

#include <sys/queue.h>

typedef struct ph_uploader ph_uploader;

struct ph_swarm {
    uv_loop_t *loop;
    ph_mesh *mesh;
    ph_budget *budget;
    ph_uploader *uploader;
    ph_worker *writer;
    LIST_HEAD(, ph_download) downloads;
    ph_buf shut_out; /* the keys that have sent a bad piece */
};

static inline bool ph_piece_list_id_equal(const ph_piece_list_id *a, const ph_piece_list_id *b) {
    return a->layer == b->layer && ph_hash_equal(&a->id, &b->id);
}

/* These travel as they are; the others in their packed form. */
static inline bool ph_layer_is_plain(ph_layer layer) {
    return layer == PH_LAYER_TABLE || layer == PH_LAYER_ARCHIVE;
}

/* How many bytes a budget allows now. One piece may overdraw it, so that none is too large to pass. */
size_t ph_budget_allowance(ph_budget *budget, bool up, uint64_t now_ms);
void ph_budget_spend(ph_budget *budget, bool up, size_t bytes);

/* As in ph_piece_request. An archive's has only the indexes. */
typedef struct {
    ph_u32_set indexes;
    ph_bytes bases;
    bool may_refer;
} ph_asked_pieces;

/* swarm.c: each in the kind that the layer calls for. */
void ph_swarm_ask(ph_peer *peer, const ph_piece_list_id *list_id, const ph_asked_pieces *asked);
void ph_swarm_give(ph_peer *peer, const ph_piece_list_id *list_id, uint32_t index, ph_bytes piece, bool is_patch);
bool ph_swarm_trusts(const ph_swarm *swarm, const ph_peer *peer);
void ph_swarm_shut_out(ph_swarm *swarm, const uint8_t key[PH_KEY_BYTES]);

/* uploader.c */
ph_uploader *ph_uploader_new(ph_swarm *swarm, const ph_hash *world);
void ph_uploader_close(ph_uploader *uploader);
void ph_uploader_request(ph_uploader *uploader, ph_peer *peer, const ph_piece_list_id *list_id,
                         const ph_asked_pieces *asked);
void ph_uploader_forget(ph_uploader *uploader, const ph_peer *peer);
void ph_uploader_pump(ph_uploader *uploader);

/* download.c */
ph_download *ph_download_find(const ph_swarm *swarm, const ph_piece_list_id *list_id);
/* Takes `bases`, which are for its pieces, and asks for patches. Adds what it writes to the store to *stored_bytes.
 * Only in the turn of the loop that started the download. */
void ph_download_patch(ph_download *download, ph_bases bases, uint64_t *stored_bytes);
/* An empty piece is one that the peer lacks. */
void ph_download_on_piece(ph_download *download, ph_peer *peer, uint32_t index, ph_bytes piece, bool is_patch);
void ph_download_on_referral(ph_download *download, ph_peer *peer, const ph_piece_referral *referral);
void ph_download_on_bitmap(ph_download *download, ph_peer *peer, ph_bytes bitmap);
void ph_download_on_news(ph_download *download, ph_peer *peer, const ph_piece_news *news);
void ph_downloads_greet(const ph_swarm *swarm, ph_peer *peer);
void ph_downloads_forget(const ph_swarm *swarm, const ph_peer *peer);
