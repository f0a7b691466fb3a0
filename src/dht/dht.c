#include "dht/dht.h"

#include "base/log.h"
#include "base/text.h"
#include "dht/node_cache.h"
#include "io/blocking.h"
#include "io/resolve.h"
#include "io/timer.h"

#define BUILT_IN_CONTACTS                                                                                              \
    "router.bittorrent.com:6881,dht.transmissionbt.com:6881,dht.libtorrent.org:25401,router.utorrent.com:6881"

enum {
    USUAL_PORT = 6881,
    CACHE_PATIENCE_MS = 600, /* for remembered nodes, before the first contacts are looked up */
    RESOLVE_AGAIN_MS = 3000, /* after a failure, as with no network yet */
    NAME_LASTS_MS = 300000,
    SAVE_EVERY_MS = 1800000,
    WORKS_MS = 10000, /* a family that has answered this lately */
};

typedef struct {
    ph_dht *dht;
    char host[PH_HOST_BYTES];
    uint16_t port;
    ph_resolve *resolve;
    bool was_looked_up;
    uint64_t due_ms;
} contact;

enum { V4, V6, FAMILIES };

struct ph_dht {
    uv_loop_t *loop;
    ph_dht_config config;
    char *contacts_text;
    contact contacts[PH_DHT_MAX_CONTACTS];
    size_t contact_count;
    ph_dht_client *clients[FAMILIES];
    ph_timer *timer;
    bool eager;
    ph_blocking *saving;
    uint64_t save_ms;
};

bool ph_dht_is_off(const char *contacts) {
    char *copy = ph_strdup(contacts);
    bool on, off = ph_text_bool(ph_text_trim(copy), &on) && !on;
    free(copy);
    return off;
}

/* 0 if it is malformed. */
static size_t parse_contacts(const char *text, contact out[PH_DHT_MAX_CONTACTS]) {
    char *copy = ph_strdup(text), *rest;
    bool on, is_default = !*ph_text_trim(copy) || ph_text_bool(ph_text_trim(copy), &on);
    free(copy);
    copy = ph_strdup(is_default ? BUILT_IN_CONTACTS : text);
    size_t count = 0;
    bool valid = true;
    for (char *each = strtok_r(copy, ", \t\r\n", &rest); each && valid; each = strtok_r(NULL, ", \t\r\n", &rest)) {
        contact parsed = {.port = USUAL_PORT};
        valid = count < PH_DHT_MAX_CONTACTS && ph_host_port_split(each, parsed.host, &parsed.port) && parsed.port;
        if (valid)
            out[count++] = parsed;
    }
    free(copy);
    return valid ? count : 0;
}

int ph_dht_check_contacts(const char *contacts, ph_error *error) {
    contact parsed[PH_DHT_MAX_CONTACTS];
    return strlen(contacts) < PH_DHT_CONTACTS_BYTES && parse_contacts(contacts, parsed)
               ? 0
               : ph_fail(error, PH_ERR_USAGE,
                         "The DHT's first contacts are \"off\", or up to %d of HOST:PORT with commas between them, and "
                         "not \"%.200s\".",
                         PH_DHT_MAX_CONTACTS, contacts);
}

static void on_resolved(void *context, const ph_addr *addrs, size_t count, int status) {
    contact *c = context;
    c->resolve = NULL;
    c->due_ms = uv_now(c->dht->loop) + (status ? RESOLVE_AGAIN_MS : NAME_LASTS_MS);
    if (status)
        ph_log("dht: cannot find %s: %s", c->host, uv_strerror(status));
    for (size_t i = 0; !status && i < count; i++)
        ph_dht_client_add(c->dht->clients[addrs[i].any.sa_family == AF_INET6], &addrs[i], NULL);
    ph_timer_after(c->dht->timer, 0);
}

static void save(void *data) {
    ph_dht_node_cache_save(ph_buf_bytes(data));
}

static void release(void *data) {
    ph_buf_free(data);
}

static void on_saved(void *context, void *data PH_UNUSED) {
    ((ph_dht *)context)->saving = NULL;
}

static void save_nodes(ph_dht *dht) {
    ph_buf content = {0};
    ph_dht_node_cache_put(&content, dht->contacts_text, dht->clients, FAMILIES);
    ph_blocking_task task = {.work = save, .done = on_saved, .release = release, .context = dht};
    dht->saving = ph_blocking_start(dht->loop, &task, &content, sizeof content);
    dht->save_ms = uv_now(dht->loop) + SAVE_EVERY_MS;
}

static void tend(void *context) {
    ph_dht *dht = context;
    uint64_t now_ms = uv_now(dht->loop), v4_ms = ph_dht_client_status(dht->clients[V4]).answered_ms;
    ph_dht_pace pace = dht->eager ? PH_DHT_EAGER : PH_DHT_IDLE;
    uint64_t due_ms = ph_dht_client_poll(dht->clients[V4], pace, now_ms);
    if (!dht->eager && v4_ms && now_ms - v4_ms < WORKS_MS)
        pace = PH_DHT_SPARE;
    uint64_t v6_due_ms = ph_dht_client_poll(dht->clients[V6], pace, now_ms);
    ph_timer_at(dht->timer, PH_MIN(due_ms, v6_due_ms));

    ph_dht_status status = ph_dht_describe(dht);
    bool one_wants_contacts =
        ph_dht_client_status(dht->clients[V4]).wants_contacts || ph_dht_client_status(dht->clients[V6]).wants_contacts;
    for (contact *c = dht->contacts; c < dht->contacts + dht->contact_count; c++) {
        /* One family's lack of nodes is worth a single look-up, since that family may have no network at all. */
        bool wanted = status.wants_contacts || (one_wants_contacts && !c->was_looked_up);
        if (wanted && !c->resolve && now_ms >= c->due_ms) {
            c->was_looked_up = true;
            c->resolve = ph_resolve_new(dht->loop, c->host, c->port, on_resolved, c);
        }
    }
    if (status.has_read && !status.wants_contacts && !dht->saving && now_ms >= dht->save_ms)
        save_nodes(dht);
}

ph_dht *ph_dht_new(uv_loop_t *loop, const ph_dht_config *config) {
    ph_dht *dht = ph_alloc(sizeof *dht);
    dht->loop = loop;
    dht->config = *config;
    dht->config.contacts = dht->contacts_text = ph_strdup(config->contacts);
    dht->eager = true;
    dht->clients[V4] = ph_dht_client_new(AF_INET, config->keypair, config->calls, config->context);
    dht->clients[V6] = ph_dht_client_new(AF_INET6, config->keypair, config->calls, config->context);
    bool remembers = ph_dht_node_cache_load(config->contacts, dht->clients, FAMILIES);
    dht->contact_count = parse_contacts(config->contacts, dht->contacts);
    for (contact *c = dht->contacts; c < dht->contacts + dht->contact_count; c++) {
        c->dht = dht;
        c->due_ms = remembers ? uv_now(loop) + CACHE_PATIENCE_MS : 0;
    }
    dht->timer = ph_timer_new(loop, tend, dht);
    ph_timer_after(dht->timer, 0);
    return dht;
}

void ph_dht_close(ph_dht *dht) {
    if (!dht)
        return;
    for (size_t i = 0; i < FAMILIES; i++) {
        ph_dht_client_flush(dht->clients[i], uv_now(dht->loop));
        ph_dht_client_free(dht->clients[i]);
    }
    for (size_t i = 0; i < dht->contact_count; i++)
        ph_resolve_close(dht->contacts[i].resolve);
    ph_blocking_close(dht->saving);
    ph_timer_close(dht->timer);
    free(dht->contacts_text);
    free(dht);
}

void ph_dht_receive(ph_dht *dht, const ph_addr *from, ph_bytes datagram) {
    if (!ph_dht_client_receive(dht->clients[from->any.sa_family == AF_INET6], from, datagram, uv_now(dht->loop)))
        return;
    dht->config.answered(dht->config.context);
    ph_timer_after(dht->timer, 0);
}

void ph_dht_set_eager(ph_dht *dht, bool eager) {
    if (eager && !dht->eager)
        ph_timer_after(dht->timer, 0);
    dht->eager = eager;
}

void ph_dht_hurry(ph_dht *dht) {
    for (size_t i = 0; i < FAMILIES; i++)
        ph_dht_client_hurry(dht->clients[i]);
    ph_timer_after(dht->timer, 0);
}

ph_dht_status ph_dht_describe(const ph_dht *dht) {
    ph_dht_status both = ph_dht_client_status(dht->clients[V4]), v6 = ph_dht_client_status(dht->clients[V6]);
    /* Most rooms are in IPv4's DHT alone, so IPv6's word that there is nothing counts only where that is silent. */
    both.has_read |= v6.has_read && !both.answered_ms;
    both.answered_ms = PH_MAX(both.answered_ms, v6.answered_ms);
    both.good_nodes += v6.good_nodes;
    both.has_written |= v6.has_written;
    both.wants_contacts &= v6.wants_contacts;
    return both;
}

size_t ph_dht_witnesses(ph_dht *dht, ph_addr *out, size_t most) {
    return ph_dht_client_witnesses(dht->clients[V4], out, most, uv_now(dht->loop));
}
