#include "wire/kinds.h"

PH_KIND_TABLE(ph_nodera_kinds, PH_NODERA_KINDS);
