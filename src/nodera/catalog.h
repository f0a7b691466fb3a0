/* The worlds that a node's trackers list. */
#pragma once

#include "nodera/node.h"

/* Gives {answers, worlds: [{world, name, players, pieces, health, retention_deadline, kept}]}. A world also has `bytes`
 * and `password` where a tracker of Porthole's or a copy here tells them. */
void ph_nodera_catalog(ph_nodera_node *node, ph_completion completion);
void ph_nodera_catalog_close(ph_nodera_node *node);
