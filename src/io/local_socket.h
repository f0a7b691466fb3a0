/* How a user's running processes show each other their state: a local socket each, in a folder of the user's own. */
#pragma once

#include <jansson.h>
#include <uv.h>

typedef struct ph_kiosk ph_kiosk;

/* Gives each visitor what `describe` returns. NULL if there is no place for it. */
ph_kiosk *ph_kiosk_open(uv_loop_t *loop, json_t *(*describe)(void *context), void *context);
/* NULL is fine. */
void ph_kiosk_close(ph_kiosk *kiosk);

/* An array of what each says. Blocks, for at most a second for each that is stopped. */
json_t *ph_kiosk_visit_all(void);
