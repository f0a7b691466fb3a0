#include "os/unix/process_tree.h"

#include <signal.h>

static bool belongs(const ph_process_tree *tree, pid_t guardian, const ph_process_entry *entry) {
    for (size_t i = 0; i < tree->count; i++)
        if (tree->members[i].id == entry->parent)
            return true;
    return entry->id != guardian && (entry->parent == guardian || entry->session == guardian);
}

ph_process_tree ph_process_tree_find(pid_t guardian) {
    ph_buf all = {0};
    ph_process_list(&all);
    ph_process_tree tree = {(ph_process_entry *)(void *)all.data, 0};
    /* Members move to the front. Ids wrap around, so a child may be listed before its parent. */
    for (size_t before = SIZE_MAX; before != tree.count;) {
        before = tree.count;
        for (size_t i = tree.count; i < all.len / sizeof *tree.members; i++) {
            ph_process_entry entry = tree.members[i];
            if (belongs(&tree, guardian, &entry)) {
                tree.members[i] = tree.members[tree.count];
                tree.members[tree.count++] = entry;
            }
        }
    }
    return tree;
}

/* By groups, which also reaches a child that was born after the listing. */
void ph_process_tree_signal(pid_t guardian, int signal_number) {
    ph_process_tree tree = ph_process_tree_find(guardian);
    for (size_t i = 0; i < tree.count; i++) {
        pid_t group = tree.members[i].group;
        size_t first = 0;
        while (tree.members[first].group != group)
            first++;
        if (first == i && group > 1 && group != guardian)
            kill(-group, signal_number);
    }
    free(tree.members);
}

int ph_signal_number(ph_stop_signal signal) {
    static const int numbers[] = {
#define NUMBER(name) SIG##name,
        PH_STOP_SIGNALS(NUMBER)
#undef NUMBER
    };
    return numbers[signal];
}
