/* What the system's own firewall does with packets that come to this program unasked. */
#pragma once

typedef enum {
    PH_FIREWALL_UNKNOWN, /* there is none, or it does not tell */
    PH_FIREWALL_ALLOWS,
    PH_FIREWALL_NO_RULE, /* it is on, and nobody has allowed this program on the present kind of network */
    PH_FIREWALL_BLOCKS,  /* by a rule, such as a cancelled prompt leaves behind; or it lets nothing in at all */
} ph_firewall_verdict;

/* Takes some milliseconds. */
ph_firewall_verdict ph_firewall_check(void);
