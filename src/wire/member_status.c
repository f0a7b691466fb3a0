#include "wire/member_status.h"

PH_SCHEMA(ph_charter_port, PH_CHARTER_PORT_FIELDS)
PH_SCHEMA(ph_charter_terms, PH_CHARTER_TERMS_FIELDS)
PH_SCHEMA(ph_charter_notice, PH_CHARTER_NOTICE_FIELDS)
PH_SCHEMA(ph_stance_notice, PH_STANCE_NOTICE_FIELDS)

PH_KIND_TABLE(ph_keeper_kinds, PH_KEEPER_KINDS);
