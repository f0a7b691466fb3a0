#include "hosting/folder_plan.h"

#include "base/log.h"
#include "world/forks.h"

static int decide(ph_folder_plan *plan, ph_folder_plan what, const char *why) {
    static const char *const names[] = {"kept", "replaced", "left until its game closes",
                                        "left until somebody decides"};
    ph_log("hosting: the folder is %s, since %s", names[what], why);
    *plan = what;
    return 0;
}

int ph_folder_plan_make(ph_store *store, const ph_folder_facts *facts, ph_folder_plan *plan, ph_error *error) {
    if (!facts->newest)
        return decide(plan, PH_FOLDER_KEEP, "no version is held");
    if (facts->base && ph_head_compare(facts->base, facts->newest) >= 0)
        return decide(plan, PH_FOLDER_KEEP, "it holds the newest version");
    if (facts->base && facts->is_open && ph_rank_compare(&facts->base->rank, &facts->newest->rank) == 0)
        return decide(plan, PH_FOLDER_KEEP, "it is open, and lacks only what an idle game wrote");
    ph_stake stake = PH_STAKE_NONE;
    int status = facts->base && facts->is_users_own ? ph_forks_weigh_folder(store, facts->base, &stake, error) : 0;
    if (status)
        return status;
    if (stake == PH_STAKE_MORE_PLAY)
        return decide(plan, PH_FOLDER_AWAIT_DECISION, "it has more play than the line that goes on");
    if (stake == PH_STAKE_UNKNOWN_PLAY && facts->can_ask)
        return decide(plan, PH_FOLDER_AWAIT_DECISION, "it was changed by hand, and the user can be asked");
    return facts->is_open ? decide(plan, PH_FOLDER_AWAIT_CLOSING, "it is behind, and open")
                          : decide(plan, PH_FOLDER_REPLACE, "it is behind, and what it held is stored");
}
