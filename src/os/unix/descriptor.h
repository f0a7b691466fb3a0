/* What TCP's and UDP's descriptors have in common. A failure is -1 with errno set. */
#pragma once

#include "base/addr.h"

/* Makes it non-blocking, and not inherited. Returns `fd`, which may be -1. */
int ph_descriptor_prepare(int fd);
/* A prepared socket for *addr. With `widen`, a wildcard address becomes IPv6's, or IPv4's where there is no IPv6. */
int ph_descriptor_open_socket(ph_addr *addr, int type, bool widen);
/* For a loopback address that the system lacks, as macOS does all but 127.0.0.1, that one stands in if any port will
 * do. */
int ph_descriptor_bind(int fd, const ph_addr *addr);
/* An option that the socket's family lacks fails, which does no harm. */
void ph_descriptor_set_option(int fd, int level, int name, int value);
