#include "os/firewall.h"

/* Only root may read its rules. */
ph_firewall_verdict ph_firewall_check(void) {
    return PH_FIREWALL_UNKNOWN;
}
