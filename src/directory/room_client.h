/* A member's TCP connection to its room's server: who comes and goes, and the relay's TCP form. After the first
 * entry it reconnects by itself for as long as it is open, and puts the room back on a server that has lost it. */
#pragma once

#include "base/addr.h"
#include "directory/invite.h"
#include "wire/relay.h"

#include <uv.h>

typedef struct ph_room_client ph_room_client;

/* What the server gave this connection. */
typedef struct {
    ph_addr udp;                /* its probe and UDP relay */
    uint16_t second_probe_port; /* another port at that IP that answers probes, or 0 */
    ph_addr observed;           /* this connection's source, as the server sees it */
    uint8_t token[PH_RELAY_TOKEN_BYTES];
} ph_room_entry;

typedef enum {
    PH_DEPARTURE_CLOSED, /* its connection closed */
    PH_DEPARTURE_SILENT, /* the server heard nothing from it for 20 s */
} ph_departure;

/* Any of these may close the client. None is called from within a ph_room_client_* function. */
typedef struct {
    /* On every entry, the first and later ones. `arrived` follows for each member already there, then `listed`. All
     * seats from before are void. */
    void (*entered)(void *context, const ph_room_entry *entry);
    /* A seat is a member's address on the relay. The same node may arrive again in a new seat without departing. */
    void (*arrived)(void *context, const ph_node_id *node, uint16_t seat);
    void (*listed)(void *context);
    void (*departed)(void *context, const ph_node_id *node, ph_departure how);
    /* The connection is gone and the client is trying again. */
    void (*lost)(void *context);
    /* The first entry failed, and the client does no more. */
    void (*failed)(void *context, const ph_error *error);
    void (*packet)(void *context, uint16_t seat, ph_bytes payload);
} ph_room_client_callbacks;

/* Everything is copied. */
typedef struct {
    const char *server;
    const char *room_id;
    const ph_keypair *room_key, *node_key;
    ph_node_id node;
    bool create;          /* make the room if it is not there; otherwise that is PH_ERR_NO_SUCH_ROOM */
    bool patient;         /* keep trying when the first entry fails for any reason that time can mend */
    const char *password; /* for a server that wants one to create rooms, or NULL */
} ph_room_client_config;

ph_room_client *ph_room_client_new(uv_loop_t *loop, const ph_room_client_config *config,
                                   const ph_room_client_callbacks *callbacks, void *context);
/* No callback follows. NULL is fine. */
void ph_room_client_close(ph_room_client *client);

/* Relays `bytes` as packets of `segment_bytes` each, the last maybe shorter. They are dropped, as a router would,
 * while there is no connection or too much is waiting. */
void ph_room_client_relay(ph_room_client *client, uint16_t seat, ph_bytes bytes, size_t segment_bytes);
/* Whether the server should deliver this member's packets by UDP, to the address that it last bound. Off after each
 * entry. */
void ph_room_client_receive_by_udp(ph_room_client *client, bool udp);
/* The network may have changed: ask the server for a sign of life now, and connect anew beside the old connection if
 * none comes within about half a second plus two round trips. Cheap to call often. */
void ph_room_client_check(ph_room_client *client);
