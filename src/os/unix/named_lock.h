/* On Unix a name is held by a descriptor, which a guardian can inherit. */
#pragma once

#include "os/named_lock.h"

struct ph_named_lock {
    int fd;
};
