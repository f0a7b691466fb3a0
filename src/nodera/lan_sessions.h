/* Minecraft worlds that are open to LAN on this machine, each offered until the user shares or declines it. */
#pragma once

#include "nodera/node.h"

typedef struct ph_lan_sessions ph_lan_sessions;
typedef enum { PH_LAN_OFFERED, PH_LAN_SHARED, PH_LAN_DECLINED } ph_lan_state;

/* Whether beacons can be heard. */
bool ph_lan_sessions_are_watched(const ph_nodera_node *node);
/* False if no world is open on that port. */
bool ph_lan_sessions_decide(ph_nodera_node *node, uint16_t port, ph_lan_state state);
/* {supported, reason, sessions: [{session_id, name, port, state, detected_at}]} */
json_t *ph_lan_sessions_describe(const ph_nodera_node *node);

/* For the node alone. NULL if beacons cannot be heard, which closing takes too. */
ph_lan_sessions *ph_lan_sessions_new(ph_nodera_node *node);
void ph_lan_sessions_close(ph_lan_sessions *sessions);
