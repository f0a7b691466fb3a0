/* Minecraft worlds that are open to LAN on this machine, each offered until the user shares or declines it. */
#pragma once

#include "nodera/node.h"

typedef struct ph_lan_sessions ph_lan_sessions;
typedef enum { PH_LAN_OFFERED, PH_LAN_SHARED, PH_LAN_DECLINED } ph_lan_state;

/* NULL if beacons cannot be heard. Every other function takes that NULL. */
ph_lan_sessions *ph_lan_sessions_new(ph_nodera_node *nodera);
void ph_lan_sessions_close(ph_lan_sessions *sessions);
/* False if no world is open on that port. */
bool ph_lan_sessions_decide(ph_lan_sessions *sessions, uint16_t port, ph_lan_state state);
/* The port of a session that is shared, or 0. */
uint16_t ph_lan_sessions_port(const ph_lan_sessions *sessions, const ph_hash *id);
/* {supported, reason, sessions: [{session_id, name, port, state, detected_at}]} */
json_t *ph_lan_sessions_describe(const ph_lan_sessions *sessions);
