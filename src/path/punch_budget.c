#include "path/punch_budget.h"

#include <stdio.h>

/* Linux keeps an unanswered UDP entry for 30 s, and a round lasts up to 10. */
enum { HOLD_MS = 45000 };

bool ph_punch_budget_take(ph_punch_budget *allowance, uint64_t now_ms) {
    ph_punch_budget_expire(allowance, now_ms);
    for (int i = 0; i < PH_PUNCH_BUDGET_LOTS; i++) {
        char name[32];
        snprintf(name, sizeof name, "router-entries/%d", i);
        if (!allowance->held[i].until_ms && (allowance->held[i].lock = ph_named_lock_acquire(name))) {
            allowance->held[i].until_ms = now_ms + HOLD_MS;
            return true;
        }
    }
    return false;
}

void ph_punch_budget_expire(ph_punch_budget *allowance, uint64_t now_ms) {
    for (int i = 0; i < PH_PUNCH_BUDGET_LOTS; i++) {
        if (allowance->held[i].until_ms && allowance->held[i].until_ms <= now_ms) {
            ph_named_lock_release(allowance->held[i].lock);
            allowance->held[i].until_ms = 0;
        }
    }
}
