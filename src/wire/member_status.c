#include "wire/member_status.h"

PH_SCHEMA(ph_world_binding_port, PH_WORLD_BINDING_PORT_FIELDS)
PH_SCHEMA(ph_world_binding_terms, PH_WORLD_BINDING_TERMS_FIELDS)
PH_SCHEMA(ph_world_binding_notice, PH_WORLD_BINDING_NOTICE_FIELDS)
PH_SCHEMA(ph_status_player, PH_STATUS_PLAYER_FIELDS)
PH_SCHEMA(ph_status_notice, PH_STATUS_NOTICE_FIELDS)

PH_KIND_TABLE(ph_member_status_kinds, PH_MEMBER_STATUS_KINDS);
