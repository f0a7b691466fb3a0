/* Takes in what a Nodera worker has left in its folders, which are only ever read. */
#pragma once

#include "nodera/node.h"

/* Its node id and key, where it has any. A damaged file is an error. */
int ph_worker_import_identity(ph_node_id *id, ph_keypair *keypair, ph_error *error);
/* Its registry, tombstones and version numbers at once, and its archives in the background. */
void ph_worker_import_worlds(ph_nodera_node *node);
