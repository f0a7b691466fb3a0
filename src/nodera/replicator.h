/* Keeps the announced worlds up to date, and within its budget adopts those that the placement policy gives it. */
#pragma once

#include "nodera/node.h"

typedef struct ph_replicator ph_replicator;

ph_replicator *ph_replicator_new(ph_nodera_node *node);
/* After the fetches. NULL is fine in all three. */
void ph_replicator_close(ph_replicator *replicator);
/* Begins a pass soon. */
void ph_replicator_hurry(ph_replicator *replicator);
/* Drops adopted worlds, the latest first, until the rest fit the budget. */
void ph_replicator_fit_budget(ph_replicator *replicator);
