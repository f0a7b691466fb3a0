/* The daemon, started by the system whenever this user logs in. All of these block. */
#pragma once

#include "base/error.h"

/* Registers it and starts it. The caller frees *place, which says where it is registered. PH_ERR_FAILED if it is
 * registered, but the system did not start it. */
int ph_autostart_install(char **place, ph_error *error);
int ph_autostart_uninstall(ph_error *error);
/* The same two for a daemon that is running: they neither start nor stop it, and repeating one is no failure. */
int ph_autostart_enable(bool enabled, ph_error *error);
bool ph_autostart_is_installed(void);
/* False if it is not installed, or the system did not start it. */
bool ph_autostart_start(void);
/* Sentences for a user who has just installed it, such as where its log is. May be empty. */
const char *ph_autostart_advice(void);
