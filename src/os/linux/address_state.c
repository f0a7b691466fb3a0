#include "base/text.h"
#include "os/interfaces.h"

#include <linux/if_addr.h>
#include <stdio.h>

/* Each line is the address in hex, then the interface, the prefix's length, the scope and the flags. */
bool ph_interfaces_is_preferred(const ph_interface *entry) {
    FILE *table = entry->address.any.sa_family == AF_INET6 ? fopen("/proc/net/if_inet6", "re") : NULL;
    if (!table)
        return true;
    char wanted[33], line[128];
    ph_hex(wanted, ph_addr_ip(&entry->address).data, 16);
    unsigned long flags = 0;
    while (fgets(line, sizeof line, table)) {
        char *rest = line + strlen(wanted);
        for (int field = 0; field < 4 && strncmp(line, wanted, strlen(wanted)) == 0; field++)
            flags = strtoul(rest, &rest, 16);
    }
    fclose(table);
    return !(flags & (IFA_F_DEPRECATED | IFA_F_TENTATIVE | IFA_F_DADFAILED));
}
