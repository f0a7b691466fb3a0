/* Bounds the router entries that punching makes, for all Porthole processes on this machine together: a home router
 * whose table fills drops everyone's traffic. */
#pragma once

#include "base/util.h"
#include "os/named_lock.h"

/* Of PH_PUNCH_LOT entries each. */
#define PH_PUNCH_BUDGET_LOTS 14

/* All zero holds nothing. */
typedef struct {
    struct {
        ph_named_lock *lock;
        uint64_t until_ms;
    } held[PH_PUNCH_BUDGET_LOTS];
} ph_punch_budget;

bool ph_punch_budget_take(ph_punch_budget *allowance, uint64_t now_ms);
/* Gives back the lots whose entries have expired; all of them at UINT64_MAX. */
void ph_punch_budget_expire(ph_punch_budget *allowance, uint64_t now_ms);
