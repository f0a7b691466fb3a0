/* Nodera's variables, each named here without its NODERA_, and the places of its files. */
#pragma once

#include "base/util.h"

/* A blank one counts as unset, and a bad number or switch gives the fallback. */
const char *ph_nodera_variable(const char *name, const char *fallback);
uint64_t ph_nodera_number(const char *name, uint64_t max, uint64_t fallback);
bool ph_nodera_switch(const char *name, bool fallback);
/* What the variable says, which may be NULL; else `name` in the state folder or in ~/.nodera. The caller frees it. */
char *ph_nodera_path(const char *variable, bool in_state_folder, const char *name);
