/* Keeps the worlds that have rows up to date, and within its budget adopts those that the placement policy gives it. */
#pragma once

#include "nodera/node.h"

#define PH_MIN_SWEEP_S 30

typedef struct ph_replicator ph_replicator;

ph_replicator *ph_replicator_new(ph_nodera_node *nodera);
/* After the acquisitions. NULL is fine in both. */
void ph_replicator_close(ph_replicator *replicator);
void ph_replicator_hurry(ph_replicator *replicator);
