#pragma once

#include <stdint.h>

/* How many datagrams this process has received, counted as the kernel's statistics count them. */
uint64_t ph_udp_received_count(void);
