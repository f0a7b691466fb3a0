/* How a user's running processes show each other their state: a local socket each, in a folder of the user's own. */
#pragma once

#include <jansson.h>
#include <uv.h>

typedef struct ph_local_socket ph_local_socket;

/* Gives each visitor what `describe` returns. NULL if there is no place for it. */
ph_local_socket *ph_local_socket_open(uv_loop_t *loop, json_t *(*describe)(void *context), void *context);
/* NULL is fine. */
void ph_local_socket_close(ph_local_socket *local);

/* An array of what each says. Blocks, for at most a second for each that is stopped. */
json_t *ph_local_socket_visit_all(void);
