/* The dashboard's page and its API, on loopback and for this user alone. docs/dashboard.md describes the routes. */
#pragma once

#include "daemon/daemon.h"

#define PH_DASHBOARD_PORT 25680

typedef struct ph_dashboard ph_dashboard;

/* With `port` 0, it takes PH_DASHBOARD_PORT or else any. */
int ph_dashboard_open(uv_loop_t *loop, ph_daemon *daemon, uint16_t port, ph_dashboard **opened, ph_error *error);
/* NULL is fine in both. */
void ph_dashboard_close(ph_dashboard *dashboard);
/* Passes one of the daemon's events to the open pages, and keeps it for the log. */
void ph_dashboard_tell(ph_dashboard *dashboard, json_t *event);
/* "http://127.0.0.1:PORT/#TOKEN" */
const char *ph_dashboard_url(const ph_dashboard *dashboard);
