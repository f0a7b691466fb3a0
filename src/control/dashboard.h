/* The dashboard's page and its API, on loopback and for this user alone. docs/dashboard.md describes the routes. */
#pragma once

#include "daemon/daemon.h"

#define PH_DASHBOARD_PORT 25680

typedef struct ph_dashboard ph_dashboard;

typedef struct {
    ph_daemon *daemon;
    uint16_t port; /* with 0, PH_DASHBOARD_PORT or else any */
    /* Saves one setting if `key` is not NULL, with a NULL `value` its default; then emits a `setting` for each. */
    int (*settings)(void *context, const char *key, const char *value, const ph_events *events, ph_error *error);
    void *context;
} ph_dashboard_config;

int ph_dashboard_open(uv_loop_t *loop, const ph_dashboard_config *config, ph_dashboard **opened, ph_error *error);
/* Before the daemon stops. NULL is fine in both. */
void ph_dashboard_close(ph_dashboard *dashboard);
/* Passes one of the daemon's events to the open pages, and keeps it for the log. */
void ph_dashboard_tell(ph_dashboard *dashboard, json_t *event);
/* "http://127.0.0.1:PORT/#TOKEN" */
const char *ph_dashboard_url(const ph_dashboard *dashboard);
