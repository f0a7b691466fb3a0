#include "os/pause.h"

#include "os/unix/process_tree.h"

#include <signal.h>
#include <uv.h>

enum { PATIENCE_MS = 2000, STEP_MS = 2 };

bool ph_group_pause(int group) {
    uint64_t until_ns = uv_hrtime() + PATIENCE_MS * 1000000ULL;
    /* The signal only asks: a thread in the middle of a write finishes it first. */
    do {
        ph_process_tree_signal(group, SIGSTOP);
        ph_process_tree tree = ph_process_tree_find(group);
        size_t still = 0;
        while (still < tree.count && ph_process_is_still(tree.members[still].id))
            still++;
        free(tree.members);
        if (still == tree.count)
            return still > 0;
        uv_sleep(STEP_MS);
    } while (uv_hrtime() < until_ns);
    ph_group_resume(group);
    return false;
}

void ph_group_resume(int group) {
    ph_process_tree_signal(group, SIGCONT);
}
