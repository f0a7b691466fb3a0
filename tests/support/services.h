/* Signed requests for tests of the tracker and the rendezvous. A number stands for a peer, with a key of its own. */
#pragma once

#include "server/service/settings.h"
#include "support/vectors.h"

/* Within the recordings. */
#define RECORDED_MS 1798217164591ULL

ph_keypair numbered_key(uint32_t number);
/* Not one that its key certifies, as with stock peers. */
ph_node_id numbered_id(uint32_t number);
/* 32 bytes. It lasts until the next call. */
ph_bytes numbered_world(uint32_t number);
ph_addr test_addr(const char *text);

/* A recorded line's frame, without its length. */
ph_bytes recorded_frame(const json_t *line);
/* Fails unless the frame decodes. It lasts until the next call. */
const ph_message *decoded(ph_bytes frame);

#define assert_text_equal(bytes, text) assert_bytes_equal(bytes, ph_text_bytes(text))
