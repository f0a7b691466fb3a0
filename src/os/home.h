/* Where a user's files go: the XDG folders, or all of them in PORTHOLE_HOME. */
#pragma once

typedef enum {
    PH_HOME_CONFIG, /* settings */
    PH_HOME_DATA,   /* the key and the worlds */
    PH_HOME_STATE,  /* what running processes tell each other; nothing is lost with it */
} ph_home_kind;

/* The path of `name` in that folder, which may not exist yet. The caller frees it. */
char *ph_home_path(ph_home_kind kind, const char *name);
