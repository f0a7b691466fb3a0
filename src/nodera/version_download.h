/* Brings the pieces of one manifest into the store, where it is noted as partly held. */
#pragma once

#include "nodera/seeder_search.h"
#include "world/worker.h"

typedef struct ph_version_download ph_version_download;

typedef struct {
    ph_hash world;
    ph_bytes manifest; /* one that decodes; copied */
    /* Those of other versions that stock peers have offered, the oldest first. A stock replica serves a piece that it
     * has reused only under the root with which it first came. They must outlive the download, as must the next two. */
    const ph_manifest *others;
    size_t other_count;
    ph_seeder_search *seeders;
    ph_worker *worker; /* close it before the download */
    uint64_t stall_ms;
    /* Once, from the loop. It may close the download. */
    void (*done)(void *context, uint64_t fetched_bytes, const ph_error *error);
    void *context;
} ph_version_download_config;

ph_version_download *ph_version_download_start(ph_nodera_node *node, const ph_version_download_config *config);
/* NULL is fine. */
void ph_version_download_close(ph_version_download *download);

ph_download_progress ph_version_download_describe(const ph_version_download *download);
/* Appends Nodera's bitmap. False, with nothing appended, while that is not known. */
bool ph_version_download_bitmap(const ph_version_download *download, ph_buf *out);
