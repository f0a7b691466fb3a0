/* Nodera's tunnel: a game's TCP connections as messages between two peers. Between Portholes each side can hold the
 * other back; a stock peer cannot be, and loses a connection whose reader falls 8 MiB behind. */
#pragma once

#include "nodera/node.h"

typedef struct ph_passages ph_passages;

ph_passages *ph_passages_new(ph_station *station);
/* NULL is fine. */
void ph_passages_close(ph_passages *passages);
/* Finds the session's host and opens a local port that leads there. Gives {port}, the same one for a repeat. */
void ph_passages_connect(ph_passages *passages, const ph_hash *session, ph_outcome outcome);
/* Closes that port, and all connections of the session in either direction. False if there was no port. */
bool ph_passages_disconnect(ph_passages *passages, const ph_hash *session);
