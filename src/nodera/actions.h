/* What a person does with public worlds. Each emits its events to the completion's. Texts are copied, and `world` is a
 * name, an id or the start of one. A password or a reason may be NULL. */
#pragma once

#include "nodera/node.h"

/* `published`. Give `folder`, and perhaps `name`; or, for a new version from the same folder as before, `world`. */
void ph_public_publish(ph_nodera_node *node, const char *folder, const char *world, const char *name,
                       const char *password, ph_completion completion);
/* A `listed` for each world whose name holds `text`, which may be NULL. */
void ph_public_search(ph_nodera_node *node, const char *text, ph_completion completion);
/* `fetched`, with `newer_version` if one is known that could not be had, and `confirmed` false if no peer answered. */
void ph_public_fetch(ph_nodera_node *node, const char *world, const char *folder, const char *password,
                     ph_completion completion);
/* `deleted` */
void ph_public_delete(ph_nodera_node *node, const char *world, const char *reason, ph_completion completion);
/* `forgotten`. A world that this node has published is refused, with the cause "still_published". */
void ph_public_forget(ph_nodera_node *node, const char *world, ph_completion completion);
