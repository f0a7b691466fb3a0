/* Watches whether Minecraft has one save open, and open to LAN. */
#pragma once

#include "base/util.h"

#include <uv.h>

typedef struct ph_open_save ph_open_save;

typedef enum { PH_OPEN_NOT, PH_OPEN_ALONE, PH_OPEN_TO_LAN } ph_open_state;

/* `changed` comes from the loop, and may not close it. */
ph_open_save *ph_open_save_new(uv_loop_t *loop, const char *folder, void (*changed)(void *context), void *context);
/* NULL is fine. */
void ph_open_save_close(ph_open_save *watch);

ph_open_state ph_open_save_state(const ph_open_save *watch);
/* Where the game listens, while it is open to LAN. */
uint16_t ph_open_save_port(const ph_open_save *watch);
