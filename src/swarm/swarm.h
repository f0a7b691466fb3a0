/* Pieces moving between the store and the peers of one mesh: a room's world, or the public archives. */
#pragma once

#include "base/error.h"
#include "base/rate.h"
#include "mesh/mesh.h"
#include "wire/swarm.h"
#include "world/manifest.h"

#include <uv.h>

typedef struct ph_swarm ph_swarm;
typedef struct ph_download ph_download;

/* A list of pieces: a layer of a version, by the version's id; or an archive, by its root. */
typedef struct {
    ph_hash id;
    ph_layer layer;
} ph_piece_list_id;

/* Several swarms may share one, and it may change at any time. A rate of 0 is no limit. */
typedef struct {
    uint64_t upload_bytes_per_second, download_bytes_per_second;
    bool paused;
    ph_rate up, down;
} ph_budget;

/* Serves the versions of `world`, or with NULL the archives. `budget` must outlive it. */
ph_swarm *ph_swarm_new(uv_loop_t *loop, ph_mesh *mesh, const ph_hash *world, ph_budget *budget);
/* Close its downloads first. NULL is fine. */
void ph_swarm_close(ph_swarm *swarm);

typedef struct {
    ph_piece_list_id list_id;
    ph_piece_list pieces; /* taken. A table is one piece with a length of 0 */
    uint64_t stall_ms;    /* gives up with PH_ERR_TIMED_OUT after this long without a piece */
    /* Once, from the loop: every piece is durable in the store, unless there is an error. The download is then gone. */
    void (*done)(void *context, uint64_t fetched_bytes, const ph_error *error);
    void *context;
} ph_download_config;

/* The store must already have the version or the archive as partly held, or a clean-up may take its pieces. */
ph_download *ph_download_start(ph_swarm *swarm, const ph_download_config *config);
/* Gives up before `done`. What has been stored stays. NULL is fine. */
void ph_download_close(ph_download *download);
/* That piece is not wanted, and counts as held. Only in the turn of the loop that started the download. */
void ph_download_skip(ph_download *download, size_t index);
/* The peer is thought to hold all of it. A `busy` one runs the game, and is spared where others can serve. */
void ph_download_offer(ph_download *download, ph_peer *peer, bool busy);

typedef struct {
    size_t pieces, held_pieces, sources;
    uint64_t bytes, held_bytes;
} ph_download_progress;

ph_download_progress ph_download_describe(const ph_download *download);
/* Appends Nodera's bitmap. */
void ph_download_bitmap(const ph_download *download, ph_buf *out);
