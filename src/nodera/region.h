/* Nodera's region snapshots, and the chunk index by which a manifest of version 2 describes one. No I/O. */
#pragma once

#include "base/error.h"
#include "world/manifest.h"

/* A region has 64 columns, which come to 25 MiB where no section of any is uniform. */
#define PH_REGION_MAX_BYTES (64 << 20)
#define PH_REGION_MAX_COLUMNS 1024

/* Who changes a column, and when. Stock peers merge two snapshots by these. */
typedef struct {
    ph_node_id node;
    uint64_t unix_ms;
} ph_region_writer;

/* Appends the snapshot's manifest, cut as Nodera cuts it: the header, each column, and the rest. A column that is as in
 * `previous`, the region's last manifest, keeps its stamp; with none, the stamps follow from the snapshot's tick. */
int ph_region_describe(ph_buf *out, ph_bytes snapshot, ph_bytes previous, const ph_region_writer *writer,
                       ph_error *error);
/* False if it does not begin as a snapshot does. */
bool ph_region_lane(ph_bytes snapshot, char lane[PH_LANE_NAME_BYTES]);

/* The root of a decoded manifest's chunk index. False if it has none, or one that a stock peer would refuse. */
bool ph_region_index_root(const ph_manifest *manifest, ph_hash *root);
/* Whether the snapshot is of the manifest's region, and has its state root and its index root. */
bool ph_region_matches(const ph_manifest *manifest, ph_bytes snapshot);
