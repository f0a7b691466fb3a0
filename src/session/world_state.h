/* A room's world as `status` and the page show it. No I/O. */
#pragma once

#include "hosting/machine.h"
#include "swarm/sync.h"

/* {world, name, folder, number, version, label, age_s, fetching, holders, held_by, heirs}. `holders` says which number
 * each member has; `held_by` names the others who have our newest version, and `heirs` those who could take over. */
json_t *ph_world_state_json(const ph_world *world, const char *folder, const ph_sync_state *copy,
                            const ph_machine *machine, const ph_room_view *room);
