/* Turns what the doctor measured into findings and advice. No I/O. */
#pragma once

#include "os/firewall.h"
#include "path/nat_probe.h"

#include <jansson.h>

typedef struct {
    const char *server; /* or NULL */
    bool server_reachable;
    char server_failure[256];
    double server_rtt_ms;
    bool probed; /* somebody who is known to run was asked by UDP, or somebody answered */
    ph_nat_probe_result nat_probe;
    bool online, outside_is_ours;
    ph_addr ipv6;
    bool mapping_tried, port_search;
    const char *mapping_protocol; /* or NULL */
    ph_addr mapped;
    bool dht_tried, dht_read;
    size_t dht_nodes; /* that answered */
    ph_firewall_verdict firewall;
} ph_examination;

/* The report that doctor/doctor.h describes. */
json_t *ph_diagnose(const ph_examination *found);
