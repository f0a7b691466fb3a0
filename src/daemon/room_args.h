/* The arguments of `host` and `join`, and the session that they describe. */
#pragma once

#include "daemon/options.h"

extern const ph_option *const ph_host_arguments[], *const ph_join_arguments[];
extern const ph_option ph_option_new_code, ph_option_exclude;

typedef enum {
    PH_ROOM_HOST,
    PH_ROOM_JOIN,
    PH_ROOM_FOLLOW, /* holds the room open and copies its world; nobody plays through it */
} ph_room_purpose;

/* `session` points into the rest of it, and into the arguments. */
typedef struct {
    ph_session_config session;
    char server[PH_SERVER_BYTES];
    json_t *choices;
} ph_room_args;

/* Fills in what the arguments say; the caller adds who it is, and where events go. Free it whatever this returns. */
int ph_room_args_read(ph_room_args *config, ph_room_purpose purpose, const ph_args *args, ph_error *error);
void ph_room_args_free(ph_room_args *config);
ph_copy_options ph_room_copy_options(ph_room_purpose purpose, const ph_args *args);
