/* A save that its player opens in Minecraft and opens to LAN. It is kept current while it is closed, and the player is
 * told what opening it would do. */
#pragma once

#include "hosting/host_run.h"

typedef struct ph_lan_save ph_lan_save;

/* What the pointers lead to must outlive it. */
typedef struct {
    const ph_hosting_options *options;
    const ph_world *world;
    const ph_keypair *keypair;
    ph_conditions *conditions;
    void (*stored)(void *context, const ph_head *head); /* as in ph_host_config */
    void (*changed)(void *context);                     /* call ph_lan_save_update soon */
    void *context;
} ph_lan_save_config;

ph_lan_save *ph_lan_save_new(uv_loop_t *loop, const ph_lan_save_config *config);
/* NULL is fine. */
void ph_lan_save_close(ph_lan_save *save);

/* Where the game listens; 0 unless it is open to LAN. */
uint16_t ph_lan_save_port(const ph_lan_save *save);
/* After each update of the machine. `host` is the name of another member who hosts, or NULL. */
void ph_lan_save_update(ph_lan_save *save, const ph_machine *machine, const char *host);
