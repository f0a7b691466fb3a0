/* New connections, until their first byte says which protocol they speak. */
#pragma once

#include "server/address_counts.h"

#include <uv.h>

typedef struct ph_lobby ph_lobby;

/* The socket is the callee's, with the byte still unread. */
typedef void ph_lobby_spoke_fn(void *context, int fd, const ph_addr *peer, uint8_t first_byte);

/* Each counts in `connections` while it waits. */
ph_lobby *ph_lobby_new(uv_loop_t *loop, ph_tally *connections, ph_lobby_spoke_fn *spoke, void *context);
/* NULL is fine. */
void ph_lobby_close(ph_lobby *lobby);
void ph_lobby_adopt(ph_lobby *lobby, int fd, const ph_addr *peer);
