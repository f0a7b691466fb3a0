/* Fetches one version whose head is in the store, layer by layer, and records it as whole. */
#pragma once

#include "swarm/swarm.h"
#include "world/head.h"

typedef struct ph_fetch ph_fetch;

typedef struct {
    /* A layer's download has begun: ph_download_offer its holders. */
    void (*begun)(void *context, ph_download *download);
    /* Once, from the loop; the fetch must still be closed, which this may do. */
    void (*done)(void *context, uint64_t fetched_bytes, const ph_error *error);
} ph_fetch_callbacks;

ph_fetch *ph_fetch_start(uv_loop_t *loop, ph_swarm *swarm, const ph_head *head, const ph_fetch_callbacks *callbacks,
                         void *context);
/* NULL is fine. */
void ph_fetch_close(ph_fetch *fetch);
/* The download that is under way, or NULL; with `pieces_only`, only if it is that of the last layer. */
ph_download *ph_fetch_download(const ph_fetch *fetch, bool pieces_only);
