/* What the dashboard shows that is no operation's result. */
#pragma once

#include "daemon/daemon.h"

/* The fields of the `state` event. */
json_t *ph_overview(const ph_daemon *daemon);
/* The rows of a QR code, each a string of 0 and 1; none if the text does not fit one. */
json_t *ph_qr_rows(const char *text);
