/* What all the links of this process share: the budget for world pieces, and whether anybody on this machine is
 * playing, in this process or another. For link/ alone. */
#pragma once

#include "link/piece_budget.h"

typedef struct ph_uplink ph_uplink;

/* There is one, from the first link's hold until the last one's release. `granted` is as in ph_piece_budget. NULL if
 * the process is out of descriptors. */
ph_uplink *ph_uplink_hold(uv_loop_t *loop, void (*granted)(ph_piece_share *share));
void ph_uplink_release(ph_uplink *uplink);

ph_piece_budget *ph_uplink_budget(ph_uplink *uplink);
/* Call it when a share has begun to wait for its turn. */
void ph_uplink_schedule(ph_uplink *uplink);
/* A game's bytes are going out. */
void ph_uplink_note_play(ph_uplink *uplink);
bool ph_uplink_is_playing(ph_uplink *uplink);
