/* The system's list of sockets, for os/socket_table.h to make sense of. */
#pragma once

#include "base/addr.h"

typedef enum {
    PH_SOCKET_WAITING, /* listens (TCP), or is bound and not known to be connected (UDP) */
    PH_SOCKET_CONNECTED,
    PH_SOCKET_CLOSING, /* a TCP connection that one side or both have ended */
} ph_socket_state;

typedef struct {
    ph_socket_state state;
    ph_addr local, peer;
    bool v6_only;
    bool is_foreign; /* known to be another user's */
    uint64_t key;    /* the system's own name for it, if that is needed to find its owner */
    int64_t owner;   /* a process id; 0 if that is not known, or not yet */
} ph_socket_entry;

typedef struct {
    ph_socket_entry *items; /* the caller frees it */
    size_t count;
} ph_socket_list;

/* The sockets of both families; false if the system does not tell. With a `waiting_port` other than 0, it may leave out
 * all but those that wait on that port. */
bool ph_socket_list_read(bool udp, uint16_t waiting_port, ph_socket_list *list);
/* Where owners cost extra: fills in `owner` on the sockets of one process, or with 0, of any that can be found. */
void ph_socket_list_find_owners(ph_socket_list *list, int64_t process_id);
/* How many datagrams all other processes have received so far. False if the system does not tell. */
bool ph_socket_list_foreign_datagrams(uint64_t *count);
