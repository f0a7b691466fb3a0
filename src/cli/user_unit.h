/* The daemon as a systemd user service. */
#pragma once

#include "base/error.h"

/* Writes the unit, enables it and starts it. */
int ph_user_unit_install(ph_error *error);
int ph_user_unit_uninstall(ph_error *error);
/* False if it is not installed, or there is no systemd to start it. */
bool ph_user_unit_start(void);
