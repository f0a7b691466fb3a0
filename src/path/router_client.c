#include "path/router_client.h"

#include "base/log.h"
#include "base/text.h"
#include "os/socket.h"
#include "os/socket_table.h"

#include <miniupnpc/miniupnpc.h>
#include <miniupnpc/miniwget.h>
#include <miniupnpc/upnpcommands.h>
#include <natpmp.h>
#include <sodium.h>
#include <stdio.h>

#define DESCRIPTION "Porthole"

enum {
    LEASE_S = 600,        /* what a killed process leaves on the router is gone after this */
    SEARCH_MS = 1000,     /* the least that UPnP allows devices to answer in */
    SEARCH_TTL = 2,       /* UPnP's default */
    PMP_SEARCH_TRIES = 1, /* 250 ms */
    PMP_TRIES = 3,        /* 1.75 s */
    PORT_TRIES = 4,
    MAX_LISTED = 256, /* more than a home router's table holds */
    UPNP_ONLY_PERMANENT_LEASES = 725,
};

typedef enum { UDP, TCP } transport;

struct ph_router_client {
    uint16_t port;
    int transports;     /* how many of UDP and TCP, in that order, to map */
    uint16_t mapped[2]; /* the outside port that each holds, or 0 */
    bool upnp, swept;
    in_addr_t router;
    struct UPNPUrls urls;
    struct IGDdatas description;
    char own_ip[64];
};

static bool default_router(in_addr_t *router) {
    natpmp_t pmp;
    bool found = initnatpmp(&pmp, 0, 0) == 0;
    *router = pmp.gateway;
    closenatpmp(&pmp);
    return found;
}

/* With `protocol` 0, asks for the outside address. */
static bool pmp_ask(const ph_router_client *gateway, int protocol, uint16_t outside_port, uint32_t lease_s, int tries,
                    natpmpresp_t *response) {
    natpmp_t pmp;
    int status = initnatpmp(&pmp, 1, gateway->router);
    if (!status)
        status = protocol ? sendnewportmappingrequest(&pmp, protocol, gateway->port, outside_port, lease_s)
                          : sendpublicaddressrequest(&pmp);
    for (status = status < 0 ? status : NATPMP_TRYAGAIN; status == NATPMP_TRYAGAIN && tries > 0; tries--) {
        struct timeval left;
        getnatpmprequesttimeout(&pmp, &left);
        int left_ms = (int)PH_MAX(0, left.tv_sec * 1000 + left.tv_usec / 1000) + 1;
        if (ph_socket_await((uv_os_sock_t)pmp.s, left_ms) || tries > 1)
            status = readnatpmpresponseorretry(&pmp, response);
    }
    closenatpmp(&pmp);
    return status == 0 && response->type == protocol;
}

static bool upnp_find(ph_router_client *gateway) {
    /* Routers of the second version answer to the first too. */
    struct UPNPDev *devices = upnpDiscoverDevice("urn:schemas-upnp-org:device:InternetGatewayDevice:1", SEARCH_MS, NULL,
                                                 "", UPNP_LOCAL_PORT_ANY, 0, SEARCH_TTL, NULL);
#if MINIUPNPC_API_VERSION >= 18
    UPNP_GetValidIGD(devices, &gateway->urls, &gateway->description, gateway->own_ip, sizeof gateway->own_ip, NULL, 0);
#else
    UPNP_GetValidIGD(devices, &gateway->urls, &gateway->description, gateway->own_ip, sizeof gateway->own_ip);
#endif
    freeUPNPDevlist(devices);
    gateway->upnp = true;
    /* Not by its verdict: that calls a router with a private outside address disconnected. */
    return gateway->urls.controlURL && *gateway->description.first.servicetype;
}

ph_router_client *ph_router_client_find(uint16_t port, bool tcp_too, bool upnp_only) {
    ph_router_client *gateway = ph_alloc(sizeof *gateway);
    gateway->port = port;
    gateway->transports = tcp_too ? 2 : 1;
    natpmpresp_t response;
    if (default_router(&gateway->router) &&
        ((!upnp_only && pmp_ask(gateway, 0, 0, 0, PMP_SEARCH_TRIES, &response)) || upnp_find(gateway)))
        return gateway;
    ph_router_client_free(gateway);
    return NULL;
}

/* A UPnP request names our address, which changes with a move from cable to Wi-Fi under the same router. */
static bool upnp_learn_own_ip(ph_router_client *gateway) {
    int len;
    void *page = miniwget_getaddr(gateway->urls.rootdescURL, &len, gateway->own_ip, sizeof gateway->own_ip, 0, NULL);
    bool answered = page != NULL;
    free(page);
    return answered;
}

static bool ask_outside_ip(const ph_router_client *gateway, ph_addr *outside) {
    natpmpresp_t response;
    char text[64] = "";
    *outside = (ph_addr){0};
    if (gateway->upnp &&
        UPNP_GetExternalIPAddress(gateway->urls.controlURL, gateway->description.first.servicetype, text) == 0)
        ph_addr_parse(outside, text, 0);
    else if (!gateway->upnp && pmp_ask(gateway, 0, 0, 0, PMP_TRIES, &response))
        *outside = ph_addr_of((ph_bytes){(const uint8_t *)&response.pnu.publicaddress.addr, 4}, 0);
    return ph_addr_is_set(outside) && ph_addr_is_unicast(outside) && !ph_addr_is_loopback(outside);
}

/* Adds a mapping, or with a lease of 0 removes it. Returns the lease granted; NAT-PMP may also change *outside_port. */
static uint32_t request(const ph_router_client *gateway, transport which, uint16_t *outside_port, uint32_t lease_s) {
    if (!gateway->upnp) {
        natpmpresp_t response;
        if (!pmp_ask(gateway, which == TCP ? NATPMP_PROTOCOL_TCP : NATPMP_PROTOCOL_UDP, lease_s ? *outside_port : 0,
                     lease_s, PMP_TRIES, &response))
            return 0;
        *outside_port = response.pnu.newportmapping.mappedpublicport;
        return *outside_port ? response.pnu.newportmapping.lifetime : 0;
    }
    const char *url = gateway->urls.controlURL, *service = gateway->description.first.servicetype;
    const char *name = which == TCP ? "TCP" : "UDP";
    char outside[8], inside[8], lease[12];
    snprintf(outside, sizeof outside, "%u", *outside_port);
    snprintf(inside, sizeof inside, "%u", gateway->port);
    snprintf(lease, sizeof lease, "%u", lease_s);
    if (!lease_s) {
        UPNP_DeletePortMapping(url, service, outside, name, NULL);
        return 0;
    }
    int status = UPNP_AddPortMapping(url, service, outside, inside, gateway->own_ip, DESCRIPTION, name, NULL, lease);
    if (status == UPNP_ONLY_PERMANENT_LEASES)
        status = UPNP_AddPortMapping(url, service, outside, inside, gateway->own_ip, DESCRIPTION, name, NULL, "0");
    if (status)
        ph_log("portmap: the router answers UPnP error %d for %s port %s", status, name, outside);
    return status ? 0 : lease_s;
}

static void unmap(ph_router_client *gateway) {
    for (int which = UDP; which < gateway->transports; which++) {
        if (gateway->mapped[which])
            request(gateway, which, &gateway->mapped[which], 0);
        gateway->mapped[which] = 0;
    }
}

/* Maps every transport to one outside port, or none of them. */
static uint32_t map_at(ph_router_client *gateway, uint16_t outside_port) {
    uint32_t lease_s = LEASE_S;
    for (int which = UDP; which < gateway->transports && lease_s; which++) {
        uint32_t granted_s = request(gateway, which, &outside_port, LEASE_S);
        gateway->mapped[which] = granted_s ? outside_port : 0; /* after a refusal the port may be someone else's */
        lease_s = outside_port == gateway->mapped[UDP] ? PH_MIN(lease_s, granted_s) : 0;
    }
    if (!lease_s)
        unmap(gateway);
    return lease_s;
}

uint32_t ph_router_client_map(ph_router_client *gateway, ph_addr *outside) {
    enum { FIRST_DYNAMIC_PORT = 49152 };
    in_addr_t router;
    if (!default_router(&router) || router != gateway->router || (gateway->upnp && !upnp_learn_own_ip(gateway)) ||
        !ask_outside_ip(gateway, outside)) {
        memset(gateway->mapped, 0, sizeof gateway->mapped); /* out of reach: left to lapse */
        return 0;
    }
    uint32_t lease_s = map_at(gateway, gateway->mapped[UDP] ? gateway->mapped[UDP] : gateway->port);
    for (int tries = 1; !lease_s && tries < PORT_TRIES; tries++)
        lease_s = map_at(gateway, (uint16_t)(FIRST_DYNAMIC_PORT + randombytes_uniform(65536 - FIRST_DYNAMIC_PORT)));
    *outside = ph_addr_with_port(outside, gateway->mapped[UDP]);
    return lease_s;
}

void ph_router_client_sweep(ph_router_client *gateway) {
    if (!gateway || !gateway->upnp || gateway->swept)
        return;
    gateway->swept = true;
    const char *url = gateway->urls.controlURL, *service = gateway->description.first.servicetype;
    for (int asked = 0, index = 0; asked < MAX_LISTED; asked++) {
        /* The sizes are the library's. */
        char number[12], outside[6] = "", client[16] = "", inside[6] = "", protocol[4] = "", description[80] = "";
        char enabled[4], remote[64], lease[16];
        uint64_t port;
        snprintf(number, sizeof number, "%d", index);
        if (UPNP_GetGenericPortMappingEntry(url, service, number, outside, client, inside, protocol, description,
                                            enabled, remote, lease))
            return;
        bool is_ours = strcmp(description, DESCRIPTION) == 0 && strcmp(client, gateway->own_ip) == 0 &&
                       ph_text_number(inside, UINT16_MAX, &port);
        ph_addr server = is_ours ? ph_socket_table_find(strcmp(protocol, "UDP") == 0, (uint16_t)port) : (ph_addr){0};
        /* The entries after a deleted one move up. */
        if (is_ours && !ph_addr_is_set(&server) && port != gateway->port &&
            UPNP_DeletePortMapping(url, service, outside, protocol, NULL) == 0)
            ph_log("portmap: removed %s port %s, which an earlier run had left", protocol, outside);
        else
            index++;
    }
}

bool ph_router_client_is_upnp(const ph_router_client *gateway) {
    return gateway->upnp;
}

void ph_router_client_free(ph_router_client *gateway) {
    if (!gateway)
        return;
    unmap(gateway);
    FreeUPNPUrls(&gateway->urls);
    free(gateway);
}
