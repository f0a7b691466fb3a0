/* Bounds the router entries that punching makes, for all Porthole processes on this machine together: a home router
 * whose table fills drops everyone's traffic. */
#pragma once

#include "base/util.h"

/* Of PH_PUNCH_LOT entries each. */
#define PH_ALLOWANCE_LOTS 14

/* All zero holds nothing. */
typedef struct {
    struct {
        int claim;
        uint64_t until_ms;
    } held[PH_ALLOWANCE_LOTS];
} ph_allowance;

bool ph_allowance_take(ph_allowance *allowance, uint64_t now_ms);
/* Gives back the lots whose entries have expired; all of them at UINT64_MAX. */
void ph_allowance_expire(ph_allowance *allowance, uint64_t now_ms);
