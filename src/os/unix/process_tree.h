/* The processes of one command: those in its guardian's session, and all that descend from them or from it. */
#pragma once

#include "os/stop_request.h"
#include "os/unix/process_list.h"

typedef struct {
    ph_process_entry *members; /* without the guardian; the caller frees it */
    size_t count;
} ph_process_tree;

ph_process_tree ph_process_tree_find(pid_t guardian);
/* Each process gets the signal once, since a second may mean "do not save". */
void ph_process_tree_signal(pid_t guardian, int signal_number);
int ph_signal_number(ph_stop_signal signal);
