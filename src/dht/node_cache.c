#include "dht/node_cache.h"

#include "base/log.h"
#include "os/file.h"
#include "os/home.h"

#define FILE_NAME "dht-nodes"
enum { FORMAT = 1, NODES_PER_FAMILY = 32, MAX_FILE_BYTES = 16 << 10 };

bool ph_dht_node_cache_load(const char *contacts, ph_dht_client *const *clients, size_t count) {
    char *path = ph_home_path(PH_HOME_STATE, FILE_NAME);
    ph_buf content = {0};
    ph_file_read(path, MAX_FILE_BYTES, &content, NULL);
    ph_reader in = ph_reader_of(content.data, content.len);
    bool fits = ph_read_be(&in, 1) == FORMAT && ph_bytes_equal(ph_read_sized(&in, 2), ph_text_bytes(contacts));
    while (fits && in.len && !in.failed) {
        ph_bytes id = ph_read_bytes(&in, PH_KRPC_ID_BYTES);
        ph_addr address = ph_read_addr(&in);
        for (size_t i = 0; i < count && !in.failed; i++)
            ph_dht_client_add(clients[i], &address, id.data);
    }
    ph_buf_free(&content);
    free(path);
    return fits;
}

void ph_dht_node_cache_put(ph_buf *out, const char *contacts, ph_dht_client *const *clients, size_t count) {
    uint8_t id[PH_KRPC_ID_BYTES];
    ph_addr address;
    ph_buf_put_be(out, 1, FORMAT);
    ph_buf_put_sized(out, 2, ph_text_bytes(contacts));
    for (size_t i = 0; i < count; i++) {
        for (size_t n = 0; n < NODES_PER_FAMILY && ph_dht_client_good_node(clients[i], n, &address, id); n++) {
            ph_buf_put(out, id, sizeof id);
            ph_buf_put_addr(out, &address);
        }
    }
}

void ph_dht_node_cache_save(ph_bytes content) {
    char *path = ph_home_path(PH_HOME_STATE, FILE_NAME);
    ph_error error;
    if (ph_file_replace(path, content, &error))
        ph_log("dht: %s", error.message);
    free(path);
}
