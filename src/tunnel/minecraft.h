/* Minecraft's LAN list: finding the worlds that are open on this machine, and showing a friend's there. */
#pragma once

#include "base/addr.h"
#include "wire/beacon.h"

#include <uv.h>

#define PH_MAX_LAN_WORLDS 16

typedef struct ph_lan_watch ph_lan_watch;
typedef struct ph_lan_show ph_lan_show;

/* From the loop, when a world opens, and when it has been silent for 8 s. It may not close the watch. */
typedef void ph_lan_watch_fn(void *context, const ph_beacon *world, bool is_open);

/* NULL if the port cannot be shared. */
ph_lan_watch *ph_lan_watch_new(uv_loop_t *loop, ph_lan_watch_fn *changed, void *context);
/* NULL is fine. */
void ph_lan_watch_close(ph_lan_watch *watch);
/* The open worlds, the oldest first; NULL at the end. */
const ph_beacon *ph_lan_watch_world(const ph_lan_watch *watch, size_t index);

/* Lists a local address, in the games on this machine alone. */
ph_lan_show *ph_lan_show_new(uv_loop_t *loop, const char *name, const ph_addr *address);
/* NULL is fine. */
void ph_lan_show_close(ph_lan_show *show);
