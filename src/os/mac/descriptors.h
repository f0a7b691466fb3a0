/* The open descriptors of this user's processes. macOS shows no others. */
#pragma once

#include "base/util.h"

#include <libproc.h>

/* Calls `visit` for each of one type, such as PROX_FDTYPE_SOCKET, until that returns true. Returns whether it did. */
bool ph_descriptors_find(uint32_t type, bool (*visit)(void *context, pid_t process, int fd), void *context);
