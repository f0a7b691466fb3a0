/* Good DHT nodes, kept between runs so that the first contacts are seldom needed. Losing the file costs only time. */
#pragma once

#include "dht/client.h"

/* Gives the clients the nodes that were found from those first contacts, and so in the same DHT. False if none were. */
bool ph_dht_node_cache_load(const char *contacts, ph_dht_client *const *clients, size_t count);
/* The file's content. */
void ph_dht_node_cache_put(ph_buf *out, const char *contacts, ph_dht_client *const *clients, size_t count);
/* Blocks. Safe on any thread. */
void ph_dht_node_cache_save(ph_bytes content);
