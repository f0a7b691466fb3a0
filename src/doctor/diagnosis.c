#include "doctor/diagnosis.h"

#include "base/event.h"

enum { FAR_MS = 100 };

typedef enum { UNKNOWN, NONE, CONE, SEQUENTIAL, RANDOM } nat;

static nat nat_of(const ph_examination *found) {
    if (found->outside_is_ours)
        return NONE;
    if (found->nat_probe.answers < 2)
        return UNKNOWN;
    return found->nat_probe.nat.kind == PH_NAT_CONE         ? CONE
           : found->nat_probe.nat.kind == PH_NAT_SEQUENTIAL ? SEQUENTIAL
                                                            : RANDOM;
}

static bool udp_is_blocked(const ph_examination *found) {
    return found->probed && !found->nat_probe.answers;
}

/* Behind a second NAT the router's own outside address is not the one that the internet sees. */
static bool mapping_helps(const ph_examination *found) {
    return ph_addr_is_public(&found->mapped) &&
           (!found->nat_probe.answers || found->nat_probe.nat.mapped.any.sa_family != AF_INET ||
            ph_addr_same_ip(&found->mapped, &found->nat_probe.nat.mapped));
}

PH_PRINTF(5, 6)
static void add_finding(json_t *list, const char *topic, const char *title, const char *state, const char *format,
                        ...) {
    va_list args;
    va_start(args, format);
    char *text = ph_vformat(format, args);
    va_end(args);
    json_array_append_new(
        list, json_pack("{ss ss ss so}", "topic", topic, "title", title, "state", state, "text", ph_json_text(text)));
    free(text);
}

static void find_server(json_t *list, const ph_examination *found) {
    if (!found->server)
        add_finding(list, "server", "Server", "unknown", "none is set");
    else if (!found->server_reachable)
        add_finding(list, "server", "Server", "bad", "%s cannot be reached: %s", found->server, found->server_failure);
    else
        add_finding(list, "server", "Server", found->server_rtt_ms < FAR_MS ? "good" : "poor", "%s is %.0f ms away",
                    found->server, found->server_rtt_ms);
}

static void find_dht(json_t *list, const ph_examination *found) {
    if (!found->dht_tried)
        add_finding(list, "dht", "DHT", "unknown", "%s",
                    found->server   ? "not tried, since a server is set"
                    : found->online ? "turned off"
                                    : "not tried");
    else if (!found->dht_nodes)
        add_finding(list, "dht", "DHT", "bad",
                    "no node answers: you are offline, or UDP or the first contacts are blocked");
    else
        add_finding(list, "dht", "DHT", found->dht_read ? "good" : "poor", "%zu nodes answered%s", found->dht_nodes,
                    found->dht_read ? ", so friends can find you with no server" : ", but slowly");
}

static void find_mapping(json_t *list, const ph_examination *found) {
    if (mapping_helps(found))
        add_finding(list, "port_mapping", "Port mapping", "good", "your router opens ports on request (%s)",
                    found->mapping_protocol);
    else if (found->mapping_protocol)
        add_finding(list, "port_mapping", "Port mapping", "poor",
                    "your router opens ports (%s), but another router stands behind it", found->mapping_protocol);
    else
        add_finding(list, "port_mapping", "Port mapping", found->mapping_tried ? "poor" : "unknown", "%s",
                    found->mapping_tried ? "your router offers neither UPnP nor NAT-PMP" : "not tried");
}

static void find_firewall(json_t *list, ph_firewall_verdict verdict) {
    static const char *const texts[][2] = {
        [PH_FIREWALL_ALLOWS] = {"good", "Windows lets friends reach Porthole"},
        [PH_FIREWALL_NO_RULE] = {"poor", "Windows has not been told to let friends reach Porthole on this network"},
        [PH_FIREWALL_BLOCKS] = {"bad", "Windows blocks friends from reaching Porthole on this network"},
    };
    if (verdict != PH_FIREWALL_UNKNOWN)
        add_finding(list, "firewall", "Firewall", texts[verdict][0], "%s", texts[verdict][1]);
}

static json_t *findings(const ph_examination *found) {
    static const char *const routers[][2] = {
        [UNKNOWN] = {"unknown", "telling its kind takes the DHT, or a server that answers by UDP on two ports"},
        [NONE] = {"good", "none: this machine has a public address"},
        [CONE] = {"good", "an ordinary one, which is easy to get through"},
        [SEQUENTIAL] = {"poor", "a strict one that counts its ports up, which can be predicted"},
        [RANDOM] = {"poor", "a strict one that picks its ports at random"},
    };
    char ip[PH_ADDR_TEXT_BYTES];
    json_t *list = json_array();
    find_server(list, found);
    find_dht(list, found);
    if (found->nat_probe.answers)
        add_finding(list, "udp", "UDP", "good", "works; others see you as %s",
                    ph_addr_ip_text(ip, &found->nat_probe.nat.mapped));
    else
        add_finding(list, "udp", "UDP", found->probed ? "bad" : "unknown", "%s",
                    found->probed      ? "blocked, here or in front of the server"
                    : found->dht_tried ? "nobody answered"
                                       : "there was nobody to ask");
    add_finding(list, "nat", "Router (NAT)", routers[nat_of(found)][0], "%s", routers[nat_of(found)][1]);
    if (ph_addr_is_set(&found->ipv6))
        add_finding(list, "ipv6", "IPv6", "good", "you have the public address %s", ph_addr_ip_text(ip, &found->ipv6));
    else
        add_finding(list, "ipv6", "IPv6", "poor", "you have no public address");
    find_mapping(list, found);
    find_firewall(list, found->firewall);
    return list;
}

static const char *expectation_by_dht(const ph_examination *found, bool open) {
    if (open || nat_of(found) == CONE)
        return "You need no server: with the code alone you should get a direct connection to anyone who has UDP.";
    if (nat_of(found) == SEQUENTIAL)
        return "With the code alone you should reach most friends, after some seconds. For the rest, a third player "
               "passes the game on.";
    if (nat_of(found) == RANDOM && found->port_search)
        return "With the code alone you should reach friends with ordinary routers, after some seconds. For the rest, "
               "one of those passes the game on.";
    return "Friends can find you with the code alone, but some may not get through to you.";
}

static const char *expectation(const ph_examination *found) {
    bool open = (nat_of(found) == NONE || mapping_helps(found)) && found->firewall != PH_FIREWALL_NO_RULE;
    if (!found->online)
        return "This machine is on no network, so only its own users can play together.";
    if (udp_is_blocked(found))
        return "Games will work, but go through the server, with more lag.";
    if (found->server && !found->server_reachable)
        return "Nobody can host or join at this server until it can be reached.";
    if (found->firewall == PH_FIREWALL_BLOCKS)
        return "You can join games, but if friends cannot reach one that you host, Windows' firewall is the likely "
               "cause.";
    if (found->dht_nodes)
        return expectation_by_dht(found, open);
    if (!found->server)
        return open && !found->dht_tried
                   ? "You can host with no server, and friends anywhere can join."
                   : "With no server, only people on your own network are sure to reach a game that you host.";
    if (open || nat_of(found) == CONE)
        return "You should get a direct connection to anyone who has UDP.";
    if (nat_of(found) == SEQUENTIAL)
        return "You should get a direct connection to most friends; the rest go through the server.";
    if (nat_of(found) == RANDOM && found->port_search)
        return "You should get a direct connection, after some seconds, to friends with ordinary routers; the rest go "
               "through the server.";
    return "Games will work, but some connections may go through the server, with more lag.";
}

static void add_advice(json_t *report, const ph_examination *found) {
    bool strict = nat_of(found) >= SEQUENTIAL && !mapping_helps(found);
    const struct {
        bool applies;
        const char *reason, *text;
    } all[] = {
        {found->firewall >= PH_FIREWALL_NO_RULE, "firewall",
         "Search Windows' settings for \"Allow an app through Windows Firewall\", and tick Porthole for private and "
         "public networks. That takes an administrator."},
        {found->dht_tried && !found->dht_nodes, "allow_udp",
         "Allow outgoing UDP in your firewall, or try another network."},
        {!found->server && (!found->dht_nodes || strict), "name_server",
         "Name a server, to play with anyone from any network."},
        {found->server && !found->server_reachable, "check_server",
         "Check the server's address, that it runs, and that its TCP port is open."},
        {udp_is_blocked(found), "allow_udp",
         "Allow outgoing UDP in your firewall, open the server's UDP port, or try another network."},
        {strict && !found->mapping_protocol, "port_mapping", "Turn on UPnP or NAT-PMP in your router's settings."},
        {strict && found->mapping_protocol, "double_nat",
         "Put the outer router into bridge mode, or ask your provider for a public address."},
        {strict && !ph_addr_is_set(&found->ipv6), "ipv6",
         "Turn on IPv6 if your provider has it: it passes by the router's translation."},
        {nat_of(found) == RANDOM && !found->port_search, "port_search", "Turn the port search on."},
        {found->server_reachable && found->server_rtt_ms >= FAR_MS, "nearer_server",
         "A nearer server would cut the lag of connections that go through it."},
    };
    json_t *texts = json_array(), *reasons = json_array();
    for (size_t i = 0; i < PH_COUNT(all); i++) {
        if (all[i].applies) {
            json_array_append_new(texts, json_string(all[i].text));
            json_array_append_new(reasons, json_string(all[i].reason));
        }
    }
    json_object_set_new(report, "advice", texts);
    json_object_set_new(report, "advice_reasons", reasons);
}

static json_t *ip_json(const ph_addr *addr) {
    char ip[PH_ADDR_TEXT_BYTES];
    return ph_addr_is_set(addr) ? json_string(ph_addr_ip_text(ip, addr)) : json_null();
}

json_t *ph_diagnose(const ph_examination *found) {
    static const char *const kinds[] = {"unknown", "none", "cone", "sequential", "random"};
    json_t *server = json_null();
    if (found->server)
        server = json_pack("{ss sb so}", "name", found->server, "reachable", found->server_reachable, "rtt_ms",
                           found->server_reachable ? json_real(found->server_rtt_ms) : json_null());
    json_t *report =
        json_pack("{ss so so so ss? so so s[s] so}", "nat", kinds[nat_of(found)], "udp",
                  found->probed ? json_boolean(found->nat_probe.answers) : json_null(), "outside",
                  ip_json(&found->nat_probe.nat.mapped), "ipv6", ip_json(&found->ipv6), "port_mapping",
                  found->mapping_protocol, "server", server, "findings", findings(found), "expect", expectation(found),
                  "dht", found->dht_tried ? json_boolean(found->dht_nodes) : json_null());
    add_advice(report, found);
    return report;
}
