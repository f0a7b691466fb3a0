#include "mesh/placement.h"

#include "base/text.h"
#include "mesh/election.h"

static int64_t score(uint64_t world, const ph_node_id *id) {
    return (int64_t)ph_mix_values((uint64_t[]){world, ph_mix_id(id)}, 2);
}

bool ph_is_placed(const uint8_t world[PH_HASH_BYTES], const ph_eligible *peers, size_t count, const ph_eligible *peer) {
    char hex[2 * PH_HASH_BYTES + 1];
    uint64_t key = ph_mix_text(ph_text_bytes(ph_hex(hex, world, PH_HASH_BYTES)));
    int64_t own = score(key, &peer->id);
    size_t ahead = 0;
    for (const ph_eligible *other = peers; other < peers + count; other++) {
        int64_t theirs = score(key, &other->id);
        ahead +=
            !other->full_archive && (theirs > own || (theirs == own && ph_node_id_compare(&other->id, &peer->id) < 0));
    }
    return peer->full_archive || ahead < PH_PLACEMENT_COPIES;
}
