#include "os/socket_table.h"

#include "os/interfaces.h"
#include "os/socket_list.h"

#include <uv.h>

enum {
    FIRST_EPHEMERAL_PORT = 32768, /* Linux's; the other systems start higher */
    PLAYING_DATAGRAMS_PER_S = 5,  /* an idle player sends ten or more, and an idle machine receives about one */
};

static bool waits_on(const ph_socket_entry *entry, uint16_t port) {
    return entry->state == PH_SOCKET_WAITING && ph_addr_port(&entry->local) == port;
}

static int rank(const ph_addr *address) {
    if (!ph_addr_is_set(address))
        return 0;
    return !ph_addr_is_loopback(address) ? 1 : address->any.sa_family == AF_INET6 ? 2 : 3;
}

ph_addr ph_socket_table_find(bool udp, uint16_t port) {
    ph_addr best = {0};
    ph_socket_list list = {0};
    ph_socket_list_read(udp, port, &list);
    for (size_t i = 0; i < list.count; i++) {
        const ph_socket_entry *entry = &list.items[i];
        ph_addr way = ph_addr_is_wildcard(&entry->local) ? ph_addr_loopback(entry->v6_only ? AF_INET6 : AF_INET, port)
                                                         : entry->local;
        if (waits_on(entry, port) && rank(&way) > rank(&best))
            best = way;
    }
    free(list.items);
    return best;
}

static ph_socket_entry *find_server(const ph_socket_list *list, uint16_t port) {
    for (size_t i = 0; i < list->count; i++)
        if (waits_on(&list->items[i], port))
            return &list->items[i];
    return NULL;
}

static int64_t owner_of(ph_socket_entry *entry) {
    ph_socket_list_find_owners(&(ph_socket_list){entry, 1}, 0);
    return entry->owner;
}

int64_t ph_socket_table_owner(bool udp, uint16_t port) {
    ph_socket_list list = {0};
    ph_socket_list_read(udp, port, &list);
    ph_socket_entry *server = find_server(&list, port);
    int64_t owner = server ? owner_of(server) : 0;
    free(list.items);
    return owner;
}

typedef struct {
    ph_client_watch *watch;
    uint16_t port;
    ph_socket_list list;
    bool knows_owners;
} look;

/* Owners are sought only when they matter, and the server's only once. */
static bool is_ours_or_servers(look *l, const ph_socket_entry *entry) {
    if (!l->knows_owners) {
        l->knows_owners = true;
        ph_socket_entry *server = find_server(&l->list, l->port);
        if (server && (server->owner || server->key != l->watch->server_key)) {
            l->watch->server_key = server->key;
            l->watch->server = owner_of(server);
        }
        ph_socket_list_find_owners(&l->list, uv_os_getpid());
        if (l->watch->server)
            ph_socket_list_find_owners(&l->list, l->watch->server);
    }
    return entry->owner && (entry->owner == uv_os_getpid() || entry->owner == l->watch->server);
}

/* The client's address, if the entry is either end of a connection to the port that is not a guest's. */
static const ph_addr *client_of(const look *l, const ph_socket_entry *entry) {
    if (entry->state == PH_SOCKET_WAITING)
        return NULL;
    const ph_addr *client = NULL;
    if (ph_addr_port(&entry->local) == l->port)
        client = &entry->peer;
    else if (ph_addr_port(&entry->peer) == l->port &&
             (ph_addr_is_loopback(&entry->peer) || ph_addr_same_ip(&entry->peer, &entry->local)))
        client = &entry->local;
    bool is_guest =
        client && client->any.sa_family == AF_INET && ph_addr_is_loopback(client) && ph_addr_ip(client).data[1] != 0;
    return is_guest ? NULL : client;
}

static bool is_stranger(look *l, const ph_addr *client) {
    for (size_t i = 0; i < l->list.count; i++) {
        const ph_socket_entry *entry = &l->list.items[i];
        bool is_its =
            ph_addr_equal(&entry->local, client) ||
            (waits_on(entry, ph_addr_port(client)) && ph_addr_is_wildcard(&entry->local) && ph_interfaces_have(client));
        if (is_its && is_ours_or_servers(l, entry))
            return false;
    }
    return true;
}

static uint64_t visit_of(const ph_addr *client) {
    ph_bytes ip = ph_addr_ip(client);
    return ph_load_be(ip.data + ip.len - 4, 4) << 16 | ph_addr_port(client);
}

static bool is_among(uint64_t visit, const uint64_t *visits, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (visits[i] == visit)
            return true;
    return false;
}

/* A connection that has ended lingers for a minute with no owner, so it counts only if no look has seen it before. */
static bool has_connection(look *l) {
    const ph_client_watch before = *l->watch;
    ph_client_watch *watch = l->watch;
    bool found = false;
    watch->visit_count = 0;
    for (size_t i = 0; i < l->list.count; i++) {
        const ph_addr *client = client_of(l, &l->list.items[i]);
        if (!client)
            continue;
        uint64_t visit = visit_of(client);
        if (l->list.items[i].state == PH_SOCKET_CONNECTED ||
            (before.looked_ns && !is_among(visit, before.visits, before.visit_count)))
            found = found || is_stranger(l, client);
        if (watch->visit_count < PH_COUNT(watch->visits) && !is_among(visit, watch->visits, watch->visit_count))
            watch->visits[watch->visit_count++] = visit;
    }
    return found;
}

/* Since the last look. Where that is not known, as many as anyone could want. */
static double foreign_datagrams_per_s(ph_client_watch *watch, uint64_t now_ns) {
    uint64_t before = watch->datagrams;
    if (!ph_socket_list_foreign_datagrams(&watch->datagrams))
        return PLAYING_DATAGRAMS_PER_S;
    if (!watch->looked_ns || watch->datagrams <= before)
        return 0;
    return (double)(watch->datagrams - before) * 1e9 / (double)(now_ns - watch->looked_ns + 1);
}

static bool may_have_unseen_client(look *l, double datagrams_per_s) {
    if (datagrams_per_s <= 0 || !find_server(&l->list, l->port))
        return false;
    for (size_t i = 0; i < l->list.count; i++) {
        const ph_socket_entry *entry = &l->list.items[i];
        if (waits_on(entry, l->port)
                ? !ph_addr_is_loopback(&entry->local) && datagrams_per_s >= PLAYING_DATAGRAMS_PER_S
                : entry->state == PH_SOCKET_WAITING && ph_addr_port(&entry->local) >= FIRST_EPHEMERAL_PORT &&
                      !entry->is_foreign && !is_ours_or_servers(l, entry))
            return true;
    }
    return false;
}

ph_port_clients ph_socket_table_clients(ph_client_watch *watch, bool udp, uint16_t port) {
    look l = {.watch = watch, .port = port};
    uint64_t now_ns = uv_hrtime();
    double datagrams_per_s = udp ? foreign_datagrams_per_s(watch, now_ns) : 0;
    ph_port_clients clients = !ph_socket_list_read(udp, 0, &l.list)         ? PH_CLIENTS_MAYBE
                              : has_connection(&l)                          ? PH_CLIENTS_SOME
                              : may_have_unseen_client(&l, datagrams_per_s) ? PH_CLIENTS_MAYBE
                                                                            : PH_CLIENTS_NONE;
    watch->looked_ns = now_ns;
    free(l.list.items);
    return clients;
}
