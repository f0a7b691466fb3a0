/* Nodera's loopback control protocol, by which its mod and its app drive a Nodera node. */
#pragma once

#include "nodera/node.h"

#define PH_CONTROL_PORT 25610

typedef struct ph_control ph_control;

/* Takes the port that Nodera's variables name. `test_role` may be NULL. Only this user's programs are served. */
int ph_control_open(uv_loop_t *loop, ph_nodera_node *node, const char *test_role, ph_control **opened, ph_error *error);
/* Before the Nodera node. NULL is fine in both. */
void ph_control_close(ph_control *control);
/* Passes on those of the Nodera node's events that are Nodera's. */
void ph_control_tell(ph_control *control, json_t *event);
