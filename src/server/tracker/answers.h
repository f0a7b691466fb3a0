/* A tracker's answers about one world. `world` is NULL for one that it does not know. */
#pragma once

#include "server/service/peer_table.h"

/* However large `sample_size` is; and the peers in a list of routes. */
#define PH_MAX_SAMPLE 256

void ph_answer_peers(ph_buf *out, ph_bytes id, ph_group *world, const ph_service_settings *settings, uint64_t now_ms);
void ph_answer_routes(ph_buf *out, ph_bytes id, ph_group *world, const ph_service_settings *settings, uint64_t now_ms);
