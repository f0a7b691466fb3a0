/* Nodera's tunnel: a game's TCP connections as messages between two peers. Between Portholes each side can hold the
 * other back. A stock peer can do neither, so it is sent data at a steady pace, and loses a connection whose reader
 * here falls 8 MiB behind. */
#pragma once

#include "nodera/node.h"

typedef struct ph_nodera_tunnel ph_nodera_tunnel;

/* Finds the session's host and opens a local port that leads there. Gives {port}, the same one for a repeat. */
void ph_nodera_tunnel_connect(ph_nodera_node *node, const ph_hash *session, ph_completion completion);
/* Closes that port, and all connections of the session in either direction. False if there was no port. */
bool ph_nodera_tunnel_disconnect(ph_nodera_node *node, const ph_hash *session);

/* For the node alone. NULL is fine. */
ph_nodera_tunnel *ph_nodera_tunnel_new(ph_nodera_node *node);
void ph_nodera_tunnel_close(ph_nodera_tunnel *tunnel);
