/* Starts the daemon whenever the user logs in, and says so. */
#pragma once

#include "base/error.h"

/* Also starts it now. */
int ph_user_unit_install(ph_error *error);
int ph_user_unit_uninstall(ph_error *error);
