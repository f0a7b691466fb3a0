/* Whose program is at the other end of a connection. */
#pragma once

#include "base/addr.h"

/* Whether the `peer` end of a TCP connection to our `local` end is a socket of this very user's on this machine. */
bool ph_peer_user_is_ours(const ph_addr *local, const ph_addr *peer);
