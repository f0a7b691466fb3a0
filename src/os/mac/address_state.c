#include "os/interfaces.h"

/* An address's state needs netinet6/in6_var.h, which zig's headers lack, so a deprecated one is offered too. */
bool ph_interfaces_is_preferred(const ph_interface *entry PH_UNUSED) {
    return true;
}
